"""One member of the consumer group. It reads its partitions only from where it is told to."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from kafka import ConsumerRebalanceListener, KafkaConsumer, OffsetAndMetadata, TopicPartition, errors

from swaygraph.core.errors import UnavailableError
from swaygraph.streaming import client
from swaygraph.streaming.broker import Topic, connected
from swaygraph.streaming.events import Message
from swaygraph.streaming.ledger import Position
from swaygraph.streaming.options import KafkaOptions

_POLL_MS = 100
_POLL_RECORDS = 10_000
_REBALANCE_POLL_MS = 250
_SESSIONS_TO_REBALANCE = 4
_SAMPLED_OFFSETS = 20
_SAMPLE_MS = 2000
_READING = {
    "enable_auto_commit": False,
    "auto_offset_reset": "none",
    "isolation_level": "read_committed",
    "allow_auto_create_topics": False,
    "metrics_enabled": False,
}


class Member(ConsumerRebalanceListener):  # type: ignore[misc]
    """The listener's methods run on the client's thread, during `poll`, so they only pause and take notes."""

    def __init__(self, consumer: KafkaConsumer, options: KafkaOptions) -> None:
        self._consumer = consumer
        self._patience_seconds = _SESSIONS_TO_REBALANCE * options.kafka_session_seconds
        self._rebalancing_since: float | None = time.monotonic()
        self._assigned = False
        self._polled_at, self._was_full = time.monotonic(), False
        self.spare_seconds = 0.0
        """Time in which polls had room for more. The client drains a backlog one partition after another."""
        consumer.subscribe(list(options.topics.values()), listener=self)
        consumer.topics()  # a join without the topics' metadata is followed at once by another

    def on_partitions_revoked(self, revoked: Any) -> None:
        self._rebalancing_since = self._rebalancing_since or time.monotonic()

    def on_partitions_assigned(self, assigned: Any) -> None:
        for partition in assigned:
            self._consumer.pause(partition)
            self._consumer.seek(partition, 0)  # or the client would look for the group's own offsets
        self._rebalancing_since = None
        self._assigned = True

    @property
    def rebalancing(self) -> bool:
        """The client forgets a join that ends between two polls, so do nothing else meanwhile."""
        return self._rebalancing_since is not None

    def take_assignment(self) -> bool:
        """Whether partitions were assigned since the last call. They stay paused until `read_from`."""
        assigned, self._assigned = self._assigned, False
        return assigned

    def poll(self) -> Mapping[TopicPartition, list[Message]]:
        if self._rebalancing_since and time.monotonic() - self._rebalancing_since > self._patience_seconds:
            raise UnavailableError(
                f"The consumer group has been rebalancing for {self._patience_seconds:.0f} s."
            )
        try:
            polled: Mapping[TopicPartition, list[Message]] = self._consumer.poll(
                _REBALANCE_POLL_MS if self.rebalancing else _POLL_MS
            )
        except (errors.OffsetOutOfRangeError, errors.LogTruncationError) as error:
            # Starting afresh names the gap, unless only messages that are not yet stored were lost.
            raise UnavailableError(f"Kafka no longer has the offset that was next: {error}.") from error
        now, full = time.monotonic(), sum(map(len, polled.values())) == _POLL_RECORDS
        if not (full or self._was_full):
            self.spare_seconds += now - self._polled_at
        self._polled_at, self._was_full = now, full
        return polled

    def partitions(self, topic: str) -> list[int]:
        return sorted(key.partition for key in self._consumer.assignment() if key.topic == topic)

    def read_from(self, topic: str, positions: Mapping[int, Position]) -> None:
        for partition, position in positions.items():
            client.seek(self._consumer, TopicPartition(topic, partition), position)
            self._consumer.resume(TopicPartition(topic, partition))

    def position(self, topic: str, partition: int) -> Position:
        """Past the last message that was polled, and past any gaps and transaction markers after it."""
        if (position := client.position(self._consumer, TopicPartition(topic, partition))) is None:
            raise UnavailableError(f"The consumer lost its place in {topic}, partition {partition}.")
        return position

    def report(self, topic: str, offsets: Mapping[int, int]) -> None:
        """For the usual lag tools. Nothing of ours reads these offsets."""
        reported = {
            TopicPartition(topic, partition): OffsetAndMetadata(offset)
            for partition, offset in offsets.items()
        }
        self._consumer.commit_async(reported)


@contextmanager
def joined(options: KafkaOptions, group: str) -> Iterator[Member]:
    session_ms = int(options.kafka_session_seconds * 1000)
    with _reading(
        options,
        group_id=group,
        session_timeout_ms=session_ms,
        heartbeat_interval_ms=session_ms // 10,
        fetch_max_wait_ms=_POLL_MS,
        fetch_min_bytes=2**16,  # a fetch costs as much as a hundred messages
        max_poll_records=_POLL_RECORDS,
    ) as consumer:
        yield Member(consumer, options)


@contextmanager
def _reading(options: KafkaOptions, **settings: Any) -> Iterator[KafkaConsumer]:
    with connected(KafkaConsumer, options, **_READING | settings) as consumer:
        client.mend_fetcher(consumer)
        yield consumer


def sample(options: KafkaOptions, topic: Topic, starts: Mapping[int, int]) -> list[Message]:
    """Some of a topic's last messages, read outside any group."""
    recent = {number: max(starts[number], end - _SAMPLED_OFFSETS) for number, end in topic.readable.items()}
    with _reading(options) as consumer:
        _assign(consumer, topic, recent)
        return [message for messages in consumer.poll(_SAMPLE_MS).values() for message in messages]


def headers_since(options: KafkaOptions, topic: Topic, starts: Mapping[int, int], name: str) -> list[bytes]:
    """The values of one header, from these offsets to the topic's ends, even behind an open transaction."""
    found, heard = [], time.monotonic()
    with _reading(options, isolation_level="read_uncommitted", max_poll_records=_POLL_RECORDS) as consumer:
        unread = {number: start for number, start in starts.items() if start < topic.ends[number]}
        keys = _assign(consumer, topic, unread)
        while any(consumer.position(key) < topic.ends[key.partition] for key in keys):
            if time.monotonic() - heard > options.kafka_timeout_seconds:
                raise UnavailableError(f"Kafka has stopped giving the messages of {topic.name!r}. Try again.")
            for messages in consumer.poll(_POLL_MS).values():
                found += [
                    value for message in messages for header, value in message.headers if header == name
                ]
                heard = time.monotonic()
    return found


def _assign(consumer: KafkaConsumer, topic: Topic, starts: Mapping[int, int]) -> list[TopicPartition]:
    keys = [TopicPartition(topic.name, number) for number in starts]
    consumer.assign(keys)
    for key in keys:
        consumer.seek(key, starts[key.partition])
    return keys
