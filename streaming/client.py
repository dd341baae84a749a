"""What kafka-python lacks or gets wrong. All use of its private parts is here."""

import itertools
from collections.abc import Iterator, Mapping
from typing import Any

from kafka import KafkaAdminClient, KafkaConsumer, OffsetAndMetadata, TopicPartition, errors
from kafka.consumer.fetcher import Fetcher
from kafka.net.compat import KafkaNetClient
from kafka.protocol.consumer import OffsetForLeaderEpochRequest
from kafka.record.default_records import DefaultRecordBatch

from swaygraph.streaming.ledger import Position


def try_addresses_in_turn(network: KafkaNetClient, patience_ms: float) -> None:
    """The client would give all its time to one address, drawn at random, even if that one is silent."""
    manager, cluster = network._manager, network.cluster
    turns, connect = itertools.cycle(cluster.bootstrap_brokers()), manager.get_connection

    def connect_briefly(node: Any, timeout_ms: float | None = None, **how: Any) -> Any:
        if cluster.is_bootstrap(node):
            timeout_ms = min(timeout_ms or patience_ms, patience_ms)
        return connect(node, timeout_ms, **how)

    cluster.bootstrap_brokers = lambda: [next(turns)]
    manager.get_connection = connect_briefly


class _Batches:
    """Hands out a fetch's batches, and remembers the one that is being read."""

    def __init__(self, records: Any) -> None:
        self._records, self.current = records, None

    def next_batch(self) -> Any:
        self.current = self._records.next_batch()
        return self.current


def mend_fetcher(consumer: KafkaConsumer) -> None:
    class Records(Fetcher.PartitionRecords):  # type: ignore[misc]
        def __init__(self, offset: int, key: TopicPartition, *fetched: Any, **how: Any) -> None:
            super().__init__(offset, key, *fetched, **how)
            if known := position(consumer, key):
                self.leader_epoch = known.epoch  # or an empty fetch would turn off the check for truncation

        def _unpack_records(self, key: TopicPartition, records: Any, *deserializers: Any) -> Iterator[Any]:
            """The client checks each batch and starts it. The rest is spared its copy of every record."""
            batches = _Batches(records)
            for first in super()._unpack_records(key, batches, *deserializers):
                yield first
                if isinstance(batches.current, DefaultRecordBatch):  # older formats would start again
                    for record in batches.current:
                        self.next_fetch_offset = record.offset + 1
                        yield record

        def _contains_abort_marker(self, batch: Any) -> bool:
            try:
                return bool(super()._contains_abort_marker(batch))
            except StopIteration:
                return False  # compaction has emptied the marker's batch

    consumer._fetcher.PartitionRecords = Records


def seek(consumer: KafkaConsumer, key: TopicPartition, to: Position) -> None:
    """With the epoch, the broker refuses a fetch if its log no longer leads to this position."""
    consumer._subscription.seek(key, OffsetAndMetadata(to.offset, "", to.epoch))


def position(consumer: KafkaConsumer, key: TopicPartition) -> Position | None:
    state = consumer._subscription.assignment.get(key)
    found = state and state.position
    return Position(found.offset, found.leader_epoch) if found else None


def epoch_ends(
    admin: KafkaAdminClient, leader: int, topic: str, epochs: Mapping[int, int]
) -> dict[int, Position]:
    """For each partition, the last epoch up to the given one that its leader knows, and where that ends."""
    partition = OffsetForLeaderEpochRequest.OffsetForLeaderTopic.OffsetForLeaderPartition
    asked = [
        partition(partition=number, current_leader_epoch=-1, leader_epoch=epoch)
        for number, epoch in epochs.items()
    ]

    async def ask() -> Any:
        request = OffsetForLeaderEpochRequest(replica_id=-1, topics=[(topic, asked)])
        return await admin._manager.send(request, node_id=leader)

    ends = {}
    for answer in admin._manager.run(ask).topics[0].partitions:
        if answer.error_code:
            raise errors.for_code(answer.error_code)(f"{topic}, partition {answer.partition}")
        ends[answer.partition] = Position(answer.end_offset, answer.leader_epoch)
    return ends
