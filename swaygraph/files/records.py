"""Reads sources whose columns have names and types: Parquet, JSON, and frames or graphs in memory."""

import io
from collections import Counter, deque
from collections.abc import Iterable
from dataclasses import replace
from itertools import islice
from typing import Any

import msgspec
import polars as pl

from swaygraph.core.errors import InputError
from swaygraph.files.layout import Layout
from swaygraph.files.sheet import Sheet

_SAMPLED_OBJECTS = 1000
_NESTING = "."


def read_frame(name: str, frame: pl.LazyFrame, layout: Layout) -> Sheet:
    while any(kind == pl.Struct for kind in frame.collect_schema().dtypes()):
        frame = frame.unnest(separator=_NESTING)
    columns = layout.columns(frame.collect_schema().names(), name)
    frame = frame.select(pl.nth(position).alias(field) for field, position in columns.items())
    kinds = frame.collect_schema()
    integers = {field: kinds[field] for field in layout.user_fields if kinds[field].is_integer()}
    cells = frame.with_columns(pl.col(list(integers)).cast(pl.String)).collect()  # never both in memory
    return Sheet(name, cells, skip_bad_rows=layout.options.skip_bad_rows, integer_ids=integers)


def read_pandas(name: str, frame: Any, layout: Layout) -> Sheet:
    """Only the columns in use are converted, so the others may hold anything."""
    frame = frame.reset_index([level for level in frame.index.names if level and level not in frame.columns])
    columns = layout.columns([str(column) for column in frame.columns], name)
    cells = {field: _from_pandas(frame.iloc[:, position]) for field, position in columns.items()}
    return Sheet(name, pl.DataFrame(cells), skip_bad_rows=layout.options.skip_bad_rows)


def read_graph(name: str, graph: Any, layout: Layout) -> Sheet:
    """An undirected edge gives both directions, and a lone node a self-loop, which keeps it a user."""
    if "source" not in layout.fields:
        raise InputError(f"{name} cannot be a graph. Give a path, or a pandas or polars frame.")
    edges = list(graph.edges(data=True))
    edges += [] if graph.is_directed() else [(target, source, data) for source, target, data in edges]
    lone = [node for node, degree in graph.degree if degree == 0]
    ends = _from_objects([edge[end] for end in (0, 1) for edge in edges] + lone)
    columns = {"source": ends[: len(edges)], "target": ends[len(edges) : 2 * len(edges)]}
    for key in {key for edge in edges for key in edge[2]} - columns.keys():
        if any(key in layout.names(field) for field in layout.fields):
            columns[key] = _from_objects([edge[2].get(key) for edge in edges])
    loops = pl.DataFrame(dict.fromkeys(("source", "target"), ends[2 * len(edges) :]))
    if "weight" in layout.fields and (not edges or layout.names("weight")[0] in columns):
        loops = loops.with_columns(pl.lit(0.0).alias(layout.names("weight")[0]))
    return read_frame(name, pl.concat([pl.DataFrame(columns), loops], how="diagonal_relaxed").lazy(), layout)


def read_json(name: str, data: bytes, layout: Layout) -> Sheet:
    """JSON Lines, or one array of objects. Values are read as text, since 42 and "42" are one user."""
    if data[:100].lstrip().startswith(b"["):
        objects = _decoded(name, data, list[msgspec.Raw])
        data = b"\n".join(msgspec.json.format(each, indent=-1) for each in objects)
    dropped: Counter[str] = Counter()
    if layout.options.skip_bad_rows:
        data, dropped["unreadable JSON"] = _without_broken_lines(data)
    sample = list(islice(_objects(name, data), _SAMPLED_OBJECTS))
    schema = _text_schema(sample)
    names = [each for field in layout.optional for each in layout.names(field)]
    late = [each for each in names if each not in schema and f'"{each}":'.encode() in data]
    try:
        sheet = read_frame(name, pl.scan_ndjson(data, schema=schema | dict.fromkeys(late, pl.String)), layout)
    except pl.exceptions.ComputeError:
        deque(_objects(name, data), maxlen=0)  # raises at the broken line, which polars does not name
        raise
    cells = sheet.cells.with_columns(_integers_restored(sheet.cells, sample, layout))
    return replace(sheet, cells=cells, line_word="object", dropped=dropped)


def _from_pandas(column: Any) -> pl.Series:
    import pandas as pd

    if column.dtype == object and pd.api.types.infer_dtype(column) not in ("string", "decimal", "bytes"):
        return _from_objects(column.where(column.notna(), None).tolist())
    if isinstance(column.dtype, pd.DatetimeTZDtype):  # polars knows no zone like +05:30
        column = column.dt.tz_convert("UTC")
    return pl.Series(column.rename(None))


def _from_objects(values: list[Any]) -> pl.Series:
    """Numbers stay numbers. Values of mixed or other types become text."""
    kinds = set(map(type, values)) - {type(None)}
    if all(hasattr(kind, "__index__") for kind in kinds):
        numbers = pl.Series(values, dtype=pl.Int64, strict=False)
        if numbers.null_count() == values.count(None):
            return numbers
    return pl.Series([None if value is None else str(value) for value in values], dtype=pl.String)


def _decoded(place: str, data: bytes, kind: Any) -> Any:
    try:
        return msgspec.json.decode(data, type=kind)
    except msgspec.DecodeError as error:
        raise InputError(
            f"{place}: {data[:60].decode(errors='replace').strip()!r} cannot be read ({error}). "
            "Write one whole JSON object on each line."
        ) from error


def _objects(name: str, data: bytes) -> Iterable[dict[str, Any]]:
    for number, line in enumerate(io.BytesIO(data), 1):
        if line.strip():
            yield _decoded(f"{name} line {number}", line, dict)


def _without_broken_lines(data: bytes) -> tuple[bytes, int]:
    lines = pl.read_lines(data).to_series().str.strip_chars()
    is_object = lines.str.json_path_match("$").str.starts_with("{").fill_null(False)
    return lines.filter(is_object).str.join("\n").item().encode(), int((~is_object & (lines != "")).sum())


def _text_schema(objects: list[dict[str, Any]]) -> dict[str, Any]:
    schema: dict[str, Any] = {}
    for key in dict.fromkeys(key for each in objects for key in each):
        nested = [each[key] for each in objects if each.get(key) and isinstance(each[key], dict)]
        schema[key] = pl.Struct(_text_schema(nested)) if nested else pl.String
    return schema


def _integers_restored(cells: pl.DataFrame, sample: list[dict[str, Any]], layout: Layout) -> list[pl.Series]:
    """Columns that were written as integers, if that loses nothing, so that ids return as they came."""
    restored = []
    for column in cells:
        names = layout.names(column.name) if column.name in layout.fields else [column.name]
        values = (_value_at(each, name) for each in sample for name in names)
        if {type(value) for value in values if value is not None} == {int}:
            numbers = column.cast(pl.Int64, strict=False)
            if numbers.cast(pl.String).equals(column):
                restored.append(numbers)
    return restored


def _value_at(value: Any, path: str) -> Any:
    for key in path.split(_NESTING):
        value = value.get(key) if isinstance(value, dict) else None
    return value
