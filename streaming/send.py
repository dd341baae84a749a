"""Publishes events to the topics."""

import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from itertools import repeat
from typing import Any

import polars as pl
import structlog
from kafka import KafkaProducer
from kafka.partitioner.default import murmur2

from swaygraph.core.errors import UnavailableError
from swaygraph.streaming.broker import Topic, connected, open_cluster
from swaygraph.streaming.garbage import collector_paused
from swaygraph.streaming.options import KafkaOptions, SendOptions

_CHUNK = 50_000  # messages that wait for Kafka's answer at once
_PROGRESS_EVERY = 5 * _CHUNK
_KEYS = {"logins": "user", "traces": "cascade"}

Outgoing = tuple[bytes, bytes | None, int, list[tuple[str, bytes]] | None]
"""A value, its key, its partition and its headers."""

log = structlog.get_logger()


def send(
    options: SendOptions, logins: pl.DataFrame | None = None, traces: pl.DataFrame | None = None
) -> None:
    """Send one message a row, oldest first, and return when Kafka has them all.

    Log-ins are keyed by user and traces by cascade.
    """
    given = {stream: rows for stream, rows in (("logins", logins), ("traces", traces)) if rows is not None}
    with open_cluster(options.kafka) as cluster:
        topics = {stream: cluster.lossless_topic(stream) for stream in given}
    for stream, rows in given.items():
        ordered, sent = rows.sort("step" if _has_steps(rows) else "time", maintain_order=True), 0
        try:
            for sent in _send_in_chunks(options, stream, topics[stream], ordered):
                if sent % _PROGRESS_EVERY == 0:
                    log.info("sending", topic=topics[stream].name, sent=sent, of=rows.height)
        except UnavailableError as error:
            raise UnavailableError(
                f"{error} It has the oldest {sent:,} of {rows.height:,} {stream}, and perhaps some more. "
                "Log-ins that are sent twice count twice."
            ) from error


def before(rows: pl.DataFrame, until: datetime) -> pl.DataFrame:
    return rows if _has_steps(rows) else rows.filter(pl.col("time") < until.astimezone(UTC))


@contextmanager
def open_producer(options: KafkaOptions) -> Iterator[KafkaProducer]:
    """It is idempotent, so a retry doubles nothing."""
    with connected(
        KafkaProducer,
        options,
        enable_idempotence=True,
        allow_auto_create_topics=False,
        compression_type="lz4",
        batch_size=2**18,
        linger_ms=200,
        delivery_timeout_ms=int(options.kafka_timeout_seconds * 1000) + 120_000,
        metrics_enabled=False,
    ) as producer:
        yield producer


def deliver(producer: KafkaProducer, options: KafkaOptions, topic: str, messages: Iterable[Outgoing]) -> None:
    """Raises if Kafka refuses any."""
    own_keys = options.accept_compaction  # which spares only a message with a key of its own
    with collector_paused():
        answers = [
            producer.send(topic, value, uuid.uuid4().hex.encode() if own_keys else key, headers, partition)
            for value, key, partition, headers in messages
        ]
        producer.flush()
    for answer in answers:
        if answer.failed():
            raise answer.exception


def _send_in_chunks(options: SendOptions, stream: str, topic: Topic, rows: pl.DataFrame) -> Iterator[int]:
    """Yields how many messages Kafka has so far."""
    with open_producer(options.kafka) as producer:
        for start in range(0, rows.height, _CHUNK):
            chunk = rows.slice(start, _CHUNK)
            keys = chunk[_KEYS[stream]].cast(pl.String).cast(pl.Binary)
            values = _as_json(chunk, options.fields.paths(stream))
            partitions = _partitions(keys, len(topic.ends))
            messages = zip(values, keys, partitions, repeat(None, chunk.height), strict=True)
            deliver(producer, options.kafka, topic.name, messages)
            yield start + chunk.height


def _has_steps(rows: pl.DataFrame) -> bool:
    return "step" in rows.columns and rows["step"].count() > 0


def _partitions(keys: pl.Series, partitions: int) -> pl.Series:
    """Where Kafka's own producers would put each key. Hashing is slow, so each is hashed once."""
    distinct = keys.unique()
    return keys.replace_strict(distinct, [(murmur2(key) & 0x7FFFFFFF) % partitions for key in distinct])


def _as_json(rows: pl.DataFrame, paths: dict[str, str]) -> pl.Series:
    fields = {name: pl.col(name) for name in paths if name in rows.columns}
    if _has_steps(rows):
        fields.pop("time", None)
    else:
        fields.pop("step", None)
        fields["time"] = pl.col("time").dt.convert_time_zone("UTC").dt.to_string("%Y-%m-%dT%H:%M:%S%.fZ")
    if "count" in fields and (rows["count"] == 1).all():
        del fields["count"]
    tree: dict[str, Any] = {}
    for name, column in fields.items():
        *outer, key = paths[name].split(".")
        branch = tree
        for step in outer:
            branch = branch.setdefault(step, {})
        branch[key] = column
    return rows.select(_as_struct(tree).struct.json_encode().cast(pl.Binary)).to_series()


def _as_struct(tree: dict[str, Any]) -> pl.Expr:
    return pl.struct(
        (_as_struct(part) if isinstance(part, dict) else part).alias(key) for key, part in tree.items()
    )
