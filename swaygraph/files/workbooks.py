"""Reads Excel and OpenDocument workbooks."""

import fastexcel
import polars as pl

from swaygraph.core.errors import InputError
from swaygraph.files.grid import Cells, Grid, sheet_of
from swaygraph.files.layout import HEAD_ROWS, Layout
from swaygraph.files.sheet import Sheet


def read_workbook(name: str, data: bytes, layout: Layout) -> Sheet:
    try:
        book = fastexcel.read_excel(data)
        titles = _titles(name, book.sheet_names, layout.options.sheet_of(layout.table))
        grids = {title: _grid(f"{name}, sheet {title!r},", book, title) for title in titles}
    except fastexcel.FastExcelError as error:
        raise InputError(
            f"{name} cannot be opened as a workbook. Save it again, with no password."
        ) from error
    fitting = [title for title, grid in grids.items() if layout.header_in(grid.headers) is not None]
    if len(fitting) > 1:
        fitting = [title for title in fitting if title.strip().lower() == layout.table] or fitting
    if len(fitting) > 1:
        raise InputError(
            f"{name} could have the {layout.table} on each of the sheets {fitting}. "
            f"Choose one with --sheet {layout.table}=NAME."
        )
    return sheet_of(grids[(fitting or titles)[0]], layout)


def _titles(name: str, titles: list[str], chosen: str | None) -> list[str]:
    if chosen is not None and chosen not in titles:
        raise InputError(f"{name} has no sheet {chosen!r}. Give --sheet one of {titles}.")
    return titles if chosen is None else [chosen]


def _grid(name: str, book: fastexcel.ExcelReader, title: str) -> Grid:
    cells = book.load_sheet(title, header_row=None, skip_rows=0, dtypes="string").to_polars()
    head = [[(cell or "").strip() for cell in row] for row in cells.head(HEAD_ROWS).rows()]
    padded = cells.with_columns(beyond=pl.lit(None, pl.String))
    return Grid(name, "row", head, head, lambda _model, start, _width: Cells(padded.lazy().slice(start)))
