"""Runs the estimator against the store and Neo4j: for one pass, or until told to stop."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import partial

import structlog
from prometheus_client import Counter, Gauge, Histogram

from swaygraph.compute import open_executor
from swaygraph.core.errors import SwaygraphError
from swaygraph.core.executors import Executor, Progress
from swaygraph.destination import Neo4jDestination, open_destination
from swaygraph.live import read_covariates
from swaygraph.service_options import ServiceOptions
from swaygraph.streaming.estimator import Estimator, Loading, Setup
from swaygraph.streaming.ingest import ingest
from swaygraph.streaming.monitor import Health
from swaygraph.streaming.options import IngestOptions
from swaygraph.streaming.passes import Pass
from swaygraph.streaming.store import Store

_PART = "estimate"
_LONGEST_PAUSE_SECONDS = 10

_PASS_SECONDS = Histogram(
    "swaygraph_pass_seconds", "Duration of passes", ["kind"], buckets=(0.1, 1, 5, 60, 1200)
)
_LAST_PASS = Gauge("swaygraph_last_pass_timestamp_seconds", "When the last pass ended")
_REFITTED = Counter("swaygraph_links_refitted", "Links refitted", ["basis"])
_WRITTEN = Counter(
    "swaygraph_neo4j_writes", "Edges created, updated and deleted, and users changed", ["kind"]
)
_UNMATCHED = Gauge("swaygraph_unmatched_users", "Users who have events but no node")
_LEADER = Gauge("swaygraph_lease_held", "1 while this estimator holds the lease")
_FAILURES = Counter("swaygraph_estimator_failures", "Passes that failed and were tried again")

log = structlog.get_logger()


class _Stopped(Exception):
    """Cuts a long pass short. Nothing of it has been kept."""


class _StoppedWriting(_Stopped):
    """Cuts a publication short. The estimates are whole by then, so they can be saved."""


def estimate_once(
    options: ServiceOptions, executor: Executor, *, full: bool = False, dry_run: bool = False
) -> Pass | None:
    """One pass, or None if the store has no events."""
    with open_destination(options.graph, executor.progress, dry_run=dry_run) as graph:
        if not dry_run:
            graph.wait_for_lease()
        estimator = Estimator(_setup(options, executor, None, dry_run=dry_run), graph, full=full)
        finished = estimator.step()
        estimator.save()
        estimator.keep_house()
    return finished


class Service:
    """Waits out every failure that the user can mend while it runs, and says so in its health."""

    def __init__(
        self, options: ServiceOptions, stop: threading.Event, health: Health, *, full: bool = False
    ) -> None:
        self._options, self._stop, self._health, self._full = options, stop, health, full
        self._failures, self._waiting_for = 0, ""

    def run(self, progress: Progress | None = None) -> None:
        def heartbeat(task: str, done: int, total: int, stopped: type[_Stopped] = _Stopped) -> None:
            if self._stop.is_set():
                raise stopped
            if not self._failures:
                self._health.ok(_PART)
            if progress:
                progress(task, done, total)

        while_writing = partial(heartbeat, stopped=_StoppedWriting)
        compute = self._options.compute
        half = replace(compute, workers=max(1, compute.cores // 2))  # so that refits never wait for a core
        with (
            suppress(_Stopped),
            open_executor(compute, heartbeat) as executor,
            open_executor(half) as background,
        ):
            setup = _setup(self._options, executor, background)
            self._health.fail(_PART, "Starting.")
            while not self._stop.is_set():
                try:
                    with open_destination(self._options.graph, while_writing) as graph:
                        self._serve(setup, graph)
                except SwaygraphError as error:
                    self._pause_after(error)

    def _serve(self, setup: Setup, graph: Neo4jDestination) -> None:
        estimator = None
        while not self._stop.is_set():
            _LEADER.set(leading := graph.publisher.acquire())
            try:
                if leading:
                    estimator = estimator or Estimator(setup, graph, full=self._full)
                    self._pass(estimator)
                else:
                    estimator = None  # the holder moves the checkpoint on
                    self._wait_for("the lease")
            except Loading:
                self._wait_for("ingest to catch up")
            except _StoppedWriting:
                break
            self._failures = 0
            self._health.ok(_PART)
            self._stop.wait(self._options.pace.poll_seconds)
        if estimator:
            estimator.save()

    def _pass(self, estimator: Estimator) -> None:
        if finished := estimator.step():
            _measure(finished)
            log.info(
                "pass", seconds=finished.seconds, full=finished.full, **finished.refitted, **finished.written
            )
            for basis in finished.full:
                log.info("learned", basis=basis, verdict=finished.verdicts.get(basis))
        self._full, self._waiting_for = False, ""
        estimator.keep_house()

    def _wait_for(self, what: str) -> None:
        if what != self._waiting_for:
            log.info(f"waiting for {what}")
        self._waiting_for = what

    def _pause_after(self, error: SwaygraphError) -> None:
        self._failures += 1
        _FAILURES.inc()
        _LEADER.set(0)
        self._health.fail(_PART, str(error))
        pause = min(self._failures, _LONGEST_PAUSE_SECONDS)
        log.error("the estimator failed and will try again", error=str(error), seconds=pause)
        self._stop.wait(pause)


def run_together(
    stream: IngestOptions,
    options: ServiceOptions,
    stop: threading.Event,
    health: Health,
    progress: Progress | None = None,
) -> None:
    """Ingest and estimate in one process. If either ends, so does the other."""
    with ThreadPoolExecutor(1, "ingest") as pool:
        ingesting = pool.submit(ingest, stream, until_idle=False, stop=stop, health=health)
        ingesting.add_done_callback(lambda _: stop.set())
        try:
            Service(options, stop, health).run(progress)
        finally:
            stop.set()
        ingesting.result()


def _setup(
    options: ServiceOptions, executor: Executor, background: Executor | None, *, dry_run: bool = False
) -> Setup:
    return Setup(
        store=Store(options.store, options.estimate.window),
        options=options.estimate,
        pace=options.pace,
        covariates=partial(read_covariates, options.estimate),
        executor=executor,
        background=background,
        dry_run=dry_run,
    )


def _measure(finished: Pass) -> None:
    _PASS_SECONDS.labels("full" if finished.full else "partial").observe(finished.seconds)
    _LAST_PASS.set(finished.finished_at.timestamp())
    _UNMATCHED.set(finished.unmatched_users)
    for basis, refitted in finished.refitted.items():
        _REFITTED.labels(basis).inc(refitted["links"])
    for kind in ("created", "updated", "deleted", "users"):
        _WRITTEN.labels(kind).inc(finished.written[kind])
