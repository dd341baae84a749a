"""The store: events with their offsets, rejected messages and the suppression list, as Delta tables."""

import time
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta
from typing import NamedTuple, Self
from zoneinfo import ZoneInfo

import msgspec
import polars as pl

from swaygraph.core.errors import InputError, UnavailableError
from swaygraph.streaming import erasure, upkeep
from swaygraph.streaming.ledger import Ledger
from swaygraph.streaming.location import Location
from swaygraph.streaming.options import StoreOptions
from swaygraph.streaming.schemas import EVENT, STREAMS, SUPPRESSED, day_of
from swaygraph.streaming.table import GRACE, Edit, Table
from swaygraph.streaming.window_options import SERVICE_TRACE_DAYS, WindowOptions

TIDY_EVERY = timedelta(minutes=5)
_DELETION_DELAY = timedelta(days=7)


class Snapshot(msgspec.Struct, frozen=True):
    """One version of each stream's table. Its clocks are those of the events, whatever `until` says."""

    tables: dict[str, str]
    versions: dict[str, int]
    clocks: dict[str, datetime | None]
    loading: dict[str, bool]
    erasures: int


class Changes(NamedTuple):
    logins: pl.DataFrame
    traces: pl.DataFrame


class Store:
    """For one thread. Any number of these, in any processes, may share a location."""

    def __init__(self, options: StoreOptions, window: WindowOptions) -> None:
        self.window = window
        self._location = Location(options.store)
        self.id = self._location.open_manifest(window.time_zone).id
        self.tables = {stream: self.table(stream, kinds) for stream, kinds in STREAMS.items()}
        self._suppressed = self.table("suppressed", SUPPRESSED)

    @classmethod
    def existing(cls, options: StoreOptions, window: WindowOptions | None = None) -> Self | None:
        """The store in its own time zone, or None if there is none yet."""
        manifest = Location(options.store).read_manifest()
        if manifest is None:
            return None
        return cls(options, replace(window or WindowOptions(), time_zone=manifest.time_zone))

    def reached(self) -> AbstractContextManager[None]:
        """Turns a failure of the storage into an UnavailableError. Lazy frames are collected inside it."""
        return self._location.reached()

    def table(self, name: str, kinds: Mapping[str, pl.Schema]) -> Table:
        return Table(self._location, name, kinds)

    def snapshot(self) -> Snapshot:
        ledgers = {stream: table.refresh() for stream, table in self.tables.items()}
        return Snapshot(
            tables={stream: table.id for stream, table in self.tables.items()},
            versions={stream: table.version for stream, table in self.tables.items()},
            clocks={stream: ledger.clock for stream, ledger in ledgers.items()},
            loading={stream: ledger.loading for stream, ledger in ledgers.items()},
            erasures=min(ledger.swept for ledger in ledgers.values()),
        )

    def logins(self, snapshot: Snapshot, first_day: date) -> pl.LazyFrame:
        """Columns user, day and count. A user and day may have several rows.

        A snapshot can be opened for `LOG_RETENTION`, and the frame can then be collected for `GRACE`.
        """
        self._require_kept("logins", first_day, "window_days")
        return self.events("logins", snapshot).filter(pl.col("day") >= first_day).drop("messages")

    def traces(self, snapshot: Snapshot) -> pl.LazyFrame:
        """Columns cascade, user, time and step. Expired cascades that are not yet deleted are among them."""
        if clock := self.window.until or snapshot.clocks["traces"]:
            self._require_kept("traces", self.first_day("traces", clock), "trace_days")
        return self.events("traces", snapshot)

    def events(self, stream: str, snapshot: Snapshot) -> pl.LazyFrame:
        table = self.tables[stream]
        return table.scan(EVENT, table.files(EVENT, snapshot.versions[stream]))

    def changes(self, since: Snapshot, until: Snapshot) -> Changes | None:
        """The events added between two snapshots. None means that everything must be read again."""
        if (since.tables, since.erasures) != (until.tables, until.erasures):
            return None
        added = {}
        for stream, table in self.tables.items():
            if table.version < until.versions[stream]:
                table.refresh()
            files = table.appended(EVENT, since.versions[stream], until.versions[stream])
            if files is None:
                return None
            try:
                added[stream] = table.collect(table.scan(EVENT, files))
            except UnavailableError:
                return None  # vacuumed
        return Changes(added["logins"].drop("messages"), added["traces"])

    def span(self, stream: str) -> timedelta:
        """How far the window reaches back from the clock."""
        days = self.window.window_days if stream == "logins" else self.window.trace_days
        return timedelta(days=days or SERVICE_TRACE_DAYS)

    def day(self, moment: datetime) -> date:
        return moment.astimezone(ZoneInfo(self.window.time_zone)).date()

    def first_day(self, stream: str, clock: datetime) -> date:
        return self.day(clock) - self.span(stream)

    def maintain(self, snapshot: Snapshot) -> None:
        """Delete what expired over a week before the clock, and tidy."""
        self._compact_and_sweep()
        for stream, clock in snapshot.clocks.items():
            if clock and not snapshot.loading[stream]:
                clock = min(clock, self.window.until or clock)
                self._expire(stream, self.first_day(stream, clock) - _DELETION_DELAY)
        self._vacuum()

    def tidy(self) -> None:
        """All upkeep that needs no window."""
        self._compact_and_sweep()
        self._vacuum()

    def is_fed(self) -> bool:
        """Whether ingest has ever run on it."""
        return any(ledger.topic or ledger.clock for ledger in map(Table.refresh, self.tables.values()))

    def count_events(self, users: pl.Series) -> Counter[str]:
        """The messages that are held of each of these users."""
        counts: Counter[str] = Counter()
        for stream, table in self.tables.items():
            table.refresh()
            theirs = table.scan(EVENT, table.files(EVENT)).filter(pl.col("user").is_in(users.implode()))
            messages = pl.sum("messages") if stream == "logins" else pl.len()
            counts.update(dict(table.collect(theirs.group_by("user").agg(messages)).iter_rows()))
        return counts

    def forget(self, ids: Iterable[str]) -> datetime:
        """Erase these users and drop their later events. Returns when the last bytes will be gone."""
        erasure.amend_suppression(self._suppressed, self._erasure_key(), ids, listed=True)
        self._compact_and_sweep()
        return (datetime.now(UTC) + GRACE + 2 * TIDY_EVERY).replace(microsecond=0)

    def lift(self, ids: Iterable[str]) -> None:
        """Keep these users' events again."""
        self._sweep()  # an erasure that was cut short ends first
        erasure.amend_suppression(self._suppressed, self._erasure_key(), ids, listed=False)
        self._sweep()

    def suppression(self) -> erasure.Suppression:
        return erasure.read_suppression(self._suppressed, self._erasure_key())

    def suppressed(self, ids: pl.Series) -> pl.Series:
        return self.suppression().covers(ids)

    def _erasure_key(self) -> bytes:
        return self._location.open_manifest(self.window.time_zone).erasure_key

    def _compact_and_sweep(self) -> None:
        for table in self.tables.values():
            upkeep.compact(table)
            upkeep.trim_rejected(table)
        self._sweep()

    def _sweep(self) -> None:
        suppression = self.suppression()
        for table in self.tables.values():
            erasure.sweep(table, suppression)

    def _vacuum(self) -> None:
        for table in (*self.tables.values(), self._suppressed):
            table.vacuum()
        with self._location.reached():
            self._location.remove_unfinished(before=time.time() - GRACE.total_seconds())

    def _expire(self, stream: str, first_kept: date) -> None:
        table = self.tables[stream]
        table.refresh()
        events = table.scan(EVENT, table.files(EVENT))
        if stream == "logins":
            expired = table.collect(events.select("day").filter(pl.col("day") < first_kept).unique())
        else:
            ends = events.group_by("cascade").agg(pl.max("time"))
            day = day_of(pl.col("time"), self.window.time_zone)
            expired = table.collect(ends.with_columns(day=day).filter(pl.col("day") < first_kept))
        if expired.is_empty():
            return
        last_day = expired.select(pl.max("day")).item()

        def note_the_loss(ledger: Ledger) -> Edit:
            ledger.expired_through = max(last_day, ledger.expired_through or last_day)
            return Edit()

        table.commit(note_the_loss)
        if stream == "logins":
            upkeep.delete(table, EVENT, pl.col("day") <= last_day)
        else:  # the bound on time spares an event that revives its cascade meanwhile
            ended = pl.col("cascade").is_in(expired["cascade"].implode())
            upkeep.delete(table, EVENT, ended & (pl.col("time") <= expired["time"].max()))

    def _require_kept(self, stream: str, first_day: date, setting: str) -> None:
        expired = self.tables[stream].refresh().expired_through
        if expired and first_day <= expired:
            raise InputError(
                f"The window of {stream} begins on {first_day}, but {self._location.uri} has deleted them "
                f"through {expired}. Lower {setting}, give a later until, or read the topics into a new "
                "store."
            )
