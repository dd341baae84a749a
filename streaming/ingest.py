"""One Kafka consumer. Whatever goes wrong, it starts afresh from the offsets in the store."""

import threading
import time

import structlog

from swaygraph.core.errors import SwaygraphError, UnavailableError
from swaygraph.streaming.broker import open_cluster
from swaygraph.streaming.garbage import collector_paused
from swaygraph.streaming.intake import Intake
from swaygraph.streaming.membership import Member, joined
from swaygraph.streaming.monitor import Health
from swaygraph.streaming.options import IngestOptions
from swaygraph.streaming.store import TIDY_EVERY, Store

_RETRY_SECONDS = 1.0
_UNTIL_IDLE_PATIENCE_SECONDS = 60
_PROGRESS_SECONDS = 5
_TIDY_AFTER_SECONDS = 1.5 * TIDY_EVERY.total_seconds()  # by then no estimator is doing it

log = structlog.get_logger()


def ingest(
    options: IngestOptions,
    *,
    until_idle: bool = False,
    stop: threading.Event | None = None,
    health: Health | None = None,
) -> None:
    """Consume until `stop` is set, waiting out any outage.

    With `until_idle`, return once no partition has lag. An outage then is an error if it is there at the
    start, or lasts for a minute. So is a lasting block.
    """
    _Consumer(options, until_idle, stop or threading.Event(), health or Health()).run()


class _Consumer:
    def __init__(
        self, options: IngestOptions, until_idle: bool, stop: threading.Event, health: Health
    ) -> None:
        self._options, self._until_idle, self._stop, self._health = options, until_idle, stop, health
        self._intakes: dict[str, Intake] = {}
        self._last_well = float("-inf")
        self._last_problem: str | None = None
        self._last_logged = time.monotonic()

    def run(self) -> None:
        while not self._stop.is_set():
            try:
                self._connect_and_consume()
                self._log_progress("ingest has stopped" if self._stop.is_set() else "ingest is idle")
                return
            except UnavailableError as error:
                self._health.fail("ingest", problem := str(error))
                if self._until_idle and time.monotonic() - self._last_well > _UNTIL_IDLE_PATIENCE_SECONDS:
                    raise
                if problem != self._last_problem:
                    log.warning("ingest starts afresh", why=problem)
                self._last_problem = problem
                self._stop.wait(_RETRY_SECONDS)

    def _connect_and_consume(self) -> None:
        kafka, store = self._options.kafka, Store(self._options.store, self._options.window)
        with open_cluster(kafka) as cluster:
            self._intakes = {
                topic: Intake(stream, store, cluster, self._options) for stream, topic in kafka.topics.items()
            }
            if not self._finished():
                with joined(kafka, kafka.kafka_group or f"swaygraph-{store.id}") as member:
                    self._consume(member, store)

    def _consume(self, member: Member, store: Store) -> None:
        intakes = self._intakes.values()
        while not self._stop.is_set():
            with collector_paused():
                drained = self._read(member)
            if member.rebalancing:
                continue
            if member.take_assignment():
                for intake in intakes:
                    intake.rewind(member)
                log.info("reading", partitions={topic: member.partitions(topic) for topic in self._intakes})
            if due := self._due(drained=drained):
                for intake in due:
                    intake.commit(member)
                self._keep_house(store)
                if self._finished():
                    return
        if not member.rebalancing:
            for intake in intakes:
                intake.commit(member)

    def _read(self, member: Member) -> bool:
        """Add one poll's messages to the batches. True if there were none."""
        polled = member.poll()
        for key, messages in polled.items():
            self._intakes[key.topic].batch.add(key.partition, messages)
        return not polled

    def _due(self, *, drained: bool) -> list[Intake]:
        intakes, now = list(self._intakes.values()), time.monotonic()
        due = [intake for intake in intakes if now >= intake.due_at]
        perhaps_done = drained and (due or any(intake.batch.size for intake in intakes))
        return intakes if self._until_idle and perhaps_done else due

    def _keep_house(self, store: Store) -> None:
        self._last_well, self._last_problem = time.monotonic(), None
        self._report_health()
        ledgers = [intake.ledger for intake in self._intakes.values()]
        if time.time() - max(ledger.tidied for ledger in ledgers) > _TIDY_AFTER_SECONDS:
            store.tidy()
        if self._last_well - self._last_logged > _PROGRESS_SECONDS:
            if any(ledger.loading for ledger in ledgers):
                self._log_progress("reading a backlog")
            elif self._until_idle and any(ledger.blocks for ledger in ledgers):
                self._log_progress("waiting for a producer's open transaction")

    def _report_health(self) -> None:
        if (block := self._lasting_block()) is None:
            self._health.ok("ingest")
            return
        if "ingest" not in self._health.problems():
            log.warning("a partition is blocked", why=block)
        self._health.fail("ingest", block)

    def _lasting_block(self) -> str | None:
        return next(filter(None, (intake.lasting_block for intake in self._intakes.values())), None)

    def _finished(self) -> bool:
        intakes = self._intakes.values()
        if not (self._until_idle and all(intake.only_waiting for intake in intakes)):
            return False
        if block := self._lasting_block():
            raise SwaygraphError(block)
        return all(intake.caught_up for intake in intakes)

    def _log_progress(self, event: str) -> None:
        self._last_logged = time.monotonic()
        intakes = self._intakes.values()
        log.info(event, **{each.stream: each.ledger.counts.named() | {"lag": each.lag} for each in intakes})
