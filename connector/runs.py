"""Keeps the facts of the last run on one node, where Cypher can read them."""

import math
from collections.abc import Iterator, Mapping
from datetime import date, datetime
from typing import Any

import msgspec

from swaygraph.connector.database import Database, Transaction

_HELD = "MATCH (run:SwaygraphRun {label: 'User'}) RETURN properties(run)"
_RECORD = """
MERGE (run:SwaygraphRun {label: 'User'})
SET run = $facts, run.label = 'User', run.publishedAt = $now
"""


def facts_of(run: Mapping[str, Any]) -> dict[str, Any]:
    """Flat properties, since a node can hold no map. What is unknown is left out.

    >>> facts_of({"model": "robust", "logins": {"false_share": 0.01, "placebo": None}})
    {'model': 'robust', 'loginsFalseShare': 0.01}
    """
    return dict(_flattened(run, ()))


def run_differs(database: Database, facts: dict[str, Any]) -> bool:
    stamps = dict.fromkeys(("label", "publishedAt"))
    return [row[0] | stamps for row in database.read(_HELD)] != [facts | stamps]


def record_run(transaction: Transaction, facts: dict[str, Any], now: datetime) -> None:
    transaction.run(_RECORD, facts=facts, now=now)


def _flattened(value: Any, words: tuple[str, ...]) -> Iterator[tuple[str, Any]]:
    if isinstance(value, Mapping):
        for name, inner in value.items():
            yield from _flattened(inner, (*words, *str(name).replace("_", " ").split()))
    elif value is not None and not (isinstance(value, float) and math.isnan(value)):
        name = words[0] + "".join(word[0].upper() + word[1:] for word in words[1:])
        yield (
            name,
            value if isinstance(value, str | int | float | date) else msgspec.json.encode(value).decode(),
        )
