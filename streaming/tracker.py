"""Keeps estimates in step with the store and the friendships, refitting only what has changed."""

from dataclasses import replace
from datetime import date, datetime
from typing import Any, NamedTuple

import msgspec
import numpy as np
import polars as pl

from swaygraph.core.arrays import Ints
from swaygraph.core.executors import Executor
from swaygraph.core.network import OUTSIDER
from swaygraph.streaming.estimate_options import EstimateOptions
from swaygraph.streaming.estimates import Estimates
from swaygraph.streaming.store import Snapshot, Store
from swaygraph.streaming.users import index_network
from swaygraph.streaming.window_options import SERVICE_TRACE_DAYS
from swaygraph.streaming.windows import Covariates, Frame, LoginWindow, TraceWindow, Window, require_a_match

_NOBODY = np.empty(0, np.int32)
# Priors learned from a small part of the present evidence would mislead, as during a first backfill.
_GROWTH_FOR_FULL_PASS = 0.5
_SMALL_CHANGE = 200


class Learned(msgspec.Struct):
    """What a basis's last full pass took as given."""

    clock: datetime
    today: date
    shape: str
    events: int
    window: dict[str, Any]
    """The facts of its window, as of the last refit."""


class Bookmark(msgspec.Struct):
    """How far the estimates have followed the store."""

    snapshot: Snapshot | None = None
    learned: dict[str, Learned] = {}
    degrees_due: bool = False


class Refit(NamedTuple):
    full: bool
    users: int
    links: int
    changed: Ints
    """After a partial refit, the users whose incoming edges differ."""


class Tracker:
    def __init__(
        self,
        store: Store,
        options: EstimateOptions,
        covariates: Covariates,
        edges: pl.DataFrame,
        earlier: tuple[Estimates, Bookmark] | None = None,
    ) -> None:
        window = replace(options.window, trace_days=options.window.trace_days or SERVICE_TRACE_DAYS)
        self._store, self._options, self._covariates = store, replace(options, window=window), covariates
        self.windows: dict[str, Window] = {}
        self._rewired: Ints = _NOBODY
        self.saw_a_day_close = False
        self.estimates, self.bookmark = earlier or (
            Estimates(*index_network(edges, options.direction)),
            Bookmark(),
        )
        if earlier:
            self.rewire(edges)

    def rewire(self, edges: pl.DataFrame) -> bool:
        """Move to these friendships, and say whether they differ. `advance` must follow."""
        ids, network = index_network(edges, self._options.direction)
        if not ids.ids.equals(self.estimates.ids.ids):
            self.windows.clear()
        elif network.has_links_of(self.estimates.network):
            return False
        self.estimates, moves = self.estimates.moved(ids, network)
        self._rewired = moves.rewired
        if moves.regrouped:
            self.bookmark.learned.pop("cascades", None)
        self.bookmark.degrees_due = True
        return True

    def advance(self, snapshot: Snapshot, executor: Executor) -> dict[str, Refit]:
        """Catch up with a snapshot. Returns what was refitted, by basis."""
        last = self.bookmark.snapshot
        changes = last and self._store.changes(last, snapshot)
        if last and (last.tables, last.erasures) != (snapshot.tables, snapshot.erasures):
            self.bookmark.learned.clear()
        # All is read before anything is fitted, as a snapshot can be opened for minutes only.
        plans: list[tuple[str, Ints | None, datetime]] = []
        for kind in (TraceWindow, LoginWindow):
            if clock := snapshot.clocks[kind.topic]:
                clock = self._options.window.until or clock
                frame = Frame(self.estimates.ids, clock, self._options)
                targets = self._targets(kind, frame, snapshot, getattr(changes, kind.topic, None))
                if targets is None:
                    self._read(kind, frame, snapshot)
                plans.append((kind.basis, targets, clock))
        require_a_match(self.windows.values(), "Neo4j")
        refits = {}
        for basis, targets, clock in plans:
            if targets is None:
                refits[basis] = self._learn(self.windows[basis], clock, executor)
            elif len(targets):
                refits[basis] = self._refit(self.windows[basis], targets, clock, executor)
        self._rewired, self.bookmark.snapshot = _NOBODY, snapshot
        self.bookmark.degrees_due |= "cascades" in refits
        return refits

    def _targets(
        self, kind: type[Window], frame: Frame, snapshot: Snapshot, new: pl.DataFrame | None
    ) -> Ints | None:
        """Bring the window up to date, and return the users to refit. None asks for a full pass."""
        learned = self.bookmark.learned.get(kind.basis)
        if learned is None or learned.today != frame.today:
            self.saw_a_day_close |= learned is not None
            return None
        window = self.windows.get(kind.basis)
        if window is None or new is None:
            window = self._read(kind, replace(frame, clock=learned.clock), snapshot)
            if new is None:  # the store's log no longer tells what is new
                return self._rewired if window.facts() == learned.window else None
            new = window.relevant(new)
        elif len(new) and len(new := window.relevant(new)):
            window.add(new)
        if not len(new) and not len(self._rewired):
            return _NOBODY if window.shape == learned.shape else None
        learned.window = window.facts()
        if (
            window.shape != learned.shape
            or kind.basis not in self.estimates.fits
            or _is_large(window.events - learned.events, learned.events)
            or _is_large(len(self._rewired), self.estimates.network.size)
        ):
            return None
        users = frame.users.positions(new["user"].unique())
        return np.union1d(self.estimates.network.audience(users[users != OUTSIDER]), self._rewired)

    def _read(self, kind: type[Window], frame: Frame, snapshot: Snapshot) -> Window:
        self.windows.pop(kind.basis, None)  # first, so that memory never holds two
        with self._store.reached():
            if kind is LoginWindow:
                window: Window = LoginWindow(
                    frame, self._store.logins(snapshot, frame.first_day), self._covariates()
                )
            else:
                window = TraceWindow(frame, self._store.traces(snapshot))
        self.windows[kind.basis] = window
        return window

    def _learn(self, window: Window, clock: datetime, executor: Executor) -> Refit:
        self.estimates.learn(window, executor)
        learned = Learned(clock, window.frame.today, window.shape, window.events, window.facts())
        self.bookmark.learned[window.basis] = learned
        return Refit(True, self.estimates.network.size, len(self.estimates.network.sources), _NOBODY)

    def _refit(self, window: Window, targets: Ints, clock: datetime, executor: Executor) -> Refit:
        network = self.estimates.network
        changed = window.refit(self.estimates.fits[window.basis], network, targets, clock, executor)
        links = network.offsets[targets + 1] - network.offsets[targets]
        return Refit(False, len(targets), int(links.sum()), changed)


def _is_large(change: int, whole: int) -> bool:
    return change > _SMALL_CHANGE + _GROWTH_FOR_FULL_PASS * whole
