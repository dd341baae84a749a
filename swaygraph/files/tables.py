"""The one reader of users' tables, from files, frames or graphs."""

from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

import polars as pl

from swaygraph.core.errors import InputError
from swaygraph.files.layout import Layout
from swaygraph.files.options import ReadOptions
from swaygraph.files.sheet import Sheet
from swaygraph.files.sources import Source, sheets_of
from swaygraph.files.times import read_times
from swaygraph.files.values import (
    as_numbers,
    as_trait,
    id_type_of,
    read_ids,
    read_numbers,
    read_whole_numbers,
)
from swaygraph.notices import warn

Columns = dict[str, pl.Series]

_DEFAULTS = ReadOptions()
_ENDS = ["source", "target"]
_LARGEST_WHOLE_NUMBER = 2**31 - 1
_EMPTY = "empty row"


class Table(NamedTuple):
    frame: pl.DataFrame
    """Ids are text, and times are UTC."""
    id_type: pl.DataType
    """The type that user ids came in."""
    dropped: dict[str, int]
    """How many rows were left out, by reason."""
    used_names: set[str]


def read_edges(source: Source, options: ReadOptions = _DEFAULTS, time_zone: str = "UTC") -> Table:
    """`source`, `target`, and `group` if there is one. Repeats and self-loops stay."""

    def convert(sheet: Sheet) -> Columns:
        return read_ids(sheet, _ENDS) | _labels(sheet, "group")

    return _read(source, Layout("edges", (("source",), ("target",)), options), convert)


def read_logins(source: Source, options: ReadOptions = _DEFAULTS, time_zone: str = "UTC") -> Table:
    """`user`, `time`, and `count`, which is 1 where none is given."""

    def convert(sheet: Sheet) -> Columns:
        columns = read_ids(sheet, ["user"]) | {"time": read_times(sheet, "time", options, time_zone)}
        if _has(sheet, "count"):
            columns["count"] = read_whole_numbers(sheet, "count", _LARGEST_WHOLE_NUMBER)
            sheet.mention(columns["count"].is_null(), "rows with no count taken as one log-in each")
        return columns

    table = _read(source, Layout("logins", (("user",), ("time",)), options), convert)
    count = pl.col("count").fill_null(1) if "count" in table.frame.columns else pl.lit(1, pl.Int64)
    return table._replace(frame=table.frame.with_columns(count=count))


def read_traces(source: Source, options: ReadOptions = _DEFAULTS, time_zone: str = "UTC") -> Table:
    """`cascade`, `user`, and either `time` or `step`. A table that has both is read by its steps."""

    def convert(sheet: Sheet) -> Columns:
        columns = read_ids(sheet, ["cascade"]) | read_ids(sheet, ["user"])
        if "time" in sheet.cells.columns and (options.maps("traces", "time") or not _has(sheet, "step")):
            return columns | {"time": read_times(sheet, "time", options, time_zone)}
        steps = read_whole_numbers(sheet, "step", _LARGEST_WHOLE_NUMBER)
        sheet.drop(steps.is_null(), "no step")
        return columns | {"step": steps}

    return _read(source, Layout("traces", (("cascade",), ("user",), ("time", "step")), options), convert)


def read_links(source: Source, options: ReadOptions = _DEFAULTS, time_zone: str = "UTC") -> Table:
    """`source`, `target`, `weight`, and `basis` if there is one."""

    def convert(sheet: Sheet) -> Columns:
        ends = read_ids(sheet, _ENDS)
        return ends | {"weight": _every_number(sheet, "weight")} | _labels(sheet, "basis")

    return _read(source, Layout("links", (("source",), ("target",), ("weight",)), options), convert)


def read_traits(source: Source, options: ReadOptions = _DEFAULTS, time_zone: str = "UTC") -> Table:
    """`user` and every other column, with one row for each user."""

    def convert(sheet: Sheet) -> Columns:
        traits = {column.name: column for column in sheet.cells if not column.dtype.is_nested()}
        return _one_row_each(sheet, traits | read_ids(sheet, ["user"]), "user")

    table = _read(source, Layout("users", (("user",),), options, keeps_others=True), convert)
    return table._replace(frame=table.frame.with_columns(map(as_trait, table.frame.drop("user"))))


def read_covariates(source: Source, options: ReadOptions = _DEFAULTS, time_zone: str = "UTC") -> Table:
    """`day`, and every column of numbers, with one row for each day."""

    def convert(sheet: Sheet) -> Columns:
        days = read_times(sheet, "date", options, time_zone).dt.convert_time_zone(time_zone).dt.date()
        others = [name for name in sheet.cells.columns if name not in ("date", "day")]
        numeric = [name for name in others if as_numbers(sheet.column(name)).count()]
        if not numeric:
            raise InputError(f"{sheet.name} has no column of numbers. Give one for each covariate.")
        if unused := [name for name in others if name not in numeric]:
            warn("columns without numbers left out", file=sheet.name, columns=unused)
        numbers = {name: _every_number(sheet, name) for name in numeric}
        return _one_row_each(sheet, {"date": days} | numbers, "date")

    table = _read(source, Layout("covariates", (("date",),), options, keeps_others=True), convert)
    return table._replace(frame=table.frame.rename({"date": "day"}))


def _read(source: Source, layout: Layout, convert: Callable[[Sheet], Columns]) -> Table:
    frames, ids = [], []
    dropped: Counter[str] = Counter()
    for sheet in sheets_of(source, layout):
        sheet.drop(
            sheet.cells.select(pl.all_horizontal(pl.all().is_null())).to_series(), _EMPTY, quietly=True
        )
        ids += [sheet.written_type(field) for field in layout.user_fields]
        try:
            frames.append(sheet.kept(convert(sheet)))
        except (pl.exceptions.InvalidOperationError, pl.exceptions.ComputeError) as error:
            cause = str(error).partition("\n")[0]
            raise InputError(f"{sheet.name}: {cause}. Give columns of text, numbers or times.") from error
        dropped += sheet.dropped
    frame = pl.concat(frames, how="diagonal_relaxed")
    if frame.is_empty() and dropped.keys() - {_EMPTY}:
        reasons = ", ".join(f"{reason} ({count:,})" for reason, count in dropped.items())
        raise InputError(f"{sheet.name} has no usable row: {reasons}. Check the export, and --columns.")
    return Table(frame, id_type_of(ids), dict(dropped), layout.used_names)


def _has(sheet: Sheet, name: str) -> bool:
    return name in sheet.cells.columns and (sheet.cells.is_empty() or sheet.cells[name].count() > 0)


def _labels(sheet: Sheet, name: str) -> Columns:
    return {name: sheet.cells[name].cast(pl.String)} if _has(sheet, name) else {}


def _every_number(sheet: Sheet, name: str) -> pl.Series:
    numbers = read_numbers(sheet, name)
    sheet.refuse(numbers.is_null(), name, "is missing. Give a number in every row.")
    return numbers


def _one_row_each(sheet: Sheet, columns: Columns, key: str) -> Columns:
    frame = pl.DataFrame(columns)
    if frame[key].is_duplicated().any():
        sheet.drop(~frame.select(pl.struct(pl.all()).is_first_distinct()).to_series(), "repeated row")
        again = frame[key].is_not_null() & ~frame[key].is_first_distinct()
        sheet.refuse(again, key, "came before, with other values. Keep one of the rows.")
    return columns
