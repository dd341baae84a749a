"""The messages that were set aside."""

import polars as pl

from swaygraph.streaming import upkeep
from swaygraph.streaming.broker import Topic, open_cluster
from swaygraph.streaming.ledger import Ledger
from swaygraph.streaming.membership import headers_since
from swaygraph.streaming.options import IngestOptions, KafkaOptions
from swaygraph.streaming.schemas import REJECTED
from swaygraph.streaming.send import Outgoing, deliver, open_producer
from swaygraph.streaming.store import Store
from swaygraph.streaming.table import Edit, Table
from swaygraph.streaming.turns import turn_to_resend

_HEADER = "swaygraph.resent"
_IDENTITY = pl.format("{}:{}:{}", "partition", "offset", pl.col("rejected_at").dt.epoch()).cast(pl.Binary)


def list_rejected(store: Store) -> pl.DataFrame:
    """Oldest first. `message` is null where the value was too large, or not text."""
    listed = []
    for stream, table in store.tables.items():
        table.refresh()
        rows = upkeep.latest_rejected(table, table.files(REJECTED))
        listed.append(rows.select(pl.lit(stream).alias("topic"), pl.all()))
    return pl.concat(listed).sort("rejected_at", maintain_order=True)


def resend_rejected(options: IngestOptions, store: Store, rejected: pl.DataFrame) -> int:
    """Send these rejected messages to their topics again, once, and take them off the list."""
    sent = 0
    for (stream,), rows in rejected.drop_nulls("message").partition_by("topic", as_dict=True).items():
        with turn_to_resend(store.tables[stream]):
            sent += _resend(options.kafka, store.tables[stream], rows)
    return sent


def _resend(options: KafkaOptions, table: Table, chosen: pl.DataFrame) -> int:
    starts = table.refresh().resend_starts
    listed = table.collect(table.scan(REJECTED, table.files(REJECTED)).select(_IDENTITY)).to_series()
    rows = chosen.filter(_among(listed))  # another run may have had its turn since they were chosen
    with open_cluster(options) as cluster:
        topic = cluster.lossless_topic(table.name)
        kept_from = cluster.starts(topic)
    # A run that was cut off has left its starts, and has sent some messages that are still listed.
    arrived = _resent_since(options, topic, starts, kept_from)
    if len(arrived):
        upkeep.delete(table, REJECTED, _among(arrived))
    _note_starts(table, topic.ends)
    _send(options, topic, rows.remove(_among(arrived)))
    upkeep.delete(table, REJECTED, _among(rows.select(_IDENTITY).to_series()))
    _note_starts(table, {})
    return rows.height


def _resent_since(
    options: KafkaOptions, topic: Topic, starts: dict[int, int], kept_from: dict[int, int]
) -> pl.Series:
    kept = {number: max(starts[number], kept_from[number]) for number in starts.keys() & kept_from}
    return pl.Series(headers_since(options, topic, kept, _HEADER) if kept else [], dtype=pl.Binary)


def _among(identities: pl.Series) -> pl.Expr:
    return _IDENTITY.is_in(identities.implode())


def _note_starts(table: Table, starts: dict[int, int]) -> None:
    def note(ledger: Ledger) -> Edit:
        ledger.resend_starts = starts
        return Edit()

    table.commit(note)


def _send(options: KafkaOptions, topic: Topic, rows: pl.DataFrame) -> None:
    parts = rows.select(pl.col("message").cast(pl.Binary), "partition", identity=_IDENTITY)
    messages: list[Outgoing] = [
        (value, None, partition % len(topic.ends), [(_HEADER, identity)])
        for value, partition, identity in parts.iter_rows()
    ]
    with open_producer(options) as producer:
        deliver(producer, options, topic.name, messages)
