"""Compares the offsets in the store with what Kafka holds."""

import time

from swaygraph.core.errors import InputError
from swaygraph.streaming.broker import Cluster, Topic
from swaygraph.streaming.ledger import NO_EPOCH, Block, Ledger, Partition


def find_cuts(ledger: Ledger, topic: Topic, cluster: Cluster) -> dict[int, int]:
    """The partitions that have lost offsets which the store has read, each with where to read on."""
    if (ledger.topic, ledger.topic_id) != (topic.name, topic.id):
        return {}
    known = ledger.partitions
    cuts = {number: end for number in known if (end := topic.ends.get(number, 0)) < known[number].offset}
    # One that has grown again since is told by its leader's epochs.
    epochs = {
        number: known[number].epoch for number in topic.ends.keys() & known if known[number].epoch != NO_EPOCH
    }
    for number, last in cluster.epoch_ends(topic, epochs).items():
        offset = known[number].offset
        if last.epoch != epochs[number] or last.offset < offset:
            cuts[number] = min(cuts.get(number, offset), offset if last.epoch == NO_EPOCH else last.offset)
    return cuts


def find_gap(ledger: Ledger, topic: Topic, starts: dict[int, int], cuts: dict[int, int]) -> str | None:
    """Why reading on from the stored offsets would lose or confuse messages, if it would."""
    if ledger.topic not in (None, topic.name):
        return (
            f"The store was filled from the topic {ledger.topic!r}, but the setting now names {topic.name!r}"
        )
    if ledger.topic and ledger.topic_id != topic.id:
        return (
            f"The topic {topic.name!r} was re-created, or is on another cluster: its id was {ledger.topic_id}"
        )
    for number, partition in sorted(ledger.partitions.items()):
        place = f"Partition {number} of {topic.name!r}"
        if number in cuts:
            cut = f"to offset {cuts[number]}" if cuts[number] < partition.offset else "at an unknown offset"
            return f"{place} was truncated {cut}, and the store is at {partition.offset}"
        if partition.offset < starts.get(number, 0):
            lost = f"{partition.offset} to {starts[number] - 1}"
            return f"{place} has a gap: Kafka's retention deleted the offsets {lost} before they were read"
    return None


def gap_error(gap: str) -> InputError:
    return InputError(
        f"{gap}. To go on with what the topic holds now, run `swaygraph ingest --accept-gap` once."
    )


def adopt(ledger: Ledger, topic: Topic, starts: dict[int, int], cuts: dict[int, int]) -> None:
    """Bring each offset within its partition, or back to its cut. A new partition starts at its beginning."""
    if (ledger.topic, ledger.topic_id) != (topic.name, topic.id):
        times = sorted(time for partition in ledger.partitions.values() for time in partition.latest)
        ledger.topic, ledger.topic_id = topic.name, topic.id
        ledger.partitions = {0: Partition(starts[0], latest=times)}  # the stored events still set the clock
    for number, end in topic.ends.items():
        partition = ledger.partitions.setdefault(number, Partition(starts[number]))
        if number in cuts or partition.offset < starts[number]:
            partition.offset = max(cuts.get(number, 0), starts[number])
            partition.epoch = NO_EPOCH
        partition.end, partition.due = end, topic.readable[number]


def note_blocks(ledger: Ledger, topic: Topic) -> None:
    """Kafka tells a reader no transaction's age, so the ledger keeps when each was first seen."""
    for number, readable in topic.readable.items():
        partition = ledger.partitions[number]
        if readable == topic.ends[number]:
            partition.block = None
        elif partition.block is None or partition.block.offset != readable:
            partition.block = Block(readable, time.time())


def find_block(ledger: Ledger, topic: Topic, longest_seconds: float) -> str | None:
    """The first transaction that has been open for too long, and its remedy."""
    for number, (offset, since) in sorted(ledger.blocks.items()):
        still_open = topic.readable.get(number) == offset < topic.ends[number]
        if still_open and (seconds := time.time() - since) > longest_seconds:
            return (
                f"Partition {number} of {topic.name!r} has been blocked at offset {offset} for "
                f"{seconds:.0f} s by an open transaction, which holds the clock back. Make its producer end "
                "it, or abort it with kafka-transactions.sh. If yours take this long, raise "
                "kafka_transaction_seconds."
            )
    return None


def lag(ledger: Ledger, topic: Topic, starts: dict[int, int]) -> int:
    known = ledger.partitions if ledger.topic_id == topic.id else {}
    offsets = starts | {number: partition.offset for number, partition in known.items()}
    return sum(max(end - offsets[number], 0) for number, end in topic.ends.items())
