"""Moves one topic into its table, a batch at a time."""

import time
from collections import deque

import structlog
from prometheus_client import Counter, Gauge, Histogram

from swaygraph.core.errors import UnavailableError
from swaygraph.streaming import positions
from swaygraph.streaming.batch import Batch, Written
from swaygraph.streaming.broker import Cluster, Topic
from swaygraph.streaming.clock import latest_of
from swaygraph.streaming.events import EventReader
from swaygraph.streaming.ledger import Ledger, Position
from swaygraph.streaming.membership import Member
from swaygraph.streaming.options import IngestOptions
from swaygraph.streaming.store import Store
from swaygraph.streaming.table import Edit

_COMMIT_SECONDS = {"traces": 0.4, "logins": 2.0}  # a log-in counts only once its day has closed
_LONGEST_PAUSE_SECONDS = 3
_BACKLOG_AFTER_SECONDS = 5
_STALL_SESSIONS = 3
_WARN_EVERY_SECONDS = 60

_MESSAGES = Counter("swaygraph_messages", "Messages that this consumer has stored.", ["topic", "outcome"])
_LAG = Gauge("swaygraph_lag_offsets", "Offsets of all partitions that the store has yet to reach.", ["topic"])
_COMMITS = Histogram("swaygraph_commit_seconds", "Time to write and commit one batch.", ["topic"])

log = structlog.get_logger()


