"""Writes result tables: exactly as Parquet, and as CSV that is safe to open in a spreadsheet."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl
import polars.selectors as cs

from swaygraph.core.errors import SwaygraphError

_FORMULA = r"^(\s*[=+@-]|[\t\r\n])"
_NUMBER = r"^-[0-9]+(\.[0-9]+)?$"


def write_table(frame: pl.DataFrame, stem: Path) -> None:
    """Write `stem`.parquet and `stem`.csv."""
    with replacing(stem.with_name(f"{stem.name}.parquet")) as path:
        frame.write_parquet(path)
    with replacing(stem.with_name(f"{stem.name}.csv")) as path:
        safe_csv(frame).write_csv(path)


def safe_csv(frame: pl.DataFrame) -> pl.DataFrame:
    """Put an apostrophe before text that a spreadsheet would run as a formula.

    >>> safe_csv(pl.DataFrame({"user": ["=1+1", "-7", "ann"]}))["user"].to_list()
    ["'=1+1", '-7', 'ann']
    """
    texts = frame.select(cs.string(include_categorical=True) | cs.enum()).cast(pl.String)
    safe = frame.with_columns(map(_defused, texts))
    return safe.rename(
        dict(zip(safe.columns, _defused(pl.Series(safe.columns, dtype=pl.String)), strict=True))
    )


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A scratch file that takes the place of `path` once it is whole."""
    scratch = path.with_name(f".{path.name}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield scratch
            scratch.replace(path)
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        raise SwaygraphError(
            f"{path} cannot be written: {error.strerror or error}. Close it, or write elsewhere."
        ) from error


def _defused(texts: pl.Series) -> pl.Series:
    risky = texts.str.contains(_FORMULA)
    if not risky.any():
        return texts
    return ("'" + texts).zip_with(risky & ~texts.str.contains(_NUMBER), texts).alias(texts.name)
