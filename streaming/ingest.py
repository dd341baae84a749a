"""One Kafka consumer. Whatever goes wrong, it starts afresh from the offsets in the store."""

import threading
import time
from collections.abc import Callable

import structlog

from swaygraph.core.errors import UnavailableError
from swaygraph.streaming.broker import open_cluster
from swaygraph.streaming.intake import Intake
from swaygraph.streaming.membership import Member, joined
from swaygraph.streaming.monitor import Health
from swaygraph.streaming.options import IngestOptions
from swaygraph.streaming.store import TIDY_EVERY, Store

_COMMIT_SECONDS = {"traces": 0.5, "logins": 2.0}  # a log-in counts only once its day has closed
_RETRY_SECONDS = 1.0
_UNTIL_IDLE_PATIENCE_SECONDS = 60
_PROGRESS_SECONDS = 5

log = structlog.get_logger()


def ingest(
    options: IngestOptions,
    *,
    until_idle: bool = False,
    stop: threading.Event | None = None,
    health: Health | None = None,
) -> None:
    """Consume until `stop` is set, waiting out any outage.

    With `until_idle`, return once no partition has lag, and give up on an outage at the start or after a minute.
    """
    stop, health = stop or threading.Event(), health or Health()
    last_well: float | None = None
    last_problem = None

    def well() -> None:
        nonlocal last_well, last_problem
        last_well, last_problem = time.monotonic(), None
        health.ok("ingest")

    while not stop.is_set():
        try:
            _Session(options, until_idle, stop, well).run()
            return
        except UnavailableError as error:
            health.fail("ingest", str(error))
            if until_idle and (
                last_well is None or time.monotonic() - last_well > _UNTIL_IDLE_PATIENCE_SECONDS
            ):
                raise
            if last_problem != (last_problem := str(error)):
                log.warning("ingest starts afresh", why=last_problem)
            stop.wait(_RETRY_SECONDS)


class _Session:
    """One connection to Kafka and to the store."""

    def __init__(
        self, options: IngestOptions, until_idle: bool, stop: threading.Event, well: Callable[[], None]
    ) -> None:
        self._options, self._until_idle, self._stop, self._well = options, until_idle, stop, well
        self._store = Store(options.store, options.window)
        self._intakes: dict[str, Intake] = {}
        self._logged = time.monotonic()

    def run(self) -> None:
        kafka = self._options.kafka
        with open_cluster(kafka) as cluster:
            for stream, topic in kafka.topics.items():
                self._intakes[topic] = Intake(stream, self._store, cluster, self._options)
            if not self._finished():
                with joined(kafka, kafka.kafka_group or f"swaygraph-{self._store.id}") as member:
                    self._consume(member)
        self._log_progress("ingest has stopped" if self._stop.is_set() else "ingest is idle")

    def _consume(self, member: Member) -> None:
        assignments = 0
        while not self._stop.is_set():
            polled = member.poll()
            if member.rebalancing:
                continue
            if assignments != member.assignments:
                assignments = member.assignments
                self._take_up_assignment(member)
                continue
            for key, messages in polled.items():
                self._intakes[key.topic].batch.add(key.partition, messages)
            if self._commit_is_due(drained=not polled):
                self._commit(member, everything=self._until_idle)
                if self._finished():
                    return
        if assignments == member.assignments and not member.rebalancing:
            self._commit(member, everything=True)

    def _take_up_assignment(self, member: Member) -> None:
        for intake in self._intakes.values():
            intake.rewind(member)
        log.info("reading", partitions={topic: member.partitions(topic) for topic in self._intakes})

    def _commit_is_due(self, *, drained: bool) -> bool:
        waiting = self._until_idle and drained and any(intake.batch.size for intake in self._intakes.values())
        return waiting or any(map(_is_due, self._intakes.values()))

    def _commit(self, member: Member, *, everything: bool) -> None:
        for intake in self._intakes.values():
            if everything or _is_due(intake):
                intake.commit(member)
        self._well()
        if any(
            time.time() - intake.ledger.tidied > TIDY_EVERY.total_seconds()
            for intake in self._intakes.values()
        ):
            self._store.tidy()  # no estimator is doing it
        if time.monotonic() - self._logged > _PROGRESS_SECONDS and any(
            i.ledger.loading for i in self._intakes.values()
        ):
            self._log_progress("reading a backlog")

    def _finished(self) -> bool:
        return self._until_idle and not any(intake.lag for intake in self._intakes.values())

    def _log_progress(self, event: str) -> None:
        self._logged = time.monotonic()
        counts = {
            intake.stream: intake.ledger.counts.named() | {"lag": intake.lag}
            for intake in self._intakes.values()
        }
        log.info(event, **counts)


def _is_due(intake: Intake) -> bool:
    return time.monotonic() - intake.committed_at >= _COMMIT_SECONDS[intake.stream]
