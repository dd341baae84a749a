"""One pass of the service: see what has changed, refit it, and publish the difference."""

import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import reduce
from typing import Any, Protocol

import numpy as np
import polars as pl

from swaygraph.core.arrays import Floats
from swaygraph.core.errors import UnavailableError
from swaygraph.core.estimate import put_degrees
from swaygraph.core.executors import Executor
from swaygraph.core.network import Network
from swaygraph.core.spread.degree import influence_degree
from swaygraph.streaming.checkpoint import Checkpoints
from swaygraph.streaming.estimate_options import EstimateOptions, PaceOptions
from swaygraph.streaming.packing import pack
from swaygraph.streaming.passes import Pass, Passes
from swaygraph.streaming.store import TIDY_EVERY, Snapshot, Store
from swaygraph.streaming.timer import Timer
from swaygraph.streaming.tracker import Refit, Tracker
from swaygraph.streaming.windows import Covariates

_CHECKPOINT_SECONDS = 120


class Destination(Protocol):
    """The user's graph."""

    def friendships(self) -> pl.DataFrame: ...

    def fingerprint(self) -> object:
        """Cheap, and different once the number of users or friendships is."""

    def matching(self, ids: pl.Series) -> int: ...

    def intact(self) -> bool:
        """Whether it still holds what was last published."""

    def publish(
        self, edges: pl.DataFrame, users: pl.DataFrame, run: dict[str, Any], targets: pl.Series | None
    ) -> dict[str, int]:
        """With `targets`, the edges are those into them, and the users are those who changed."""


class Loading(UnavailableError):
    """Ingest is in the middle of a backlog, so the windows would mislead."""


@dataclass(frozen=True, kw_only=True)
class Setup:
    store: Store
    options: EstimateOptions
    pace: PaceOptions
    covariates: Covariates
    executor: Executor
    background: Executor | None
    """Measures influence degrees while passes go on. With None, each pass waits for them."""
    dry_run: bool = False


class _Measurement:
    """Influence degrees for a copy of the weights, measured on a thread that does not hold up an exit."""

    def __init__(
        self, network: Network, weights: Floats, options: EstimateOptions, executor: Executor
    ) -> None:
        self.network, self.weights = network, weights.copy()
        self.outcome: Future[tuple[Floats, Floats]] = Future()
        threading.Thread(target=self._measure, args=(options, executor), daemon=True).start()

    def _measure(self, options: EstimateOptions, executor: Executor) -> None:
        try:
            self.outcome.set_result(influence_degree(self.network, self.weights, options.spread, executor))
        except BaseException as error:
            self.outcome.set_exception(error)