class Intake:
    ledger: Ledger
    topic: Topic

    def __init__(self, stream: str, store: Store, cluster: Cluster, options: IngestOptions) -> None:
        self.stream, self._store, self._cluster = stream, store, cluster
        self._table = store.tables[stream]
        self._reader = EventReader(stream, options.fields, options.window.time_zone)
        self._suppression = store.suppression()
        self._stall_seconds = _STALL_SESSIONS * options.kafka.kafka_session_seconds
        self._transaction_seconds = options.kafka.kafka_transaction_seconds
        self._moved: dict[int, float] = {}  # when, in the member's spare seconds
        self._warned = float("-inf")
        self.batch = Batch(stream, self._reader, {})
        self._accept_gap = options.accept_gap
        self._table.commit(self._adopt_topic)
        self._first_ends = self.topic.ends
        self._seen = deque([(float("-inf"), self.topic.readable)])  # what waits at the start is a backlog
        self.due_at = time.monotonic() + _COMMIT_SECONDS[stream]

    @property
    def lag(self) -> int:
        return positions.lag(self.ledger, self.topic, {})

    @property
    def caught_up(self) -> bool:
        """Whether no partition has lag, but for transactions begun since the start, which may never cease."""
        blocked = {number: self._first_ends[number] for number in self.ledger.blocks}
        return self._has_reached(self.topic.ends | blocked)

    @property
    def only_waiting(self) -> bool:
        """Whether it is caught up but for open transactions."""
        return self._has_reached(
            {number: min(end, self.topic.readable[number]) for number, end in self._first_ends.items()}
        )

    @property
    def lasting_block(self) -> str | None:
        return positions.find_block(self.ledger, self.topic, self._transaction_seconds)

    def rewind(self, member: Member) -> None:
        """Drop what was read, and read this member's partitions from where the store stands."""
        self._note_ends(self._table.refresh())
        if not set(mine := member.partitions(self.topic.name)) <= self.topic.ends.keys():
            raise UnavailableError(f"The topic {self.topic.name!r} has new partitions.")
        starts = {number: self.ledger.partitions[number].offset for number in mine}
        member.read_from(
            self.topic.name, {number: self.ledger.partitions[number].position for number in mine}
        )
        member.report(self.topic.name, starts)
        self.batch = Batch(self.stream, self._reader, starts)
        self._moved = dict.fromkeys(starts, member.spare_seconds)

    def commit(self, member: Member) -> None:
        started = time.monotonic()
        self._look_at_topic()  # after reading and before storing, so that a re-created topic is never stored
        reached = {number: member.position(self.topic.name, number) for number in self.batch.starts}
        if _offsets(reached) == self.batch.starts:
            self._table.commit(self._note_backlog)
        else:
            with _COMMITS.labels(self.stream).time():
                self._store_batch(member, reached)
        # Where commits are slow they come less often, to leave time for reading and for other consumers.
        pause = min(2 * (time.monotonic() - started), _LONGEST_PAUSE_SECONDS)
        self.due_at = time.monotonic() + max(pause, _COMMIT_SECONDS[self.stream])
        _LAG.labels(self.stream).set(self.lag)
        self._require_progress(_offsets(reached), member.spare_seconds)

    def _has_reached(self, ends: dict[int, int]) -> bool:
        partitions = self.ledger.partitions
        return not self.ledger.loading and all(
            partitions[number].offset >= end for number, end in ends.items()
        )

    def _adopt_topic(self, ledger: Ledger) -> Edit | None:
        # Kafka is asked after the ledger was read, so that no stored offset can have passed the end.
        self.ledger, self.topic = ledger, self._cluster.lossless_topic(self.stream)
        starts, cuts = (
            self._cluster.starts(self.topic),
            positions.find_cuts(ledger, self.topic, self._cluster),
        )
        if gap := positions.find_gap(ledger, self.topic, starts, cuts):
            if not self._accept_gap:
                raise positions.gap_error(gap)
            log.warning("going on past a gap", gap=gap)
        before = len(ledger.partitions), ledger.loading
        positions.adopt(ledger, self.topic, starts, cuts)
        return Edit() if gap or before != (len(ledger.partitions), ledger.loading) else None

    def _look_at_topic(self) -> None:
        topic, now = self._cluster.topic(self.stream), time.monotonic()
        if (topic.id, topic.ends.keys()) != (self.topic.id, self.topic.ends.keys()):
            raise UnavailableError(f"The topic {topic.name!r} was re-created, or has new partitions.")
        self.topic = topic
        self._seen.append((now, topic.readable))
        while now - self._seen[1][0] > _BACKLOG_AFTER_SECONDS:
            self._seen.popleft()

    def _note_ends(self, ledger: Ledger) -> None:
        if (ledger.topic, ledger.topic_id) != (self.topic.name, self.topic.id):
            raise UnavailableError(f"The store was replaced, or moved to another topic for {self.stream}.")
        _, due = self._seen[0]
        for number, end in self.topic.ends.items():
            partition = ledger.partitions[number]
            partition.end, partition.due = max(partition.end, end), max(partition.due, due[number])
        positions.note_blocks(ledger, self.topic)
        self.ledger = ledger

    def _note_backlog(self, ledger: Ledger) -> Edit | None:
        """With nothing read, only the news of a backlog elsewhere or of a transaction is worth a commit."""
        known = ledger.loading, ledger.blocks
        self._note_ends(ledger)
        return None if (ledger.loading, ledger.blocks) == known else Edit()

    def _store_batch(self, member: Member, reached: dict[int, Position]) -> None:
        written: Written | None = None

        def decide(ledger: Ledger) -> Edit | None:
            nonlocal written
            self._note_ends(ledger)
            if not self.batch.follows(ledger):
                return None
            if ledger.suppression > self._suppression.revision:
                self._suppression, written = self._store.suppression(), None
            written = written or self.batch.write(self._store, ledger, self._suppression)
            for number, position in reached.items():
                partition = ledger.partitions[number]
                partition.offset, partition.epoch = position
                partition.latest = latest_of([*partition.latest, *written.latest.get(number, ())])
            ledger.counts.add(written.counts)
            ledger.advance_clock()
            return Edit(written.files)

        if self._table.commit(decide) is None or written is None:
            log.info("another consumer stored these offsets first", topic=self.stream)
            self.rewind(member)
            return
        member.report(self.topic.name, offsets := _offsets(reached))
        self._moved |= {
            number: member.spare_seconds for number, _ in offsets.items() - self.batch.starts.items()
        }
        self.batch = Batch(self.stream, self._reader, offsets)
        self._report(written)

    def _report(self, written: Written) -> None:
        for outcome in ("accepted", "late", "rejected"):
            _MESSAGES.labels(self.stream, outcome).inc(getattr(written.counts, outcome))
        unreadable = written.counts.rejected - written.counts.suppressed
        if unreadable and time.monotonic() - self._warned > _WARN_EVERY_SECONDS:
            self._warned = time.monotonic()
            log.warning(
                "set messages aside: `swaygraph rejected` says why", topic=self.stream, messages=unreadable
            )

    def _require_progress(self, reached: dict[int, int], now: float) -> None:
        for number, offset in reached.items():
            if offset >= self.topic.readable[number]:
                self._moved[number] = now
            elif now - self._moved[number] > self._stall_seconds:
                raise UnavailableError(
                    f"Partition {number} of {self.topic.name!r} has lag, but has stood at offset {offset} "
                    f"for {self._stall_seconds:.0f} s."
                )


def _offsets(reached: dict[int, Position]) -> dict[int, int]:
    return {number: position.offset for number, position in reached.items()}
