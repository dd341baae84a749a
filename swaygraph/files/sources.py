"""Opens whatever the user gave: a file in any format, a folder of parts, a frame or a graph."""

import glob
import io
import os
import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, TypeAlias

import polars as pl
from xopen import xopen

from swaygraph.core.errors import InputError
from swaygraph.files.decoding import as_utf8
from swaygraph.files.delimited import read_delimited
from swaygraph.files.layout import Layout
from swaygraph.files.records import read_frame, read_graph, read_json, read_pandas
from swaygraph.files.sheet import Sheet
from swaygraph.files.workbooks import read_workbook

if TYPE_CHECKING:
    import networkx as nx
    import pandas as pd

File: TypeAlias = str | os.PathLike[str]
Source: TypeAlias = "File | Sequence[File] | pl.DataFrame | pl.LazyFrame | pd.DataFrame | nx.Graph[object]"

_PARQUET, _ZIP, _OLD_EXCEL = b"PAR1", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_WORKBOOK_MEMBERS = {"[Content_Types].xml", "mimetype"}
_JSON = re.compile(rb'((```|//).*\n)*\s*(\[\s*)?\{\s*"')
_DAMAGE = (OSError, zlib.error, zipfile.BadZipFile, pl.exceptions.PolarsError)


def sheets_of(source: Source, layout: Layout) -> Iterator[Sheet]:
    name = f"The {layout.table} table"
    if isinstance(source, str | os.PathLike):
        try:
            yield from _from_path(Path(source).expanduser(), layout)
        except _DAMAGE as error:
            cause = str(error).partition("\n")[0]
            raise InputError(f"{source} cannot be read: {cause}. Check it, or export it again.") from error
    elif isinstance(source, list | tuple) and source and isinstance(source[0], str | os.PathLike):
        for path in source:
            yield from sheets_of(path, layout)
    elif isinstance(source, pl.DataFrame | pl.LazyFrame):
        yield read_frame(name, source.lazy(), layout)
    elif hasattr(source, "iloc") and hasattr(source, "columns"):
        yield read_pandas(name, source, layout)
    elif hasattr(source, "is_directed"):
        yield read_graph(name, source, layout)
    else:
        raise InputError(
            f"{name} is a {type(source).__name__}. Give a path, a pandas or polars frame, or a graph."
        )


def _from_path(path: Path, layout: Layout) -> Iterator[Sheet]:
    if (path / "_delta_log").is_dir():  # its folder also holds rows that were deleted
        yield read_frame(str(path), pl.scan_delta(str(path)), layout)
        return
    for part in _parts(path):
        if _is_parquet(part):
            yield read_frame(
                str(part), pl.scan_parquet(part, glob=False, hive_partitioning=part != path), layout
            )
        else:
            yield from _from_bytes(str(part), _decompressed(part), layout)


def _parts(path: Path) -> list[Path]:
    if path.is_dir():
        parts = [part for part in path.rglob("*") if part.is_file() and _is_part(part.relative_to(path))]
    else:
        parts = [path] if path.exists() else list(map(Path, glob.glob(str(path))))  # noqa: PTH207
    if not parts:
        raise InputError(f"There is no file at {path}. Give a local file, a folder of parts, or a pattern.")
    return sorted(parts)


def _is_part(path: PurePath) -> bool:
    """Exports come with markers and checksums, such as _SUCCESS and .part-0.crc."""
    return not any(name.startswith((".", "_")) and "=" not in name for name in path.parts)


def _is_parquet(path: Path) -> bool:
    if not path.is_file():  # a pipe can be read only once
        return False
    with path.open("rb") as file:
        return file.read(len(_PARQUET)) == _PARQUET


def _decompressed(path: Path) -> bytes:
    buffering = 0 if path.is_file() else -1  # a buffer would copy the whole file, but a pipe needs one
    with path.open("rb", buffering=buffering) as raw:
        try:
            with xopen(raw, "rb", threads=0) as file:
                return bytes(file.read())
        except Exception as error:  # each codec has a class of its own
            raise OSError(error) from error


def _from_bytes(name: str, data: bytes, layout: Layout) -> Iterator[Sheet]:
    if data.startswith(_PARQUET):
        yield read_frame(name, pl.scan_parquet(data), layout)
    elif data.startswith(_OLD_EXCEL):
        yield read_workbook(name, data, layout)
    elif data.startswith(_ZIP):
        yield from _from_archive(name, data, layout)
    else:
        text = as_utf8(name, data, layout.options.encoding_of(layout.table))
        if not text or text.isspace():
            raise InputError(f"{name} is empty. Export it again, with its header.")
        yield (read_json if _JSON.match(text) else read_delimited)(name, text, layout)


def _from_archive(name: str, data: bytes, layout: Layout) -> Iterator[Sheet]:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if _WORKBOOK_MEMBERS.intersection(archive.namelist()):
            yield read_workbook(name, data, layout)
            return
        for member in archive.infolist():
            if not member.is_dir() and _is_part(PurePath(member.filename)):
                yield from _from_bytes(f"{name}/{member.filename}", archive.read(member), layout)
