"""Reads millions of values as a few large records, since the driver's cost is per record."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import neo4j
import polars as pl

from swaygraph.connector.database import Database, Overloaded, Transaction

Columns = dict[str, list[Any]]

_PAGE = 10_000
_IN_PAGES = """
WITH collect(item) AS items
UNWIND range(0, size(items) - 1, $page) AS first
WITH items[first..first + $page] AS page
"""
_SINGLY = " WITH [item] AS page "


class Scan(NamedTuple):
    items: str
    """Cypher that gives one row for each `item`."""
    columns: str
    """A RETURN clause that makes lists from `page`, a list of items."""
    convert: Callable[[Columns], pl.DataFrame]

    def read(self, database: Database, /, **parameters: Any) -> pl.DataFrame:
        try:
            return database.reading(lambda transaction: self._frame(transaction, _IN_PAGES, parameters))
        except Overloaded:  # the list of all items did not fit in a transaction's memory
            return database.reading(lambda transaction: self._frame(transaction, _SINGLY, parameters))

    def _frame(self, transaction: Transaction, paging: str, parameters: dict[str, Any]) -> pl.DataFrame:
        records = transaction.run(self.items + paging + self.columns, page=_PAGE, **parameters)
        return pl.concat(map(self.convert, _full_pages(records)), how="diagonal_relaxed")


def _full_pages(records: neo4j.Result) -> Iterator[Columns]:
    page: Columns = defaultdict(list)
    for record in records:
        for name, values in zip(record.keys(), record, strict=True):
            page[name] += values
        if len(page[name]) >= _PAGE:
            yield page
            page = defaultdict(list)
    yield page
