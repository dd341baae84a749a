"""`fit`: the whole estimation from tables, with no server."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any, Literal, SupportsInt

import msgspec
import polars as pl

from swaygraph.compute import ComputeOptions, open_executor
from swaygraph.core.errors import InputError
from swaygraph.core.executors import Executor
from swaygraph.files import tables
from swaygraph.files.options import FIELDS, ReadOptions
from swaygraph.files.sources import Source
from swaygraph.notices import warn
from swaygraph.result import Result
from swaygraph.settings import build, require_known, settings_of, values_of
from swaygraph.streaming.clock import FUTURE_TOLERANCE, event_clock
from swaygraph.streaming.estimate_options import EstimateOptions
from swaygraph.streaming.estimates import Estimates
from swaygraph.streaming.schemas import TIME, day_of
from swaygraph.streaming.users import index_network
from swaygraph.streaming.windows import Frame, LoginWindow, TraceWindow, Window, require_a_match

_READERS = {
    "edges": tables.read_edges,
    "logins": tables.read_logins,
    "traces": tables.read_traces,
    "users": tables.read_traits,
    "covariates": tables.read_covariates,
}


@dataclass(frozen=True, kw_only=True)
class _Settings:
    estimate: EstimateOptions = field(default_factory=EstimateOptions)
    read: ReadOptions = field(default_factory=ReadOptions)
    compute: ComputeOptions = field(default_factory=ComputeOptions)


def fit(
    edges: Source,
    logins: "Source | None" = None,
    traces: "Source | None" = None,
    *,
    users: "Source | None" = None,
    covariates: "Source | None" = None,
    directed: bool | None = None,
    model: Literal["robust", "paper"] = "robust",
    seed: int = 0,
    **settings: Any,
) -> Result:
    """Learn who influences whom, from friendships and from log-ins, traces or both.

    Each table is a path, or a pandas or polars frame. `edges` may be a NetworkX graph, and a directed
    one is taken as directed. `users` holds traits, and asks for the analyses in `Result.tables`.
    Settings of the reader, the models and the workers are keywords, like `window_days=60` or `workers=1`.

    >>> edges = pl.DataFrame({"source": [1], "target": [2]})
    >>> traces = pl.DataFrame({"cascade": ["a", "a"], "user": [1, 2], "step": [0, 1]})
    >>> fit(edges, traces=traces, model="paper").influences.select("source", "target", "weight").rows()
    [(1, 2, 1.0)]
    """
    require_known(settings, {setting.name for setting in settings_of(_Settings)}, "fit")
    if directed is None and hasattr(edges, "is_directed") and not settings.get("follows"):
        directed = edges.is_directed()
    chosen = build(_Settings, settings | {"directed": directed, "model": model, "seed": seed})
    sources = {"edges": edges, "logins": logins, "traces": traces, "users": users, "covariates": covariates}
    with open_executor(chosen.compute) as executor:
        return fit_tables(sources, chosen.estimate, chosen.read, executor)


def fit_tables(
    given: Mapping[str, "Source | None"], options: EstimateOptions, read: ReadOptions, executor: Executor
) -> Result:
    sources = {name: source for name, source in given.items() if source is not None}
    if not sources.keys() & {"logins", "traces"}:
        raise InputError("There is no activity to learn from. Give logins, traces or both.")
    reader = _Reader(sources, options, read)
    estimates = Estimates(*index_network(reader.table("edges"), options.direction))
    windows = reader.windows(estimates)
    traits = reader.table("users") if "users" in sources else None
    reader.mention_unused_mappings()
    require_a_match(windows, "the edges")
    for window in windows:
        estimates.learn(window, executor)
    estimates.measure_degrees(options, executor)
    run = estimates.facts(options, {window.basis: window.facts() for window in windows})
    run |= {
        "settings": msgspec.to_builtins(values_of(options)),
        "input": reader.accounts,
        "version": version("swaygraph"),
    }
    activity = next((window.activity for window in windows if isinstance(window, LoginWindow)), None)
    result = Result(estimates, options, run, lambda: activity, reader.id_type)
    if traits is not None and result.logins:
        from swaygraph.login_analysis import analyze

        result.tables = analyze(result, traits, executor)
    return result


class _Reader:
    """Reads each table, and accounts for every row that does not become evidence."""

    def __init__(self, sources: Mapping[str, Source], options: EstimateOptions, read: ReadOptions) -> None:
        self._sources, self._options, self._read = sources, options, read
        self.accounts: dict[str, dict[str, Any]] = {}
        self.id_type: Any = pl.String
        self._used_names: set[str] = set()

    def table(self, name: str) -> pl.DataFrame:
        table = _READERS[name](self._sources[name], self._read, self._options.window.time_zone)
        self.accounts[name] = {
            "rows": len(table.frame) + sum(table.dropped.values()),
            "leftOut": dict(table.dropped),
        }
        self._used_names |= table.used_names
        if name == "edges":
            self.id_type = table.id_type
            if table.frame.is_empty():
                raise InputError(
                    "The edges have no rows, so nobody could influence anybody. Give friendships."
                )
        return table.frame

    def mention_unused_mappings(self) -> None:
        """A table that lacks a mapped column is read by our own name, which could hide a misspelling."""
        fields = {field for table in self.accounts for field in FIELDS[table]}
        for field_name in sorted(fields):
            for name in set(self._read.names_for(field_name)) - self._used_names:
                if not name.isdecimal():
                    warn("no table has this column: check --columns", column=name, mapped_to=field_name)

    def windows(self, estimates: Estimates) -> list[Window]:
        builders = {"logins": self._login_window, "traces": self._trace_window}
        windows = []
        for topic, build_window in builders.items():
            if topic in self._sources:
                rows, clock = self._timed(topic)
                windows.append(build_window(Frame(estimates.ids, clock, self._options), rows))
                self.accounts[topic]["unmatchedUsers"] = len(windows[-1].outsiders)
        return windows

    def _timed(self, topic: str) -> tuple[pl.DataFrame, datetime | None]:
        rows, now = self.table(topic), datetime.now(UTC)
        if "time" not in rows:
            return rows, None
        future = rows["time"] > now + FUTURE_TOLERANCE
        if self._leave_out(topic, "in the future", future.sum()):
            rows = rows.filter(~future)
        clock = self._options.window.until or event_clock(rows["time"], now)
        self.accounts[topic]["clock"] = clock and clock.isoformat()
        return rows, clock

    def _login_window(self, frame: Frame, rows: pl.DataFrame) -> Window:
        rows = rows.select("user", "count", day=day_of(pl.col("time"), self._options.window.time_zone))
        self._leave_out("logins", "older than the window", (rows["day"] < frame.first_day).sum())
        self._leave_out("logins", "on the day that is still open", (rows["day"] == frame.today).sum())
        self._leave_out("logins", "after the clock", (rows["day"] > frame.today).sum())
        covariates = self.table("covariates") if "covariates" in self._sources else None
        if covariates is not None:
            inside = covariates["day"].is_between(frame.first_day, frame.today, closed="left")
            self._leave_out("covariates", "outside the window", (~inside).sum())
        return LoginWindow(frame, rows.lazy(), covariates)

    def _trace_window(self, frame: Frame, rows: pl.DataFrame) -> Window:
        kinds = {"time": TIME, "step": pl.Int64()}
        absent = {name: pl.lit(None, kind) for name, kind in kinds.items() if name not in rows}
        window = TraceWindow(frame, rows.lazy().with_columns(**absent))
        self._leave_out("traces", "repeated, expired or after the clock", len(rows) - window.events)
        return window

    def _leave_out(self, topic: str, reason: str, rows: SupportsInt) -> bool:
        if rows:
            self.accounts[topic]["leftOut"][reason] = int(rows)
        return bool(rows)
