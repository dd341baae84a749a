"""The columns of the store. Users keep what is written here, so a change needs a new format number."""

import polars as pl

TIME = pl.Datetime("us", "UTC")
EVENT, REJECTED, DIGEST = "event", "rejected", "digest"

_REJECTED = pl.Schema(
    {
        "partition": pl.Int32(),
        "offset": pl.Int64(),
        "rejected_at": TIME,
        "reason": pl.String(),
        "message": pl.String(),
    }
)
STREAMS = {
    "logins": {
        EVENT: pl.Schema(
            {"user": pl.String(), "day": pl.Date(), "count": pl.Int64(), "messages": pl.Int64()}
        ),
        REJECTED: _REJECTED,
    },
    "traces": {
        EVENT: pl.Schema({"cascade": pl.String(), "user": pl.String(), "time": TIME, "step": pl.Int64()}),
        REJECTED: _REJECTED,
    },
}
SUPPRESSED = {DIGEST: pl.Schema({"digest": pl.Binary(), "length": pl.Int32()})}


def day_of(time: pl.Expr, time_zone: str) -> pl.Expr:
    return time.dt.convert_time_zone(time_zone).dt.date()


def daily(logins: pl.DataFrame) -> pl.DataFrame:
    """One row for each user and day."""
    return logins.group_by("day", "user").agg(pl.sum("count", "messages")).sort("day")
