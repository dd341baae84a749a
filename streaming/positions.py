"""Compares the offsets in the store with what Kafka holds."""

from swaygraph.core.errors import InputError
from swaygraph.streaming.broker import Topic
from swaygraph.streaming.ledger import Ledger, Partition


def find_gap(ledger: Ledger, topic: Topic, starts: dict[int, int]) -> str | None:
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
        place, end = f"Partition {number} of {topic.name!r}", topic.ends.get(number, 0)
        if partition.offset > end:
            return f"{place} was truncated: it ends at offset {end}, and the store is at {partition.offset}"
        if partition.offset < starts.get(number, 0):
            lost = f"{partition.offset} to {starts[number] - 1}"
            return f"{place} has a gap: Kafka's retention deleted the offsets {lost} before they were read"
    return None


def gap_error(gap: str) -> InputError:
    return InputError(
        f"{gap}. To go on with what the topic holds now, run `swaygraph ingest --accept-gap` once."
    )


def adopt(ledger: Ledger, topic: Topic, starts: dict[int, int]) -> None:
    """Bring each offset within its partition. A new partition starts at its beginning."""
    if (ledger.topic, ledger.topic_id) != (topic.name, topic.id):
        times = sorted(time for partition in ledger.partitions.values() for time in partition.latest)
        ledger.topic, ledger.topic_id = topic.name, topic.id
        ledger.partitions = {0: Partition(starts[0], latest=times)}  # the stored events still set the clock
    for number, end in topic.ends.items():
        partition = ledger.partitions.setdefault(number, Partition(starts[number]))
        partition.offset = min(max(partition.offset, starts[number]), end)
        partition.end = partition.due = end


def lag(ledger: Ledger, topic: Topic, starts: dict[int, int]) -> int:
    known = ledger.partitions if ledger.topic_id == topic.id else {}
    offsets = starts | {number: partition.offset for number, partition in known.items()}
    return sum(max(end - offsets[number], 0) for number, end in topic.ends.items())
