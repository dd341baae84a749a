"""Reads CSV files and their kin. Only the first lines pass through Python; polars reads the rest."""

import csv
import io
import re
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

import polars as pl

from swaygraph.core.errors import InputError
from swaygraph.files.grid import Cells, Grid, sheet_of
from swaygraph.files.layout import COMMENT_MARKS, HEAD_ROWS, Layout
from swaygraph.files.sheet import Sheet

_SEPARATORS = "\t;,| "
_MARKS_OF_FORMATTING = b" \t\"',.+"
_LONGEST_LINE, _SNIFFED = 100_000, 1000


class _Line(NamedTuple):
    text: str
    dialect: type[csv.Dialect]

    @property
    def cells(self) -> list[str]:
        if self.dialect.delimiter == " ":
            return [word.strip('"') for word in self.text.split()]
        reader = csv.reader([self.text], self.dialect, doublequote=True, skipinitialspace=True)
        return [cell.strip() for cell in next(reader, [])]


def read_delimited(name: str, data: bytes, layout: Layout) -> Sheet:
    texts = [line[:_LONGEST_LINE].decode(errors="replace") for line in islice(io.BytesIO(data), HEAD_ROWS)]
    lines = [_Line(text.strip("\r\n"), _dialect(_shape(text), _separators(text))) for text in texts]

    def scan_below(model: int, start: int, width: int) -> Cells:
        dialect = lines[model].dialect
        marks = _MARKS_OF_FORMATTING.replace(dialect.delimiter.encode(), b"")
        verbatim = data.isascii() and not any(mark in data for mark in marks)
        return Cells(_scan(data, dialect, start, width), verbatim)

    following = [*texts[1:], texts[-1]]
    headers = [_as_header(line, below) for line, below in zip(lines, following, strict=True)]
    try:
        return sheet_of(Grid(name, "line", [line.cells for line in lines], headers, scan_below), layout)
    except pl.exceptions.ComputeError as error:
        raise _stray_quote(name, data) from error


def _shape(text: str) -> str:
    """Sniffing is slow, and most lines have the same shape.

    >>> _shape("ann-7;12")
    '0;0'
    """
    return re.sub(r"[\w.:/@+-]+", "0", text.strip("\r\n"))[:_SNIFFED]


def _separators(text: str) -> str:
    """Some edge lists put spaces between the ids and a tab after them."""
    return " " if re.match(r"\d+ +\d+\s", text) else _SEPARATORS


@lru_cache
def _dialect(line: str, separators: str) -> type[csv.Dialect]:
    sniffer = csv.Sniffer()
    sniffer.preferred = list(_SEPARATORS)
    try:
        return sniffer.sniff(line, separators)
    except csv.Error:
        return csv.excel  # a single column


def _as_header(line: _Line, below: str) -> list[str]:
    """A header may be written as a comment. A sentence that mentions our fields is no header."""
    cells = line._replace(text=line.text.lstrip("".join(COMMENT_MARKS))).cells
    is_sentence = line.dialect.delimiter == " " and len(cells) != len(below.split())
    return [] if is_sentence else cells


def _scan(data: bytes, dialect: type[csv.Dialect], start: int, width: int) -> pl.LazyFrame:
    separator = dialect.delimiter
    if separator == " ":
        line = pl.col("line").str.strip_chars().str.replace_all(r"\s{2,}|\t", " ").replace("", None)
        words = pl.scan_lines(data, name="line").slice(start).select(line.str.split_exact(" ", width))
        return words.unnest().select(pl.all().str.strip_chars('"') if b'"' in data else pl.all())
    quote = dialect.quotechar or '"'
    opening = f"{separator}{quote}".encode()
    if dialect.skipinitialspace:
        data = data.replace(f"{separator} {quote}".encode(), opening)
    mark = quote.encode()
    quotes_fields = mark in data and (data.startswith(mark) or opening in data or b"\n" + mark in data)
    return pl.scan_csv(
        data,
        has_header=False,
        separator=separator,
        quote_char=quote if quotes_fields else None,
        skip_lines=start,
        schema={f"column {position}": pl.String for position in range(width)},
        missing_columns="insert",
        extra_columns="ignore",
        truncate_ragged_lines=True,
    )


def _stray_quote(name: str, data: bytes) -> InputError:
    lines = pl.read_lines(data, name="line", row_index_name="number", row_index_offset=1)
    bare = pl.col("line").str.replace_all(r'(^|[\t;,|])"(?:[^"]|"")*"', "$1")
    suspects = lines.filter(bare.str.contains('"', literal=True) | pl.col("line").str.contains(r'" +[\t;,|]'))
    where = "{} line {}: {!r:.80}".format(name, *suspects.row(0)) if suspects.height else name
    return InputError(
        f'{where} has a stray quotation mark. Put the whole field in quotes, and write " inside it as "".'
    )
