"""What `status` and `doctor` say about the topics and the store."""

from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any

import polars as pl

from swaygraph.core.errors import Check, InputError, SwaygraphError
from swaygraph.streaming import positions
from swaygraph.streaming.broker import Cluster, open_cluster
from swaygraph.streaming.events import EventReader, Rejection
from swaygraph.streaming.ledger import Ledger
from swaygraph.streaming.location import Location
from swaygraph.streaming.membership import sample
from swaygraph.streaming.options import IngestOptions
from swaygraph.streaming.schemas import EVENT, STREAMS
from swaygraph.streaming.store import Store


def topic_status(options: IngestOptions) -> dict[str, dict[str, Any]]:
    """For each stream, its numbers of messages, its clock and its lag, which is None if Kafka cannot tell."""
    store = Store.existing(options.store, options.window)
    ledgers = _ledgers(store)
    status: dict[str, dict[str, Any]] = {}
    for stream, ledger in ledgers.items():
        clock = options.window.until or ledger.clock
        status[stream] = ledger.counts.named() | {
            "inWindow": _in_window(store, stream, clock) if store else 0,
            "lag": None,
            "loading": ledger.loading,
            "clock": clock and clock.astimezone(UTC).isoformat().replace("+00:00", "Z"),
        }
    with suppress(SwaygraphError), open_cluster(options.kafka) as cluster:
        for stream in options.kafka.topics:
            with suppress(InputError):
                topic = cluster.topic(stream)
                status[stream]["lag"] = positions.lag(ledgers[stream], topic, cluster.starts(topic))
    return status


def checks(options: IngestOptions) -> list[Check]:
    kafka, found, ledgers = options.kafka, [], _ledgers(None)
    try:
        if Store.existing(options.store):
            ledgers = _ledgers(Store(options.store, options.window))  # as ingest would open it
        found.append(Check("store", True, Location(options.store.store).probe()))
    except SwaygraphError as error:
        found.append(Check("store", False, str(error)))
    try:
        with open_cluster(kafka) as cluster:
            found.append(
                Check("Kafka", True, f"{kafka.kafka_bootstrap_servers} answers by {kafka.protocol}.")
            )
            for stream in kafka.topics:
                found.append(_check_topic(cluster, stream, ledgers[stream], options))
    except SwaygraphError as error:
        found.append(Check("Kafka", False, str(error)))
    return found


def recent_users(options: IngestOptions) -> pl.Series:
    """The users in some of the topics' last messages."""
    with open_cluster(options.kafka) as cluster:
        samples = [_read_sample(cluster, stream, options) for stream in options.kafka.topics]
    return pl.concat([events["user"] for events, _ in samples]).unique().sort()


def _ledgers(store: Store | None) -> dict[str, Ledger]:
    return {stream: store.tables[stream].refresh() if store else Ledger() for stream in STREAMS}


def _in_window(store: Store, stream: str, clock: datetime | None) -> int:
    """Messages, as of the table's last refresh. Those ahead of the clock are held too, and so they count."""
    table, until = store.tables[stream], store.window.until
    events = table.scan(EVENT, table.files(EVENT))
    if stream == "logins":
        if clock:
            events = events.filter(pl.col("day") >= store.first_day(stream, clock))
        if until:
            events = events.filter(pl.col("day") <= store.day(until - timedelta.resolution))
        return int(table.collect(events.select(pl.sum("messages"))).item())
    if until:
        events = events.filter(pl.col("step").is_not_null() | (pl.col("time") < until.astimezone(UTC)))
    cascades = events.group_by("cascade").agg(pl.max("time"), pl.len().cast(pl.Int64))
    if clock:
        cascades = cascades.filter(pl.col("time") >= clock.astimezone(UTC) - store.span(stream))
    return int(table.collect(cascades.select(pl.sum("len"))).item())


def _check_topic(cluster: Cluster, stream: str, ledger: Ledger, options: IngestOptions) -> Check:
    name = f"topic {options.kafka.topics[stream]}"
    try:
        topic = cluster.lossless_topic(stream)
    except InputError as error:
        return Check(name, False, str(error))
    starts = cluster.starts(topic)
    if gap := positions.find_gap(ledger, topic, starts, positions.find_cuts(ledger, topic, cluster)):
        return Check(name, False, str(positions.gap_error(gap)))
    if block := positions.find_block(ledger, topic, options.kafka.kafka_transaction_seconds):
        return Check(name, False, block)
    if starts == topic.ends:
        return Check(name, True, f"The topic is empty. Produce {stream} to it, or try `swaygraph send`.")
    events, rejections = _read_sample(cluster, stream, options)
    detail = f"{len(topic.ends)} partitions, lag {positions.lag(ledger, topic, starts):,}."
    if waiting := sum(topic.ends.values()) - sum(topic.readable.values()):
        detail += f" Of that, {waiting:,} is behind open transactions."
    if rejections:
        detail += f" {len(rejections)} of {len(events) + len(rejections)} recent messages are no events."
        detail += (
            f" One reason: {rejections[-1].reason.rstrip('.')}. Mend the producer, or set the field paths."
        )
    return Check(name, len(events) > 0 or not rejections, detail)


def _read_sample(
    cluster: Cluster, stream: str, options: IngestOptions
) -> tuple[pl.DataFrame, list[Rejection]]:
    topic, reader = cluster.topic(stream), EventReader(stream, options.fields, options.window.time_zone)
    starts = cluster.starts(topic)
    messages = [] if starts == topic.readable else sample(options.kafka, topic, starts)
    return reader.read(messages, datetime.now(UTC))
