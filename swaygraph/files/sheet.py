"""The cells of one file or frame, before they have a meaning."""

from collections import Counter
from dataclasses import dataclass, field

import polars as pl

from swaygraph.core.errors import InputError
from swaygraph.notices import warn

_SHOWN_CHARACTERS = 60


@dataclass
class Sheet:
    """Rows keep their positions until `kept` is called, so that every message can name a line."""

    name: str
    cells: pl.DataFrame
    """One column for each field that was found, under our name for it."""
    first_line: int = 1
    line_word: str = "row"
    verbatim: bool = True
    """False where a spreadsheet or a person may have formatted numbers."""
    skip_bad_rows: bool = False
    dropped: Counter[str] = field(default_factory=Counter)
    integer_ids: dict[str, pl.DataType] = field(default_factory=dict)
    """The types of the ids that became text while they were read."""
    _unwanted: pl.Series | None = None

    def written_type(self, name: str) -> pl.DataType:
        return self.integer_ids.get(name, self.cells[name].dtype)

    def place(self, rows: pl.Series) -> str:
        """Where the first of these rows stands."""
        return f"{self.name} {self.line_word} {rows.arg_true()[0] + self.first_line}"

    def error(self, rows: pl.Series, column: str, problem: str) -> InputError:
        value = str(self.cells[column][rows.arg_true()[0]])[:_SHOWN_CHARACTERS]
        return InputError(f"{self.place(rows)}: {column} {value!r} {problem}")

    def wanted(self, rows: pl.Series) -> pl.Series:
        """Those of these rows that have not been dropped."""
        rows = rows.fill_null(False)
        return rows if self._unwanted is None else rows & ~self._unwanted

    def column(self, name: str) -> pl.Series:
        """A column, with null in the rows that have been dropped."""
        values = self.cells[name]
        return values if self._unwanted is None else values.zip_with(~self._unwanted, values.clear(1))

    def drop(self, rows: pl.Series, reason: str, *, quietly: bool = False) -> None:
        rows = self.wanted(rows)
        if count := int(rows.sum()):
            if not quietly:
                self.mention(rows, f"rows left out: {reason}")
            self.dropped[reason] += count
            self._unwanted = rows if self._unwanted is None else rows | self._unwanted

    def mention(self, rows: pl.Series, what: str) -> None:
        rows = self.wanted(rows)
        if rows.any():
            warn(what, rows=rows.sum(), first=self.place(rows))

    def refuse(self, rows: pl.Series, column: str, problem: str) -> None:
        """Stop at a value that cannot be read, unless the user asked to go on."""
        rows = self.wanted(rows)
        if rows.any() and not self.skip_bad_rows:
            remedy = f"To leave out such rows ({rows.sum():,} here), give --skip-bad-rows."
            raise self.error(rows, column, f"{problem} {remedy}")
        self.drop(rows, f"unreadable {column}")

    def kept(self, columns: dict[str, pl.Series]) -> pl.DataFrame:
        frame = pl.DataFrame(columns)
        return frame if self._unwanted is None else frame.filter(~self._unwanted)
