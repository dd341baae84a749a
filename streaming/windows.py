"""The evidence of each basis, as the arrays that core takes. Files and streams meet here."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Any, ClassVar
from zlib import crc32
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl

from swaygraph.core import estimate
from swaygraph.core.arrays import Digests, Floats, Ints
from swaygraph.core.cascades.traces import Traces
from swaygraph.core.errors import InputError
from swaygraph.core.estimate import Fit
from swaygraph.core.executors import Executor
from swaygraph.core.logins.activity import Activity
from swaygraph.core.network import OUTSIDER, Network
from swaygraph.core.rhythm import adoption_rhythm, login_rhythm
from swaygraph.streaming.estimate_options import EstimateOptions
from swaygraph.streaming.users import Users, digests_of

_EPOCH = date(1970, 1, 1)
_ROWS_AT_ONCE = 4_000_000
_STRANGERS_BY_CHANCE = 20  # the first users of a quiet topic may all lack friends

Covariates = Callable[[], pl.DataFrame | None]
"""Reads the user's daily covariates, if any: `day`, and numeric columns."""


@dataclass(frozen=True)
class Frame:
    """What a window is read against."""

    users: Users
    clock: datetime | None
    options: EstimateOptions

    @property
    def today(self) -> date:
        """The open day."""
        return self.clock.astimezone(ZoneInfo(self.options.window.time_zone)).date() if self.clock else _EPOCH

    @property
    def first_day(self) -> date:
        return self.today - timedelta(self.options.window.window_days)


