"""What `status` and `doctor` say about the topics and the store."""

from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any

import polars as pl

from swaygraph.core.errors import Check, InputError, SwaygraphError
from swaygraph.streaming import positions
from swaygraph.streaming.broker import Cluster, open_cluster
from swaygraph.streaming.events import EventReader
from swaygraph.streaming.ledger import Ledger
from swaygraph.streaming.location import Location
from swaygraph.streaming.membership import sample
from swaygraph.streaming.options import IngestOptions
from swaygraph.streaming.schemas import EVENT, STREAMS
from swaygraph.streaming.store import Store


def topic_status(options: IngestOptions) -> dict[str, dict[str, Any]]:
    """For each stream, its numbers of messages, its clock and its lag, which is None if Kafka cannot tell."""
    store = Store(options.store, options.window) if Store.exists(options.store) else None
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
    found, ledgers = [], _ledgers(None)
    try:
        store = Store(options.store, options.window) if Store.exists(options.store) else None
        ledgers = _ledgers(store)
        found.append(Check("store", True, Location(options.store.store).probe()))
    except SwaygraphError as error:
        found.append(Check("store", False, str(error)))
    try:
        with open_cluster(options.kafka) as cluster:
            found.append(
                Check(
                    "Kafka",
                    True,
                    f"{options.kafka.kafka_bootstrap_servers} answers by {options.kafka.protocol}.",
                )
            )
            for stream in options.kafka.topics:
                found.append(_check_topic(cluster, stream, ledgers[stream], options))
    except SwaygraphError as error:
        found.append(Check("Kafka", False, str(error)))
    return found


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
        topic = cluster.topic(stream)
    except InputError as error:
        return Check(name, False, str(error))
    starts = cluster.starts(topic)
    if gap := positions.find_gap(ledger, topic, starts):
        return Check(name, False, str(positions.gap_error(gap)))
    if starts == topic.ends:
        return Check(name, True, f"The topic is empty. Produce {stream} to it, or try `swaygraph send`.")
    reader = EventReader(stream, options.fields, options.window.time_zone)
    rows, rejections = reader.read(sample(options.kafka, topic, starts), datetime.now(UTC))
    detail = f"{len(topic.ends)} partitions, lag {positions.lag(ledger, topic, starts):,}."
    if rejections:
        detail += f" {len(rejections)} of its last {len(rows) + len(rejections)} messages are no events."
        detail += (
            f" The latest: {rejections[-1].reason.rstrip('.')}. Mend the producer, or the settings *_field."
        )
    return Check(name, bool(rows) or not rejections, detail)
