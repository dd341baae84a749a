"""Finds the table on a page of text cells, among titles, notes, empty rows and totals."""

from collections.abc import Callable
from typing import NamedTuple

import polars as pl

from swaygraph.core.errors import InputError
from swaygraph.files.layout import COMMENT_MARKS, Layout, Row, is_data
from swaygraph.files.sheet import Sheet

_SURPLUS = "surplus field"
_TOTAL = r"(?i)^(grand )?(totals?|sum):?$"
_RULE = r"^[-=+_\s]+$"
_MARKS_AMONG_HASHTAGS = ("# ",)
_FOOTER_ROWS = 50


class Cells(NamedTuple):
    frame: pl.DataFrame
    verbatim: bool = False
    """Known to hold no padding and no formatted number, which spares a clean file the search for them."""


class Grid(NamedTuple):
    name: str
    line_word: str
    head: list[list[str]]
    """The first rows."""
    headers: list[list[str]]
    """The names that each of those would give, if it were the header."""
    read_below: Callable[[int, int, list[int]], Cells]
    """Given a row that is written like the table, the table's first row and some positions: those columns."""


def sheet_of(grid: Grid, layout: Layout) -> Sheet:
    header = layout.header_in(grid.headers)
    if header is None:
        model = start = _first_data_row(grid)
        columns = layout.columns_without_header([row for row in grid.head if is_data(row)], grid.name)
    else:
        model, start = header, header + 1
        columns = layout.columns(grid.headers[header], grid.name)
        columns[_SURPLUS] = len(grid.headers[header])
    positions = sorted(set(columns.values()))
    frame, verbatim = grid.read_below(model, start, positions)
    read = dict(zip(positions, frame if verbatim else map(_trimmed, frame), strict=True))
    cells = pl.DataFrame({field: read[position] for field, position in columns.items()})
    sheet = Sheet(grid.name, cells, start + 1, grid.line_word, verbatim, layout.options.skip_bad_rows)
    leftmost = min(columns, key=columns.__getitem__)
    if columns[leftmost] == 0:
        _drop_comments(sheet, leftmost, COMMENT_MARKS if header is None else _MARKS_AMONG_HASHTAGS)
    if header is not None:
        _check_against_header(sheet, grid.head[header], columns)
    _drop_total(sheet, leftmost)
    return sheet


def _first_data_row(grid: Grid) -> int:
    for number, row in enumerate(grid.head):
        if is_data(row):
            return number
    first = next((cell for row in grid.head for cell in row if cell), "")
    raise InputError(
        f"{grid.name} holds no table of two or more columns: it starts with {first[:60]!r}. "
        "Separate columns with commas, semicolons, tabs, bars or spaces."
    )


def _trimmed(cells: pl.Series) -> pl.Series:
    if cells.null_count() == len(cells):
        return cells
    trimmed = cells.str.strip_chars()
    if trimmed.str.starts_with('="').any():  # how exports keep Excel from dropping leading zeros
        trimmed = trimmed.str.replace(r'^="(.*)"$', "$1")
    return trimmed.replace("", None) if (trimmed == "").any() else trimmed


def _check_against_header(sheet: Sheet, header: Row, columns: dict[str, int]) -> None:
    names = [pl.col(field) == header[at] for field, at in columns.items() if at < len(header)]
    sheet.drop(sheet.cells.select(pl.all_horizontal(names)).to_series(), "repeated header")
    if (
        sheet.cells.head(1)
        .select(pl.concat_str(pl.all(), ignore_nulls=True).str.contains(_RULE).any())
        .item()
    ):
        sheet.drop(pl.int_range(sheet.cells.height, eager=True) == 0, "line under the header", warn=False)
    sheet.refuse(
        sheet.cells[_SURPLUS].is_not_null(),
        _SURPLUS,
        "stands beyond the header's last column. Put quotes around any value that holds the separator.",
    )
    sheet.cells = sheet.cells.drop(_SURPLUS)


def _drop_comments(sheet: Sheet, column: str, marks: tuple[str, ...]) -> None:
    for mark in marks:
        sheet.drop(sheet.cells[column].str.starts_with(mark), "comment", warn=False)


def _drop_total(sheet: Sheet, column: str) -> None:
    """A last row that is labelled as a total, unless somebody in the table goes by that name."""
    last = sheet.cells[column].tail(_FOOTER_ROWS).drop_nulls().tail(1)
    if last.str.contains(_TOTAL).any():
        label = last.item()
        rows = sheet.cells.select(pl.any_horizontal(pl.all() == label)).to_series()
        if rows.sum() == 1:
            sheet.drop(rows, "totals row")
