"""The messages that were set aside."""

import polars as pl

from swaygraph.streaming import upkeep
from swaygraph.streaming.broker import open_cluster
from swaygraph.streaming.options import IngestOptions
from swaygraph.streaming.schemas import REJECTED
from swaygraph.streaming.send import deliver, open_producer
from swaygraph.streaming.store import Store

_IDENTITY = ["partition", "offset", "rejected_at"]


def list_rejected(store: Store) -> pl.DataFrame:
    """Oldest first. `message` is null where the value was too large, or not text."""
    listed = []
    for stream, table in store.tables.items():
        table.refresh()
        rows = upkeep.latest_rejected(table, table.files(REJECTED))
        listed.append(rows.select(pl.lit(stream).alias("topic"), pl.all()))
    return pl.concat(listed).sort("rejected_at", maintain_order=True)


def resend_rejected(options: IngestOptions, store: Store, rejected: pl.DataFrame) -> int:
    """Send these rejected messages to their topics again, and then take them off the list."""
    sendable = rejected.drop_nulls("message")
    for (stream,), rows in sendable.partition_by("topic", as_dict=True).items():
        with open_cluster(options.kafka) as cluster:
            topic = cluster.lossless_topic(stream)
        with open_producer(options.kafka) as producer:
            values = rows.select(
                pl.col("message").cast(pl.Binary), None, pl.col("partition") % len(topic.ends)
            )
            deliver(producer, options.kafka, topic.name, values.iter_rows())
        sent = rows.select(pl.struct(_IDENTITY)).to_series()
        upkeep.delete(store.tables[stream], REJECTED, pl.struct(_IDENTITY).is_in(sent.implode()))
    return sendable.height
