"""Reads columns of ids and of numbers."""

import polars as pl

from swaygraph.files.sheet import Sheet

_EXACT_IN_FLOAT: dict[pl.DataType, int] = {pl.Float32(): 2**24, pl.Float64(): 2**53}
_ROUNDED_BY_SPREADSHEETS_FROM = 1e11
_GAP = r"[,\s']"
_INTEGER = rf"^-?((0|[1-9][0-9]*)(\.0+|(\.[0-9]+)?[eE]\+[0-9]+)?|[1-9][0-9]{{0,2}}({_GAP}[0-9]{{3}})+)$"
_NO_VALUE = ("", "na", "n/a", "#n/a", "nan", "null", "none", "nat", "\\n", "-")
_SAMPLE = 100


def id_type_of(written: list[pl.DataType]) -> pl.DataType:
    """The type in which these ids go back to the caller."""
    kinds = {pl.Int64() if kind.is_float() else kind for kind in written} - {pl.Null()}
    if len(kinds) == 1 and not kinds & {pl.Binary(), pl.Object()}:
        return kinds.pop()
    if kinds and all(kind.is_integer() for kind in kinds):
        return pl.Int128() if kinds & {pl.UInt64(), pl.Int128()} else pl.Int64()
    return pl.String()


def read_ids(sheet: Sheet, names: list[str]) -> dict[str, pl.Series]:
    """Columns of one kind of id, as text. Rows that lack one are dropped."""
    ids = {name: _as_text(sheet, name) for name in names}
    for name, column in ids.items():
        may_be_empty = sheet.verbatim and not sheet.written_type(name).is_numeric()
        sheet.drop((column == "").fill_null(True) if may_be_empty else column.is_null(), f"no {name}")
    if not sheet.verbatim and _are_formatted_integers([sheet.column(name) for name in names]):
        return {name: _as_integer_text(sheet, name) for name in names}
    return ids


def read_numbers(sheet: Sheet, name: str) -> pl.Series:
    """Floats, with null where the cell is empty."""
    cells = sheet.column(name)
    numbers = as_numbers(cells)
    if numbers.null_count() > cells.null_count():
        problem = "is not a number. Write it in plain digits, like 1234.5, with no thousands separator."
        sheet.refuse(numbers.is_null() & ~is_blank(cells), name, problem)
    return numbers


def read_whole_numbers(sheet: Sheet, name: str, highest: int) -> pl.Series:
    cells = sheet.cells[name]
    numbers = cells if cells.dtype == pl.Int64 else read_numbers(sheet, name)
    wrong = ~numbers.is_between(0, highest) | (numbers != numbers.floor())
    sheet.refuse(wrong, name, f"must be a whole number from 0 to {highest:,}.")
    return numbers.cast(pl.Int64, strict=False)


def as_numbers(cells: pl.Series) -> pl.Series:
    """Null for what is no finite number. A comma is decimal, unless it could stand between thousands.

    >>> as_numbers(pl.Series(["0,125", "1 200", "1,200", "inf"])).to_list()
    [0.125, 1200.0, None, None]
    """
    if not (cells.dtype.is_numeric() or cells.dtype == pl.Boolean):
        cells = cells.cast(pl.String, strict=False)
    numbers = cells.cast(pl.Float64, strict=False)
    if cells.dtype == pl.String and numbers.null_count() > cells.null_count():
        digits = cells.str.normalize("NFKC").str.replace_all(r"[ '](\d{3})", "$1").str.strip_chars()
        digits = digits.str.to_lowercase().replace({"true": "1", "false": "0"})
        unclear = digits.str.contains(r"^[-+]?[1-9]\d{0,2},\d{3}$").fill_null(False)
        numbers = digits.str.replace(",", ".").cast(pl.Float64, strict=False).set(unclear, None)
    return numbers if numbers.is_finite().all() else numbers.set(~numbers.is_finite().fill_null(True), None)


def is_blank(cells: pl.Series) -> pl.Series:
    """Empty, or a marker of no value. Never ask this of ids: NA is somebody."""
    if cells.dtype == pl.String:
        return cells.str.strip_chars().str.to_lowercase().is_in(_NO_VALUE).fill_null(True)
    return cells.is_nan().fill_null(True) if cells.dtype.is_float() else cells.is_null()


def as_trait(cells: pl.Series) -> pl.Series:
    """Text that is all numbers becomes numbers. Codes with leading zeros stay text."""
    if cells.dtype != pl.String or cells.str.contains(r"^0\d").any():
        return cells
    numbers = as_numbers(cells)
    return numbers if (numbers.is_not_null() | is_blank(cells)).all() else cells


def _as_text(sheet: Sheet, name: str) -> pl.Series:
    cells = sheet.cells[name]
    if cells.dtype.is_float():  # as pandas holds integers once one is missing
        cells = cells.fill_nan(None)
        inexact = (cells != cells.floor()) | (cells.abs() >= _EXACT_IN_FLOAT.get(cells.dtype, 0))
        if inexact.any():
            raise sheet.error(
                inexact, name, "is a float, which may have lost digits. Give ids as text or integers."
            )
        return cells.cast(pl.Int64).cast(pl.String)
    if cells.dtype == pl.Object:
        return pl.Series([None if cell is None else str(cell) for cell in cells], dtype=pl.String)
    if cells.dtype == pl.Binary and (cells.bin.size() == 16).all():
        return cells.bin.encode("hex").str.replace(r"(.{8})(.{4})(.{4})(.{4})", "$1-$2-$3-$4-")
    return cells.cast(pl.String)


def _are_formatted_integers(columns: list[pl.Series]) -> bool:
    """R writes 1e+05, pandas 12.0 and Excel 1,200. Among other ids, such spellings are ids themselves."""
    return (
        all(column.head(_SAMPLE).str.contains(_INTEGER).all() for column in columns)
        and any(column.cast(pl.Int64, strict=False).count() < column.count() for column in columns)
        and all(column.str.contains(_INTEGER).all() for column in columns)
    )


def _as_integer_text(sheet: Sheet, name: str) -> pl.Series:
    cells = sheet.column(name).str.replace_all(_GAP, "").str.replace(r"\.0+$", "")
    numbers = cells.cast(pl.Float64)
    has_exponent = cells.str.contains("+", literal=True).fill_null(False)
    rounded = has_exponent & ((numbers.abs() >= _ROUNDED_BY_SPREADSHEETS_FROM) | (numbers != numbers.floor()))
    if rounded.any():
        raise sheet.error(rounded, name, "has lost digits in a spreadsheet. Export the ids again, as text.")
    return numbers.cast(pl.Int64, strict=False).cast(pl.String).zip_with(has_exponent, cells)
