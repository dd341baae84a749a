"""Rewrites that keep a table small. Each touches a bounded number of rows at once, and holds up no append."""

from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime, timedelta

import polars as pl

from swaygraph.streaming.journal import File
from swaygraph.streaming.ledger import Ledger
from swaygraph.streaming.schemas import EVENT, REJECTED, daily
from swaygraph.streaming.table import Edit, Table

REJECTED_FOR = timedelta(days=30)
REJECTED_ROWS = 100_000
REJECTED_BYTES = 64 * 2**20
_SMALL_ROWS = 250_000
_MERGED_ROWS = 1_000_000

Rewrite = Callable[[pl.DataFrame], pl.DataFrame]


def replace(table: Table, old: Sequence[File], rows: pl.DataFrame, *, same_rows: bool = False) -> bool:
    """Put these rows in the place of those files. False if another writer has replaced any of them."""
    kind = old[0].kind
    edit = Edit(table.write(kind, rows), old, same_rows)

    def decide(_: Ledger) -> Edit | None:
        present = {file.path for file in table.files(kind)}
        return edit if all(file.path in present for file in old) else None

    return table.commit(decide) is not None


def rewrite(table: Table, kind: str, change: Rewrite, suspect: pl.Expr | None = None) -> None:
    """Let `change` drop rows from each file. Files with no `suspect` row are not read in full."""
    clean: set[str] = set()
    while True:
        table.refresh()
        undisturbed = True
        for file in [file for file in table.files(kind) if file.path not in clean]:
            rows = table.scan(kind, [file])
            if suspect is None or table.collect(rows.filter(suspect).head(1)).height:
                kept = change(table.collect(rows))
                if kept.height < file.rows:
                    undisturbed &= replace(table, [file], kept)
            clean.add(file.path)
        if undisturbed:
            return


def delete(table: Table, kind: str, condition: pl.Expr) -> None:
    rewrite(table, kind, lambda rows: rows.remove(condition), suspect=condition)


def compact(table: Table) -> None:
    table.refresh()
    for files in _mergeable(table.files(EVENT)):
        rows = table.collect(table.scan(EVENT, files))
        merged = daily(rows) if table.name == "logins" else rows
        replace(table, files, merged, same_rows=merged.height == rows.height)


def trim_rejected(table: Table) -> None:
    table.refresh()
    if files := table.files(REJECTED):
        kept = latest_rejected(table, files)
        if len(files) > 1 or kept.height < files[0].rows:
            replace(table, files, kept)


def latest_rejected(table: Table, files: Sequence[File]) -> pl.DataFrame:
    """The rejected messages that are within the limits, oldest first."""
    size = pl.col("message").str.len_bytes().cast(pl.Int64).fill_null(0)
    fits = (size.cum_sum(reverse=True) <= REJECTED_BYTES) & (
        pl.col("rejected_at") > datetime.now(UTC) - REJECTED_FOR
    )
    kept = table.collect(table.scan(REJECTED, []))
    for start in range(0, len(files), 8):
        rows = pl.concat([kept, table.collect(table.scan(REJECTED, files[start : start + 8]))])
        kept = rows.sort("rejected_at", "partition", "offset").tail(REJECTED_ROWS).filter(fits)
    return kept


def _mergeable(files: Sequence[File]) -> Iterator[list[File]]:
    group: list[File] = []
    rows = 0
    for file in (file for file in files if file.rows < _SMALL_ROWS):
        group.append(file)
        rows += file.rows
        if rows >= _MERGED_ROWS:
            yield group
            group, rows = [], 0
    if len(group) > 1:
        yield group
