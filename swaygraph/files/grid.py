"""Finds the table on a page of text cells, among titles, notes, empty rows and totals."""

from collections.abc import Callable
from typing import NamedTuple

import polars as pl

from swaygraph.core.errors import InputError
from swaygraph.files.layout import COMMENT_MARKS, Layout, Row, is_data
from swaygraph.files.sheet import Sheet

_OVERFLOWS, _IS_HEADER, _IS_COMMENT = " overflows", " is header", " is comment"
"""No column clashes with these, since names in a header are stripped."""
_TOTAL = r"(?i)^(grand )?(totals?|sum):?$"
_RULE = r"^[-=+_\s]+$"
_FOOTER_ROWS = 50


class Cells(NamedTuple):
    frame: pl.LazyFrame
    verbatim: bool = False
    """Known to hold no padding and no formatted number, which spares a clean file the search for them."""


class Grid(NamedTuple):
    name: str
    line_word: str
    head: list[list[str]]
    """The first rows."""
    headers: list[list[str]]
    """The names that each of those would give, if it were the header."""
    scan_below: Callable[[int, int, int], Cells]
    """Given a row that is written like the table, the table's first row and a width: the cells."""


def sheet_of(grid: Grid, layout: Layout) -> Sheet:
    header = layout.header_in(grid.headers)
    if header is None:
        start = _first_data_row(grid, layout)
        columns = layout.columns_without_header([row for row in grid.head if is_data(row)], grid.name)
        cells = grid.scan_below(start, start, max(columns.values()) + 1)
    else:
        start, columns = header + 1, layout.columns(grid.headers[header], grid.name)
        cells = grid.scan_below(header, start, len(grid.headers[header]) + 1)
    frame = cells.frame if cells.verbatim else cells.frame.select(_trimmed(pl.all()))
    flags = _row_flags(None if header is None else grid.headers[header], columns)
    read = frame.select(**{field: pl.nth(at) for field, at in columns.items()}, **flags).collect()
    fields = read.drop(flags) if cells.verbatim else pl.DataFrame(list(map(_unwrapped, read.drop(flags))))
    sheet = Sheet(grid.name, fields, start + 1, grid.line_word, cells.verbatim, layout.options.skip_bad_rows)
    leftmost = min(columns, key=columns.__getitem__)
    sheet.drop(read[_IS_COMMENT], "comment", quietly=True)
    if header is not None:
        sheet.drop(read[_IS_HEADER], "repeated header")
        _drop_rule(sheet)
        problem = (
            "is in a row with more fields than the header. Put quotes around values that hold the separator."
        )
        sheet.refuse(read[_OVERFLOWS], leftmost, problem)
    _drop_total(sheet, leftmost)
    return sheet


def _first_data_row(grid: Grid, layout: Layout) -> int:
    for number, row in enumerate(grid.head):
        if is_data(row):
            return number
    first = next((cell for row in grid.head for cell in row if cell), "")
    if len(layout.fields) == 1:
        raise InputError(
            f"{grid.name} starts with {first[:60]!r}. Put the header {layout.fields[0]} above it."
        )
    raise InputError(
        f"{grid.name} holds no table of two or more columns: it starts with {first[:60]!r}. "
        "Separate columns with commas, semicolons, tabs, bars or spaces."
    )


def _trimmed(cells: pl.Expr) -> pl.Expr:
    trimmed = cells.str.strip_chars()
    return pl.when(trimmed != "").then(trimmed).name.keep()


def _unwrapped(cells: pl.Series) -> pl.Series:
    """Some exports write ="007", to keep Excel from dropping the zeros."""
    return cells.str.replace(r'^="(.*)"$', "$1") if cells.str.starts_with('="').any() else cells


def _row_flags(header: Row | None, columns: dict[str, int]) -> dict[str, pl.Expr]:
    """Found in the same pass that reads the file, while its rows are in the processor's cache."""
    if header is None:
        return {_IS_COMMENT: pl.any_horizontal(map(pl.first().str.starts_with, COMMENT_MARKS))}
    return {
        _IS_COMMENT: pl.first().str.starts_with("# "),  # a hashtag may be an id
        _IS_HEADER: pl.all_horizontal(pl.nth(at) == header[at] for at in columns.values()),
        _OVERFLOWS: pl.nth(len(header)).is_not_null(),
    }


def _drop_rule(sheet: Sheet) -> None:
    first = sheet.cells.head(1).select(pl.concat_str(pl.all(), ignore_nulls=True)).to_series()
    if first.str.contains(_RULE).any():
        sheet.drop(pl.int_range(sheet.cells.height, eager=True) == 0, "line under the header", quietly=True)


def _drop_total(sheet: Sheet, column: str) -> None:
    """A last row that is labelled as a total, unless somebody in the table goes by that name."""
    last = sheet.cells[column].tail(_FOOTER_ROWS).drop_nulls().tail(1)
    if last.str.contains(_TOTAL).any():
        label = last.item()
        rows = sheet.cells.select(pl.any_horizontal(pl.all() == label)).to_series()
        if rows.sum() == 1:
            sheet.drop(rows, "totals row")
