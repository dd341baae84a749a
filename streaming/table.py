"""A Delta table whose commits form one line: each lands only on the version that its writer last read."""

import io
import random
import time
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import timedelta

import msgspec
import polars as pl
from deltalake import CommitProperties, DeltaTable, PostCommitHookProperties
from deltalake.exceptions import CommitFailedError, DeltaError, TableNotFoundError
from deltalake.transaction import AddAction, RemoveAction

from swaygraph.core.errors import UnavailableError
from swaygraph.streaming import recovery
from swaygraph.streaming.journal import (
    APPENDED,
    CHECKPOINT,
    ENTRY,
    LAST_CHECKPOINT,
    LEDGER,
    SUMMARY,
    File,
    Journal,
)
from swaygraph.streaming.ledger import Ledger
from swaygraph.streaming.location import Location

GRACE = timedelta(hours=1)  # a replaced file stays this long, for readers of an older version
LOG_RETENTION = timedelta(minutes=10)  # commits slow down as the log grows
_OLDEST_COMMITTED_SECONDS = 600  # far inside GRACE, after which a vacuum takes a file that no commit names
_COMMIT_ID = "swaygraph.commit"
_COMMITS_SEARCHED = (1, 16, None)  # a vacuum's commits have no ledger
_COMMITS_A_CHECKPOINT = 25
# The log is cut at a checkpoint, so one may stand only on a commit that has a ledger and is flushed.
_NO_CHECKPOINT = PostCommitHookProperties(create_checkpoint=False)


@dataclass
class Edit:
    """A change to the table. Added files hold new rows, unless they replace removed ones."""

    added: Sequence[File] = field(default_factory=list)
    removed: Sequence[File] = field(default_factory=list)
    same_rows: bool = False
    summary: Journal | None = None


