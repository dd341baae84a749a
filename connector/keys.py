"""Ids are text here, while a key in Neo4j may be text or a whole number. 42 and "42" are one user."""

from typing import Any

import polars as pl


def as_ids(keys: list[Any]) -> pl.Series:
    """Null stands for a key that can be no id.

    >>> as_ids([42, "007", 7.0, 1.5, None]).to_list()
    ['42', '007', '7', None, None]
    """
    types = set(map(type, keys))
    if types == {int}:
        return pl.Series(keys, dtype=pl.Int64).cast(pl.String)
    return pl.Series(keys if types == {str} else [_as_id(key) for key in keys], dtype=pl.String)


def spellings(ids: pl.Series) -> list[str | int]:
    """Every key under which these users could be stored.

    >>> spellings(pl.Series(["42", "007", "ada"]))
    ['42', '007', 'ada', 42]
    """
    texts = ids.cast(pl.String).drop_nulls().unique(maintain_order=True)
    numbers = texts.cast(pl.Int64, strict=False)
    return texts.to_list() + numbers.filter(numbers.cast(pl.String) == texts).to_list()


def _as_id(key: object) -> str | None:
    if isinstance(key, float) and key.is_integer():  # JavaScript clients store every number as a float
        key = int(key) if abs(key) < 2**63 else None
    return str(key) if type(key) in (str, int) else None
