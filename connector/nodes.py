"""Finds the node that stands for each user, and reads and writes our properties on it.

Users are found by their key. A write then goes to the element id that was found, which is quicker than
a second index seek and tells apart nodes that share a key. It checks the key again, since Neo4j reuses
the element id of a deleted node.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import polars as pl

from swaygraph.connector.database import Database, Transaction
from swaygraph.connector.keys import as_ids, spellings
from swaygraph.connector.scans import Columns, Scan
from swaygraph.connector.schema import OUR_PROPERTIES

ENDS = ("source", "target")
ALL_USERS = "MATCH (item:User)"
MATCH_ENDS = """
UNWIND range(0, size($source) - 1) AS row
MATCH (source:User) WHERE elementId(source) = $source[row] AND toStringOrNull(source.id) = $sourceKey[row]
MATCH (target:User) WHERE elementId(target) = $target[row] AND toStringOrNull(target.id) = $targetKey[row]
"""
"""Takes the parameters of `Nodes.ends`."""

_THESE_USERS = "MATCH (item:User) WHERE item.id IN $keys"
_COLUMNS = """
RETURN [user IN page | user.id] AS user,
       [user IN page | coalesce(toStringOrNull(user.id), '')] AS key,
       [user IN page | elementId(user)] AS node
"""
_SET_PROPERTIES = """
UNWIND range(0, size($node) - 1) AS row
MATCH (user:User) WHERE elementId(user) = $node[row] AND coalesce(toStringOrNull(user.id), '') = $key[row]
SET {assignments}
RETURN count(*)
"""


@dataclass(frozen=True, eq=False)
class Nodes:
    frame: pl.DataFrame
    """A row for each node: `user`, `key` (as Cypher prints it), `numeric`, `node` (its element id), `chosen`,
    and the properties that were read. Of the nodes that share an id, the same one is chosen each time."""

    @classmethod
    def read(cls, database: Database, ids: pl.Series | None = None, properties: Sequence[str] = ()) -> Self:
        """The nodes with these ids, or all users."""
        columns = _COLUMNS + "".join(f", [user IN page | user.{name}] AS {name}" for name in properties)
        scan = Scan(
            ALL_USERS if ids is None else _THESE_USERS, columns, lambda page: _nodes(page, properties)
        )
        found = scan.read(database, keys=None if ids is None else spellings(ids))
        chosen = pl.col("user").is_first_distinct() & pl.col("user").is_not_null()
        return cls(found.sort(pl.col("node").str.len_bytes(), "node").with_columns(chosen=chosen).rechunk())

    @cached_property
    def ids(self) -> pl.Series:
        return self.frame.filter("chosen")["user"]

    @cached_property
    def duplicates(self) -> pl.Series:
        """The id of each node that was passed over for another."""
        return self.frame.filter(~pl.col("chosen"))["user"].drop_nulls()

    def missing(self, ids: pl.Series) -> pl.Series:
        return ids.filter(~ids.is_in(self.ids.implode()))

    def located(self, links: pl.DataFrame) -> pl.DataFrame:
        """With `source` and `target` as rows of `frame`, and null for an end that has no node."""
        return translated(links, ENDS, self.ids, self.frame["chosen"].arg_true())

    def ends(self, located: pl.DataFrame) -> dict[str, list[str]]:
        return {
            end + suffix: self.frame[column].gather(located[end]).to_list()
            for end in ENDS
            for suffix, column in (("", "node"), ("Key", "key"))
        }


def translated(rows: pl.DataFrame, columns: Sequence[str], old: pl.Series, new: pl.Series) -> pl.DataFrame:
    """With each `old` value in these columns replaced by the `new` one, and any other by null."""
    # As an expression, it would build its hash table anew for each chunk of the rows.
    return rows.with_columns(
        rows[name].replace_strict(old, new, default=None, return_dtype=new.dtype) for name in columns
    )


def set_properties(transaction: Transaction, rows: pl.DataFrame) -> Counter[str]:
    """The rows hold `node`, `key` and the new values. A null removes the property."""
    assignments = ", ".join(f"user.{name} = ${name}[row]" for name in rows.drop("node", "key").columns)
    statement = _SET_PROPERTIES.format(assignments=assignments)
    return Counter(users=transaction.value(statement, **rows.to_dict(as_series=False)))


def _nodes(page: Columns, properties: Sequence[str]) -> pl.DataFrame:
    types = {"key": pl.String(), "node": pl.String()} | {name: OUR_PROPERTIES[name] for name in properties}
    return pl.DataFrame(
        {
            "user": as_ids(page["user"]),
            "numeric": pl.Series([type(key) is not str for key in page["user"]], dtype=pl.Boolean),
            **{name: pl.Series(page[name], dtype=kind, strict=False) for name, kind in types.items()},
        }
    )