class Table:
    """Rows of several kinds, each with its own columns and files, so that one commit can add them all."""

    def __init__(self, location: Location, name: str, kinds: Mapping[str, pl.Schema]) -> None:
        self.location, self.name, self.kinds = location, name, kinds
        self.uri = f"{location.uri}/{name}"
        self._folder = location.folder and location.folder / name
        self._delta: DeltaTable | None = None
        self._flushed: int | None = None

    @property
    def version(self) -> int:
        """As of the last `refresh`."""
        with self._opened() as delta:
            return delta.version()

    @property
    def id(self) -> str:
        with self._opened() as delta:
            return str(delta.metadata().id)

    def refresh(self) -> Ledger:
        """The latest ledger. Whoever wrote it, it is flushed before anything can rest on it."""
        with self._opened() as delta:
            delta.update_incremental()
            for limit in _COMMITS_SEARCHED:
                for commit in delta.history(limit):
                    if LEDGER in commit:
                        self._flush_commits(commit["version"], delta.version())
                        return msgspec.json.decode(commit[LEDGER], type=Ledger)
            raise UnavailableError(
                f"The log of {self.uri} has lost its offsets. If that lasts, restore it or start a new store."
            )

    def files(self, kind: str, version: int | None = None) -> list[File]:
        """Oldest first."""
        with self._opened() as delta:
            if version not in (None, delta.version()):
                delta = DeltaTable(self.uri, version=version, storage_options=self.location.storage_options)
            return [file for file in _files(delta) if file.kind == kind]

    def appended(self, kind: str, after: int, through: int) -> list[File] | None:
        """The files of new rows between two versions, or None if some are older than GRACE and forgotten."""
        if after == through:
            return []
        files = self._journal(max(self.version - after, 1)).between(after, through)
        return None if files is None else [file for file in files if file.kind == kind]

    def scan(self, kind: str, files: Sequence[File]) -> pl.LazyFrame:
        if not files:
            return pl.LazyFrame(schema=self.kinds[kind])
        return pl.scan_parquet(
            [f"{self.uri}/{file.path}" for file in files],
            schema=self.kinds[kind],
            extra_columns="ignore",  # a file that another tool has merged has the columns of all kinds
            glob=False,
            hive_partitioning=False,
            storage_options=self.location.storage_options or None,
            credential_provider=None,
        )

    def collect(self, rows: pl.LazyFrame) -> pl.DataFrame:
        with self.location.reached():
            return rows.collect(engine="streaming")

    def read(self, kind: str) -> pl.DataFrame:
        return self.collect(self.scan(kind, self.files(kind)))

    def write(self, kind: str, rows: pl.DataFrame) -> list[File]:
        """Put rows in a file, if there are any. It counts for nothing until a commit names it."""
        if rows.is_empty():
            return []
        content = io.BytesIO()
        rows.match_to_schema(self.kinds[kind], extra_columns="ignore").write_parquet(content)
        file = File(f"kind={kind}/{uuid.uuid4().hex}.parquet", rows.height, content.tell(), time.time())
        with self.location.reached():
            self.location.put(f"{self.name}/{file.path}", content.getvalue())
        return [file]

    def commit(self, decide: Callable[[Ledger], Edit | None]) -> Ledger | None:
        """Let `decide` amend the latest ledger and name an edit, again whenever another writer came first.

        Returns the ledger that was committed, or None if `decide` declined.
        """
        while True:
            ledger = self.refresh()
            if (edit := decide(ledger)) is None:
                return None
            if any(time.time() - file.written > _OLDEST_COMMITTED_SECONDS for file in edit.added):
                raise UnavailableError(f"A commit to {self.uri} was held up for minutes, and is abandoned.")
            if self._try_commit(ledger, edit):
                return ledger
            time.sleep(random.uniform(0, 0.02))

    def vacuum(self) -> None:
        """Delete the files that have been out of use for GRACE, and the old part of the log."""

        def note_the_time(ledger: Ledger) -> Edit:
            ledger.tidied = time.time()
            return Edit(summary=summary)

        self.refresh()
        with self._opened() as delta:
            delta.vacuum(dry_run=False, full=True, post_commithook_properties=_NO_CHECKPOINT)
        summary = self._journal(None).written_since(time.time() - GRACE.total_seconds())
        self.commit(note_the_time)
        self._checkpoint()
        with self._opened() as delta:
            # Any of them may be the one at which the log is cut, and its writer may have died.
            checkpoints = self._folder.glob("_delta_log/*.parquet") if self._folder else ()
            self.location.flush(self.name, [f"_delta_log/{path.name}" for path in checkpoints])
            delta.cleanup_metadata()

    def _checkpoint(self) -> None:
        self.refresh()
        with self._opened() as delta:
            if LEDGER in next(delta.history(1)):
                delta.create_checkpoint()
                self.location.flush(self.name, [CHECKPOINT.format(delta.version()), LAST_CHECKPOINT])

    def _flush_commits(self, first: int, last: int) -> None:
        """The writer of a commit with a ledger has flushed all that came before it."""
        if last != self._flushed:
            self.location.flush(self.name, map(ENTRY.format, range(first, last + 1)))
            self._flushed = last

    def _journal(self, commits: int | None) -> Journal:
        with self._opened() as delta:
            return Journal.read(delta.version(), delta.history(commits))

    def _try_commit(self, ledger: Ledger, edit: Edit) -> bool:
        with self._opened() as delta:
            read, identity = delta.version(), uuid.uuid4().hex
            properties = _properties(ledger, edit, identity)
            try:
                delta.create_write_transaction(
                    _actions(edit),
                    "append",
                    delta.schema(),
                    ["kind"],
                    commit_properties=properties,
                    post_commithook_properties=_NO_CHECKPOINT,
                )
            except CommitFailedError:
                delta.update_incremental()
                if delta.version() == read:
                    raise  # no other writer came first, so trying again would not help
                # The retry of a request that has landed is refused too, and Delta Lake may not notice.
                landed = (commit.get(_COMMIT_ID) for commit in delta.history(delta.version() - read))
                if identity not in landed:
                    return False
            self._flush_commits(read + 1, read + 1)
        if (read + 1) % _COMMITS_A_CHECKPOINT == 0:
            self._checkpoint()
        return True

    @contextmanager
    def _opened(self) -> Iterator[DeltaTable]:
        try:
            with self.location.reached():
                if self._delta is None:
                    self._delta, self._flushed = self._recover_and_open(), None
                yield self._delta
        except UnavailableError:
            self._delta = None
            raise

    def _recover_and_open(self) -> DeltaTable:
        if self._folder is None:
            return self._open()
        recovery.mend_log(self._folder)
        delta = self._open()
        recovery.require_whole(self._folder, _files(delta))
        return delta

    def _open(self) -> DeltaTable:
        storage = self.location.storage_options
        with suppress(TableNotFoundError):
            return DeltaTable(self.uri, storage_options=storage)
        columns = {name: dtype for schema in self.kinds.values() for name, dtype in schema.items()}
        configuration = {
            "delta.deletedFileRetentionDuration": f"interval {GRACE.total_seconds():.0f} seconds",
            "delta.logRetentionDuration": f"interval {LOG_RETENTION.total_seconds():.0f} seconds",
            "delta.enableExpiredLogCleanup": "false",  # only `vacuum` may cut the log
        }
        try:
            return DeltaTable.create(
                self.uri,
                pl.Schema(columns | {"kind": pl.String()}),
                partition_by="kind",
                configuration=configuration,
                storage_options=storage,
                commit_properties=_properties(Ledger(tidied=time.time()), Edit(), uuid.uuid4().hex),
            )
        except DeltaError:
            if not DeltaTable.is_deltatable(self.uri, storage):
                raise
            return DeltaTable(self.uri, storage_options=storage)  # another process was first


def _files(delta: DeltaTable) -> list[File]:
    actions = pl.DataFrame(delta.get_add_actions(flatten=True))
    if actions.is_empty():
        return []
    listed = actions.select("path", "num_records", "size_bytes", pl.col("modification_time") / 1000)
    return [File(*row) for row in listed.sort("modification_time", "path").iter_rows()]


def _properties(ledger: Ledger, edit: Edit, identity: str) -> CommitProperties:
    appended = [] if edit.removed else [list(file) for file in edit.added]
    notes = {LEDGER: msgspec.json.encode(ledger).decode(), APPENDED: appended, _COMMIT_ID: identity}
    if edit.summary:
        notes[SUMMARY] = msgspec.json.encode(edit.summary).decode()
    return CommitProperties(custom_metadata=notes, max_commit_retries=0)


def _actions(edit: Edit) -> list[AddAction | RemoveAction]:
    """Statistics name no values, so that no id reaches the log."""
    changed, now = not edit.same_rows, int(time.time() * 1000)
    actions: list[AddAction | RemoveAction] = []
    for file in edit.added:
        statistics = f'{{"numRecords":{file.rows}}}'
        written = int(file.written * 1000)
        actions.append(AddAction(file.path, file.size, {"kind": file.kind}, written, changed, statistics))
    actions.extend(
        RemoveAction(file.path, changed, now, file.size, {"kind": file.kind}) for file in edit.removed
    )
    return actions
