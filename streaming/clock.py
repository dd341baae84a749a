"""The clock is event time. It depends on the latest few events only, and never on their order."""

from collections.abc import Iterable
from datetime import datetime, timedelta

import polars as pl

FUTURE_TOLERANCE = timedelta(hours=1)  # producers' clocks drift
CONFIRMING_EVENTS = 3
_FAR = timedelta(days=3)
_EVENTS_KEPT = 16


def event_clock(times: pl.Series, now: datetime) -> datetime | None:
    """The latest of these times that others confirm. Times in the future do not count.

    >>> from datetime import UTC
    >>> times = pl.Series([datetime(year, 5, 1, tzinfo=UTC) for year in (2001, 2001, 2001, 2020, 2099)])
    >>> event_clock(times, now=datetime(2025, 1, 1, tzinfo=UTC)).year
    2001
    """
    return confirmed(latest(times.filter(times <= now + FUTURE_TOLERANCE)))


def latest(times: pl.Series) -> list[datetime]:
    """All that the clock needs to remember of these times."""
    return sorted(times.drop_nulls().top_k(_EVENTS_KEPT))


def latest_of(times: Iterable[datetime]) -> list[datetime]:
    return sorted(times)[-_EVENTS_KEPT:]


def confirmed(times: Iterable[datetime]) -> datetime | None:
    """The end of the last run of several events with no long silence between them.

    Where events are too sparse to form such a run, only a lone last event is passed over.
    """
    runs: list[list[datetime]] = []
    for time in latest_of(times):
        if not runs or time - runs[-1][-1] > _FAR:
            runs.append([])
        runs[-1].append(time)
    if len(runs) > 1 and len(runs[-1]) == 1:
        runs.pop()
    trusted = [run for run in runs if len(run) >= CONFIRMING_EVENTS] or runs
    return trusted[-1][-1] if trusted else None
