"""Settings for what a file cannot say about itself."""

import codecs
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Literal

from swaygraph.core.errors import InputError

FIELDS = {
    "edges": ("source", "target", "group"),
    "logins": ("user", "time", "count"),
    "traces": ("cascade", "user", "time", "step"),
    "links": ("source", "target", "weight", "basis"),
    "users": ("user",),
    "covariates": ("date",),
}

_BETWEEN_PAIRS = re.compile(r",\s*(?=[\w.]+\s*=)")


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    columns: Annotated[
        tuple[str, ...],
        "Your names for our columns, like user=Sender,time=EventDate. logins.time=ts concerns one table, "
        "and source=1 is the first column of a file with no header.",
    ] = ()
    date_order: Annotated[
        Literal["dmy", "mdy", "ymd"] | None, "How to read a date like 03/04/25, where the file cannot tell."
    ] = None
    time_format: Annotated[
        str | None, "How times are written, if unusually: epoch, excel, or a pattern like %d%b%Y:%H:%M."
    ] = None
    encoding: Annotated[
        str | None, "The encoding of text files, like cp1250 or edges=cp1250. By default it is detected."
    ] = None
    sheet: Annotated[
        str | None, "A workbook's sheet, like May or logins=May. By default the one that has the columns."
    ] = None
    skip_bad_rows: Annotated[bool, "Leave out and count the rows that cannot be read, and go on."] = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "columns", _pairs(self.columns))
        if self.time_format not in (None, "epoch", "excel") and "%" not in str(self.time_format):
            raise InputError(
                f"The setting time_format is {self.time_format!r}. "
                "Give epoch, excel, or a pattern like %d.%m.%Y %H:%M."
            )
        for encoding in filter(None, map(self.encoding_of, FIELDS)):
            try:
                codecs.lookup(encoding)
            except LookupError as error:
                raise InputError(
                    f"The encoding {encoding!r} is unknown. Give one like utf-8, cp1252 or cp932."
                ) from error

    def encoding_of(self, table: str) -> str | None:
        return _for_table(self.encoding, table)

    def sheet_of(self, table: str) -> str | None:
        return _for_table(self.sheet, table)

    def names_for(self, key: str) -> list[str]:
        """The columns mapped to a field, such as "time" or "logins.time"."""
        return [name for mapped, _, name in (pair.partition("=") for pair in self.columns) if mapped == key]

    def maps(self, table: str, field: str) -> bool:
        """Whether a column is named for this field of this very table."""
        return bool(self.names_for(f"{table}.{field}"))


def _for_table(setting: str | None, table: str) -> str | None:
    """A setting holds for all tables, unless it names them.

    >>> [_for_table(setting, "logins") for setting in ("May", "edges=All, logins=May", "edges=All")]
    ['May', 'May', None]
    """
    pairs = (pair.partition("=") for pair in _BETWEEN_PAIRS.split(setting or ""))
    named = {key.strip(): value.strip() for key, _, value in pairs if value}
    return named.get(table) if named.keys() & FIELDS.keys() else setting


def _pairs(columns: tuple[str, ...] | Mapping[str, str] | str) -> tuple[str, ...]:
    """One `field=name` for each mapping, however they were given.

    >>> _pairs("user = Sender, time=Sent at") == _pairs({"user": "Sender", "time": "Sent at"})
    True
    """
    if isinstance(columns, Mapping):
        columns = tuple(f"{field}={name}" for field, name in columns.items())
    texts = [columns] if isinstance(columns, str) else columns
    return tuple(_checked(pair) for text in texts for pair in _BETWEEN_PAIRS.split(text))


def _checked(pair: str) -> str:
    key, _, name = (part.strip() for part in pair.partition("="))
    table, _, field = key.lower().rpartition(".")
    known = sorted({field for fields in FIELDS.values() for field in fields})
    if not name or field not in (FIELDS.get(table, ()) if table else known):
        raise InputError(
            f"The setting columns holds {pair!r}. Write our name and then yours, like user=Sender or "
            f"logins.time=ts. Our names are {', '.join(known)}."
        )
    return f"{key.lower()}={name}"
