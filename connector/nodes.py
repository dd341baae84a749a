"""Finds the node that stands for each user, and reads and writes our properties on it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import polars as pl

from swaygraph.connector.database import Database, Transaction
from swaygraph.connector.keys import as_ids, spellings, stored_keys
from swaygraph.connector.scans import Columns, Scan
from swaygraph.connector.schema import OUR_PROPERTIES

ALL_USERS = "MATCH (item:User)"
THESE_USERS = "MATCH (item:User) WHERE item.id IN $keys"

# An element id tells apart nodes that share a key. Only the key is proof, as element ids are reused.
_SET_PROPERTIES = """
UNWIND range(0, size($node) - 1) AS row
MATCH (user:User) WHERE elementId(user) = $node[row] AND ($key[row] IS NULL OR user.id = $key[row])
SET {assignments}
RETURN count(*)
"""


@dataclass(frozen=True, eq=False)
class Nodes:
    frame: pl.DataFrame
    """For each node: `user`, `numeric` (of its key), `node` (its element id), `chosen` and the properties read.

    Of the nodes that share an id, one is chosen: the same each time.
    """

    @classmethod
    def read(cls, database: Database, ids: pl.Series | None = None, properties: Sequence[str] = ()) -> Self:
        """The nodes with these ids, or all users."""
        columns = {"user": "item.id", "node": "elementId(item)"} | {
            name: f"item.{name}" for name in properties
        }
        returned = ", ".join(f"[item IN page | {value}] AS {name}" for name, value in columns.items())
        scan = Scan(
            ALL_USERS if ids is None else THESE_USERS,
            f"RETURN {returned}",
            lambda page: _nodes(page, properties),
        )
        found = scan.read(database, keys=None if ids is None else spellings(ids)).sort("node")
        return cls(
            found.with_columns(chosen=pl.col("user").is_first_distinct() & pl.col("user").is_not_null())
        )

    @cached_property
    def ids(self) -> pl.Series:
        return self.frame.filter("chosen")["user"]

    @cached_property
    def duplicates(self) -> pl.DataFrame:
        """The nodes that were passed over for another with their id."""
        return self.frame.filter(~pl.col("chosen"), pl.col("user").is_not_null())

    def missing(self, ids: pl.Series) -> pl.Series:
        return ids.filter(~ids.is_in(self.ids.implode()))

    def with_key_types(self, links: pl.DataFrame) -> pl.DataFrame:
        """Add `sourceNumeric` and `targetNumeric`, which are null for an end that has no node."""
        chosen = self.frame.filter("chosen")
        for end in ("source", "target"):
            types = chosen.select(pl.col("user").alias(end), pl.col("numeric").alias(f"{end}Numeric"))
            links = links.join(types, on=end, how="left", maintain_order="left")
        return links

    def ends(self, links: pl.DataFrame) -> dict[str, list[object]]:
        """Parameters that find both ends of links that have their key types."""
        keys = {end: stored_keys(links[end], links[f"{end}Numeric"]) for end in ("source", "target")}
        return keys | {"duplicates": self.duplicates["node"].to_list()}


def set_properties(transaction: Transaction, rows: pl.DataFrame) -> Counter[str]:
    """Give nodes the values in these rows of `Nodes.frame`. A null removes the property."""
    values = {name: rows[name].to_list() for name in rows.columns if name in OUR_PROPERTIES}
    statement = _SET_PROPERTIES.format(
        assignments=", ".join(f"user.{name} = ${name}[row]" for name in values)
    )
    keys = stored_keys(rows["user"], rows["numeric"])
    return Counter(users=transaction.value(statement, node=rows["node"].to_list(), key=keys, **values))


def _nodes(page: Columns, properties: Sequence[str]) -> pl.DataFrame:
    return pl.DataFrame(
        {
            "user": as_ids(page["user"]),
            "numeric": pl.Series([type(key) is not str for key in page["user"]], dtype=pl.Boolean),
            "node": pl.Series(page["node"], dtype=pl.String),
            **{name: pl.Series(page[name], dtype=OUR_PROPERTIES[name], strict=False) for name in properties},
        }
    )