class Estimator:
    """After an error, make a new one: it resumes from the checkpoint and compares the whole graph."""

    def __init__(self, setup: Setup, graph: Destination, *, full: bool = False) -> None:
        self._setup, self._graph = setup, graph
        self._checkpoints, self._passes = Checkpoints(setup.store), Passes(setup.store)
        self._degrees = Timer(setup.pace.degree_seconds, due=True)
        # These jobs hold up passes, so on a large graph they come less often.
        self._graph_check = Timer(setup.pace.graph_seconds, share=0.03)
        self._graph_scan = Timer(setup.pace.graph_seconds, share=0.01)
        self._saving = Timer(_CHECKPOINT_SECONDS, share=0.01)
        self._upkeep = Timer(TIDY_EVERY.total_seconds(), due=True)
        self._measurement: _Measurement | None = None
        self._published_users: pl.DataFrame | None = None
        self._unsaved, self._unmatched = False, 0
        self._erasures = self._snapshot().erasures
        with ThreadPoolExecutor(1) as pool:  # while Neo4j is busy with the friendships
            loading = None if full else pool.submit(self._checkpoints.load)
            edges = self._friendships()
        saved = loading.result() if loading else None
        earlier = (
            (saved.estimates, saved.bookmark) if saved and saved.manifest.options == setup.options else None
        )
        self._tracker = Tracker(setup.store, setup.options, setup.covariates, edges, earlier)

    def step(self) -> Pass | None:
        """Run a pass. Returns None if there was nothing to do."""
        started, snapshot = time.monotonic(), self._snapshot()
        if not any(snapshot.clocks.values()):
            return None  # a new or misnamed store is no reason to remove edges
        self._follow_graph(snapshot)
        refits = self._tracker.advance(snapshot, self._setup.executor)
        measured = self._measure_degrees()
        full = [basis for basis, refit in refits.items() if refit.full]
        self._unsaved |= bool(refits) or measured
        if full:
            self._published_users = None
            self.save()  # before publishing, so that an outage of Neo4j costs no refit
        if not (refits or measured or self._published_users is None):
            return None
        run = self._run()
        written = self._publish(refits, run)
        refitted = {basis: {"users": refit.users, "links": refit.links} for basis, refit in refits.items()}
        verdicts = {basis: run[basis]["verdict"] for basis in self._tracker.estimates.fits}
        seconds = round(time.monotonic() - started, 3)
        finished = Pass(datetime.now(UTC), seconds, full, refitted, verdicts, written, self._unmatched)
        if not self._setup.dry_run:
            self._passes.record(finished)
        return finished

    def keep_house(self) -> None:
        """Checkpoint, and delete what has expired, each when it is due."""
        if self._saving.due:
            self.save()
        if self._upkeep.due and not self._setup.dry_run and (snapshot := self._tracker.bookmark.snapshot):
            with self._upkeep:
                # Trying out a short window must not delete history, so it first has to outlast a day.
                if self._tracker.saw_a_day_close:
                    self._setup.store.maintain(snapshot)
                else:
                    self._setup.store.tidy()
                self._checkpoints.table.vacuum()
                self._passes.table.vacuum()

    def save(self) -> None:
        if self._unsaved and not self._setup.dry_run:
            bookmark = self._tracker.bookmark
            with self._saving:
                self._checkpoints.save(
                    pack(self._tracker.estimates, self._setup.options, self._run()), bookmark
                )
            self._unsaved = False

    def _snapshot(self) -> Snapshot:
        snapshot = self._setup.store.snapshot()
        if behind := [topic for topic, loading in snapshot.loading.items() if loading]:
            raise Loading(
                f"Ingest has not caught up on {' and '.join(behind)}. Run `swaygraph ingest --until-idle`."
            )
        return snapshot

    def _friendships(self) -> pl.DataFrame:
        with self._graph_scan:
            self._fingerprint = self._graph.fingerprint()
            edges = self._graph.friendships()
        if self._erasures:
            ids = pl.concat([edges["source"].unique(), edges["target"].unique()])
            erased = ids.filter(self._setup.store.suppressed(ids)).implode()
            edges = edges.filter(~pl.any_horizontal(pl.col("source", "target").is_in(erased)))
        return edges

    def _follow_graph(self, snapshot: Snapshot) -> None:
        erased, self._erasures = snapshot.erasures != self._erasures, snapshot.erasures
        if not (erased or self._graph_check.due):
            return
        with self._graph_check:
            if damaged := self._published_users is not None and not self._graph.intact():
                self._published_users = None
            moved = damaged or self._graph.fingerprint() != self._fingerprint
            if (erased or moved or self._graph_scan.due) and self._tracker.rewire(self._friendships()):
                self._published_users, self._unsaved = None, True

    def _measure_degrees(self) -> bool:
        """Start measuring if that is due, and take a finished measurement. Says whether one was taken."""
        estimates, bookmark = self._tracker.estimates, self._tracker.bookmark
        fit, background = estimates.fits.get("cascades"), self._setup.background
        may_start = self._measurement is None and (self._degrees.due or not background)
        if fit and bookmark.degrees_due and may_start:
            with self._degrees:
                executor = background or self._setup.executor
                self._measurement = _Measurement(
                    estimates.network, fit.links.weight, self._setup.options, executor
                )
        measurement = self._measurement
        if measurement is None or (background and not measurement.outcome.done()):
            return False
        self._measurement, degrees = None, measurement.outcome.result()
        if fit is None or measurement.network is not estimates.network:
            return False
        put_degrees(fit, *degrees)
        bookmark.degrees_due = not np.array_equal(measurement.weights, fit.links.weight)
        return True

    def _publish(self, refits: dict[str, Refit], run: dict[str, Any]) -> dict[str, int]:
        estimates = self._tracker.estimates
        users, before = estimates.users(), self._published_users
        if before is None:
            outsiders = pl.concat([window.outsiders for window in self._tracker.windows.values()]).unique()
            self._unmatched = len(outsiders) - self._graph.matching(outsiders)
            written = self._graph.publish(estimates.edges(), users, run, None)
        else:
            targets = reduce(np.union1d, (refit.changed for refit in refits.values()), np.empty(0, np.int32))
            differs = pl.any_horizontal(users[name].ne_missing(before[name]) for name in users.columns[1:])
            named = estimates.ids.ids.gather(targets)
            written = self._graph.publish(estimates.edges(targets), users.filter(differs), run, named)
        self._published_users = users
        return written

    def _run(self) -> dict[str, Any]:
        windows = {basis: learned.window for basis, learned in self._tracker.bookmark.learned.items()}
        return self._tracker.estimates.facts(self._setup.options, windows)
