"""Finds a table's fields among the columns that a file has."""

import dataclasses
import re
from collections.abc import Sequence

from swaygraph.core.errors import InputError
from swaygraph.files.options import FIELDS, ReadOptions

Row = Sequence[str]

HEAD_ROWS = 200
"""How far down a header is looked for."""
COMMENT_MARKS = ("#", "%")

_OTHER_NAMES = {"date": ("day", "time")}
_LISTED_COLUMNS = 30


@dataclasses.dataclass(frozen=True)
class Layout:
    table: str
    needs: tuple[tuple[str, ...], ...]
    """One field of each of these groups must be there."""
    options: ReadOptions
    keeps_others: bool = False
    used_names: set[str] = dataclasses.field(default_factory=set)
    """The names by which columns have been found so far."""

    @property
    def fields(self) -> tuple[str, ...]:
        return FIELDS[self.table]

    @property
    def user_fields(self) -> list[str]:
        return [field for field in self.fields if field in ("source", "target", "user")]

    @property
    def optional(self) -> list[str]:
        return [field for field in self.fields if not any(field in group for group in self.needs)]

    def names(self, field: str) -> list[str]:
        """What this field's column may be called, the best name first.

        A mapping for all tables leaves our own name usable, as only some of the files may need it.
        """
        mapped = self.options.names_for(field)
        own = [field, *_OTHER_NAMES.get(field, ())]
        return self.options.names_for(f"{self.table}.{field}") or [*mapped, *own]

    def fits(self, header: Row) -> bool:
        return not self._missing(header)

    def columns(self, header: Row, place: str) -> dict[str, int]:
        """The position of each field, and of each other column if those are kept."""
        self._require_fields(header, place)
        found = {}
        for field in self.fields:
            positions = self._positions(field, header)
            if len(positions) > 1:
                raise InputError(
                    f"{place} has {len(positions)} columns named {header[positions[0]]!r}. Keep one."
                )
            if positions:
                found[field] = positions[0]
                self.used_names.update(
                    name for name in self.names(field) if _plain(name) == _plain(header[positions[0]])
                )
        if self.keeps_others:
            others = {name.strip(): at for at, name in enumerate(header) if at not in found.values()}
            found |= {name: at for name, at in others.items() if name and name not in found}
        return found

    def header_in(self, rows: Sequence[Row]) -> int | None:
        """The first row that names the fields. Titles and notes may stand above it."""
        return next((number for number, row in enumerate(rows) if self.fits(row)), None)

    def columns_without_header(self, rows: Sequence[Row], place: str) -> dict[str, int]:
        """Positions come from the settings. An edge list needs none if it plainly starts with data."""
        numbered = {
            field: int(name) - 1
            for field in self.fields
            for name in self.names(field)
            if name.isdecimal() and 0 < int(name) <= len(rows[0])
        }
        if all(numbered.keys() & set(group) for group in self.needs):
            return numbered
        is_edge_list = "source" in self.fields and len(rows[0]) >= len(self.needs)
        if is_edge_list and self.names("source") == ["source"] and _starts_with_data(rows):
            return {group[0]: position for position, group in enumerate(self.needs)}
        return self.columns(max(rows, key=lambda row: sum(map(bool, row))), place)

    def _positions(self, field: str, header: Row) -> list[int]:
        for name in self.names(field):
            exact = [at for at, column in enumerate(header) if column == name]
            alike = [at for at, column in enumerate(header) if _plain(column) == _plain(name)]
            if alike and not name.isdecimal():
                return exact or alike
        return []

    def _missing(self, header: Row) -> list[str]:
        return [group[0] for group in self.needs if not any(self._positions(each, header) for each in group)]

    def _require_fields(self, header: Row, place: str) -> None:
        mapped = [field for field in self.optional if self.names(field)[0] != field]
        missing = self._missing(header) or [field for field in mapped if not self._positions(field, header)]
        if not missing:
            return
        wanted = " and no column ".join(repr(self.names(field)[0]) for field in missing)
        found = ", ".join([repr(name) for name in header if name][:_LISTED_COLUMNS])
        mapping = ",".join(f"{field}=NAME" for field in missing)
        raise InputError(
            f"{place} has no column {wanted}. Its columns are {found}. Say which to use with "
            f"--columns {mapping}. If there is no header, give positions from 1 for the names."
        )


def is_data(row: Row) -> bool:
    """Neither a comment, nor a title, nor empty."""
    return sum(map(bool, row)) > 1 and not row[0].startswith(COMMENT_MARKS)


def _plain(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.casefold())


def _starts_with_data(rows: Sequence[Row]) -> bool:
    """Column names are not numbers, and do not come again as ids."""
    first = set(rows[0][:2])
    later = {cell for row in rows[1:] if row != rows[0] for cell in row[:2]}
    return all(cell.isdecimal() for cell in first) or bool(first & later - {""})