class Window(ABC):
    basis: ClassVar[str]
    topic: ClassVar[str]

    events: int
    """How many events are evidence."""
    outsiders: pl.Series
    """The ids that have events but no link."""
    matched = False
    """Whether any event is by a user who has a link."""

    def __init__(self, frame: Frame) -> None:
        self.frame = frame

    @property
    @abstractmethod
    def shape(self) -> str:
        """What a full pass takes as given. When it differs, another is due."""

    @abstractmethod
    def facts(self) -> dict[str, Any]:
        """What the window holds, for the record of a run."""

    @abstractmethod
    def relevant(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Those of some new rows that are evidence."""

    @abstractmethod
    def add(self, rows: pl.DataFrame) -> None:
        """Take in relevant rows."""

    @abstractmethod
    def fit(self, network: Network, executor: Executor) -> Fit[Any]: ...

    @abstractmethod
    def refit(
        self, fit: Fit[Any], network: Network, targets: Ints, clock: datetime, executor: Executor
    ) -> Ints:
        """Refit the links into these users in place. Returns those whose edges have changed."""


class LoginWindow(Window):
    """Each user's log-ins on each closed day, from rows of `user`, `day` and `count`."""

    basis = topic = "logins"

    def __init__(self, frame: Frame, rows: pl.LazyFrame, covariates: pl.DataFrame | None = None) -> None:
        super().__init__(frame)
        days = frame.options.window.window_days
        self._counts = np.zeros((len(frame.users.ids), days), np.float32)
        self._totals = np.zeros(days)
        self._covariates = covariates
        self._activity: Activity | None = None
        self.outsiders = pl.Series("user", [], pl.String)
        for batch in rows.filter(self._closed).collect_batches(chunk_size=_ROWS_AT_ONCE):
            self.add(batch)

    @property
    def events(self) -> int:  # type: ignore[override]
        return int(self._totals.sum())

    @property
    def activity(self) -> Activity:
        """Days before the site's first event are no evidence that anyone was quiet, so they are cut."""
        if self._activity is None:
            empty_days = int(np.argmax(self._totals > 0))
            first = self.frame.first_day + timedelta(empty_days)
            counts, totals = np.ascontiguousarray(self._counts[:, empty_days:]), self._totals[empty_days:]
            self._activity = Activity(counts, totals, (first - _EPOCH).days, self._covariates_from(first))
        return self._activity

    @property
    def shape(self) -> str:
        covariates = crc32(self.activity.covariates.tobytes())
        return f"{self.frame.today}, {np.count_nonzero(self._totals)} days, covariates {covariates:x}"

    def facts(self) -> dict[str, Any]:
        first, last = _EPOCH + timedelta(self.activity.first_day), self.frame.today - timedelta(1)
        return {"firstDay": first.isoformat(), "lastDay": last.isoformat(), "events": self.events}

    def relevant(self, rows: pl.DataFrame) -> pl.DataFrame:
        return rows.filter(self._closed)

    def add(self, rows: pl.DataFrame) -> None:
        users = self.frame.users.positions(rows["user"])
        days = rows["day"].cast(pl.Int32).to_numpy() - (self.frame.first_day - _EPOCH).days
        counts, known = rows["count"].to_numpy(), users != OUTSIDER
        self._totals += np.bincount(days, counts, len(self._totals))
        cells = users[known].astype(np.int64) * len(self._totals) + days[known]
        np.add.at(self._counts.reshape(-1), cells, counts[known].astype(np.float32))
        self.matched |= bool(known.any())
        if not known.all():
            self.outsiders = pl.concat([self.outsiders, rows["user"].filter(~known)]).unique()
        self._activity = None

    def fit(self, network: Network, executor: Executor) -> estimate.LoginFit:
        fit = estimate.fit_logins(network, self.activity, self.frame.options.logins, executor)
        fit.properties |= login_rhythm(self.activity)
        return fit

    def refit(
        self, fit: estimate.LoginFit, network: Network, targets: Ints, clock: datetime, executor: Executor
    ) -> Ints:
        return estimate.refit_logins(
            fit, network, self.activity, targets, self.frame.options.logins, executor
        )

    @property
    def _closed(self) -> pl.Expr:
        return pl.col("day").is_between(self.frame.first_day, self.frame.today, closed="left")

    def _covariates_from(self, first: date) -> Floats:
        days = pl.date_range(first, self.frame.today, closed="left", eager=True).to_frame("day")
        if self._covariates is None:
            return np.empty((0, len(days)))
        if repeated := self._covariates["day"].filter(self._covariates["day"].is_duplicated()).to_list():
            raise InputError(f"The covariates have two rows for {repeated[0]}. Give one row a day.")
        daily = days.join(self._covariates, on="day", how="left", maintain_order="left").drop("day")
        return np.ascontiguousarray(daily.cast(pl.Float64).fill_nan(0).fill_null(0).to_numpy().T)


class TraceWindow(Window):
    """The cascades that have not expired, from rows of `cascade`, `user`, `time` and `step`."""

    basis, topic = "cascades", "traces"

    def __init__(self, frame: Frame, rows: pl.LazyFrame) -> None:
        super().__init__(frame)
        self._alive = pl.Series("cascade", [], pl.String)
        held = self._unexpired(rows).collect()
        self.stepwise = held["step"].count() * 2 > len(held)
        first_events = self._of_one_kind(held).group_by("cascade", "user").agg(pl.col("time", "step").min())
        cascades, users, when = self._arrays(first_events)
        self.traces = Traces.build(len(frame.users.ids), cascades, users, when, self.stepwise)
        self.events, self._alive = len(first_events), first_events["cascade"].unique()
        self.outsiders = first_events["user"].filter(users == OUTSIDER).unique()
        self.matched = bool((users != OUTSIDER).any())
        self._left_out = held.select(self._other_kind.sum()).item()
        self._rhythm = {}
        if frame.clock and not self.stepwise:
            known = users != OUTSIDER
            self._rhythm = adoption_rhythm(
                len(frame.users.ids), users[known], when[known], frame.clock.timestamp()
            )

    @property
    def shape(self) -> str:
        return f"{self.frame.today}, {'steps' if self.stepwise else 'times'}"

    def facts(self) -> dict[str, Any]:
        facts = {"cascades": len(self._alive), "events": self.events}
        other_kind = "timesAmongSteps" if self.stepwise else "stepsAmongTimes"
        return facts | ({other_kind: self._left_out} if self._left_out else {})

    def relevant(self, rows: pl.DataFrame) -> pl.DataFrame:
        return self._of_one_kind(self._unexpired(rows.lazy()).collect())

    def add(self, rows: pl.DataFrame) -> None:
        cascades, users, when = self._arrays(rows)
        self.traces = self.traces.extended(cascades, users, when)
        self.matched |= bool((users != OUTSIDER).any())
        self.events += len(rows)
        names = rows["cascade"].unique()
        self._alive = pl.concat(
            [self._alive, names.filter(~names.is_in(self._alive.implode()))], rechunk=True
        )

    def fit(self, network: Network, executor: Executor) -> estimate.CascadeFit:
        clock = _seconds(self.frame.clock)
        fit = estimate.fit_cascades(network, self.traces, clock, self.frame.options.cascades, executor)
        fit.properties |= self._rhythm
        return fit

    def refit(
        self, fit: estimate.CascadeFit, network: Network, targets: Ints, clock: datetime, executor: Executor
    ) -> Ints:
        options = self.frame.options.cascades
        return estimate.refit_cascades(fit, network, self.traces, _seconds(clock), targets, options, executor)

    @property
    def _other_kind(self) -> pl.Expr:
        """Steps and times cannot be compared, so the rarer kind is left out."""
        return pl.col("step").is_null() == self.stepwise

    def _of_one_kind(self, rows: pl.DataFrame) -> pl.DataFrame:
        return rows.filter(~self._other_kind)

    def _unexpired(self, rows: pl.LazyFrame) -> pl.LazyFrame:
        window, time = self.frame.options.window, pl.col("time")
        if window.until:  # a step's time is only when it was sent
            rows = rows.filter(
                pl.col("step").is_not_null() | (time.dt.epoch("us") < window.until.timestamp() * 1e6)
            )
        if window.trace_days is None or self.frame.clock is None:
            return rows
        oldest = (self.frame.clock - timedelta(window.trace_days)).timestamp() * 1e6
        recent = time.dt.epoch("us").max().over("cascade") >= oldest
        return rows.filter(recent.fill_null(True) | pl.col("cascade").is_in(self._alive.implode()))

    def _arrays(self, rows: pl.DataFrame) -> tuple[Digests, Ints, Floats]:
        when = rows["step"].cast(pl.Float64) if self.stepwise else rows["time"].dt.epoch("us") / 1e6
        return (
            digests_of(rows["cascade"]),
            self.frame.users.positions(rows["user"]),
            when.to_numpy(writable=True),
        )


def _seconds(clock: datetime | None) -> float:
    return clock.timestamp() if clock else np.nan


def require_a_match(windows: Collection[Window], place: str) -> None:
    """Events of which none is by a known user mean that the ids differ, not that nobody has influence."""
    any_matched = any(window.matched for window in windows)
    for window in windows:
        if not window.matched and len(window.outsiders) > _STRANGERS_BY_CHANCE * any_matched:
            theirs, ours = window.outsiders.sort()[0], window.frame.users.ids[0]
            raise InputError(
                f"None of the {len(window.outsiders):,} users in the {window.topic} has a link in {place}. "
                f"The {window.topic} have ids like {theirs!r}, and {place} like {ours!r}. "
                "Name the column or key that holds the same ids."
            )
