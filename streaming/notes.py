"""A table of the store that holds only the latest version of each of its kinds of rows."""

from typing import TypeVar

import msgspec
import polars as pl

from swaygraph.streaming.table import Edit, Table

Note = TypeVar("Note")

NOTE = pl.Schema({"json": pl.String})


class Notes:
    def __init__(self, table: Table) -> None:
        self.table = table

    def replace(self, kinds: dict[str, pl.DataFrame]) -> None:
        """In one commit."""
        added = [file for kind, rows in kinds.items() for file in self.table.write(kind, rows)]
        self.table.commit(lambda _: Edit(added, [file for kind in kinds for file in self.table.files(kind)]))

    def note(self, kind: str, note_type: type[Note]) -> Note | None:
        rows = self.table.read(kind)
        return msgspec.json.decode(rows.item(), type=note_type) if len(rows) else None


def as_row(note: msgspec.Struct) -> pl.DataFrame:
    return pl.DataFrame([[msgspec.json.encode(note).decode()]], NOTE)
