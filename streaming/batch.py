"""The messages that one consumer has read from one topic, and the commit that stores them exactly once."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

import polars as pl

from swaygraph.streaming.clock import CONFIRMING_EVENTS, latest
from swaygraph.streaming.erasure import Suppression
from swaygraph.streaming.events import EventReader, Message, Rejection
from swaygraph.streaming.journal import File
from swaygraph.streaming.ledger import Counts, Ledger
from swaygraph.streaming.schemas import EVENT, REJECTED, STREAMS, daily, day_of
from swaygraph.streaming.store import Store


@dataclass
class Written:
    """A batch as files, which no commit names yet."""

    files: list[File] = field(default_factory=list)
    counts: Counts = field(default_factory=Counts)
    latest: dict[int, list[datetime]] = field(default_factory=dict)


class Batch:
    def __init__(self, stream: str, reader: EventReader, starts: Mapping[int, int]) -> None:
        self.starts = dict(starts)
        self.size = 0
        self._stream, self._reader = stream, reader
        self._events: dict[int, list[pl.DataFrame]] = defaultdict(list)
        self._rejections: list[tuple[Any, ...]] = []

    def add(self, partition: int, messages: list[Message]) -> None:
        now = datetime.now(UTC)
        events, rejections = self._reader.read(messages, now)
        self.size += len(messages)
        self._events[partition].append(events)
        self._rejections += [(partition, now, *rejection) for rejection in rejections]

    def follows(self, ledger: Ledger) -> bool:
        """Whether the store still stands where this batch began. If not, another consumer has been here."""
        return all(ledger.partitions[number].offset == start for number, start in self.starts.items())

    def write(self, store: Store, ledger: Ledger, suppression: Suppression) -> Written:
        table, written, kept = store.tables[self._stream], Written(), []
        for number, parts in self._events.items():
            read = pl.concat(parts)
            events = read.filter(~suppression.covers(read["user"]))
            late = self._count_late(store, events, ledger, number)
            written.counts.add(Counts(events.height - late, late, suppressed=read.height - events.height))
            written.latest[number] = latest(events["time"])
            kept.append(events)
        if kept:
            written.files += table.write(EVENT, self._as_stored(pl.concat(kept), store.window.time_zone))
        written.counts.rejected = written.counts.suppressed + len(self._rejections)
        if self._rejections:
            rejected = suppression.without_mentions(self._rejected())
            written.files += table.write(REJECTED, rejected)
            written.counts.suppressed += len(self._rejections) - rejected.height
        return written

    def _rejected(self) -> pl.DataFrame:
        types = STREAMS[self._stream][REJECTED]
        schema = {name: types[name] for name in ("partition", "rejected_at", *Rejection._fields)}
        return pl.DataFrame(self._rejections, schema, orient="row")

    def _as_stored(self, events: pl.DataFrame, time_zone: str) -> pl.DataFrame:
        if self._stream == "traces":
            return events
        return daily(events.with_columns(day=day_of(pl.col("time"), time_zone), messages=pl.lit(1, pl.Int64)))

    def _count_late(self, store: Store, events: pl.DataFrame, ledger: Ledger, number: int) -> int:
        """Late is older than the window by the topic's clock, or by earlier messages of the same partition.

        How fast the other partitions are read thus makes nothing late.
        """
        before = ledger.partitions[number].latest[-CONFIRMING_EVENTS:]
        times = pl.concat([pl.Series("time", before, events["time"].dtype), events["time"]])
        time, zone = pl.col("time"), store.window.time_zone
        clock = time.to_physical().rolling_min(CONFIRMING_EVENTS).cum_max().cast(times.dtype)
        if ledger.clock and ledger.counts.accepted >= CONFIRMING_EVENTS:
            clock = pl.max_horizontal(clock, pl.lit(ledger.clock, times.dtype))
        if store.window.until:
            clock = clock.clip(upper_bound=store.window.until.astimezone(UTC))
        if self._stream == "logins":
            time, clock = day_of(time, zone), day_of(clock, zone)
        late = times.to_frame().select((time < clock - store.span(self._stream)).slice(len(before)).sum())
        return int(late.item())
