"""Reads the owner's users and friendships."""

from functools import partial
from itertools import chain
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl
from neo4j.time import Date, DateTime

from swaygraph.connector.checks import graph_checks
from swaygraph.connector.database import Database
from swaygraph.connector.installation import claimed_properties
from swaygraph.connector.keys import as_ids
from swaygraph.connector.nodes import ALL_USERS, Nodes
from swaygraph.connector.options import GraphOptions
from swaygraph.connector.scans import Columns, Scan
from swaygraph.core.errors import Check

_FRIENDS = """
RETURN [user IN page | user.id] AS source,
       [user IN page | [(user)-[friendship:FRIENDS_WITH]->(friend:User) | friend.id]] AS targets
"""
_FRIENDS_IN_GROUPS = """
RETURN [user IN page | user.id] AS source,
       [user IN page | [
           (user)-[friendship:FRIENDS_WITH]->(friend:User) | [friend.id, friendship.group]
       ]] AS targets
"""
_HAS_GROUPS = """
CALL db.propertyKeys() YIELD propertyKey WHERE propertyKey = 'group'
MATCH ()-[friendship:FRIENDS_WITH]->() WHERE friendship.group IS NOT NULL
RETURN true LIMIT 1
"""
_TRAITS = "RETURN [user IN page | user.id] AS user, [user IN page | properties(user)] AS traits"
_COUNTS = """
CALL () { MATCH (user:User) RETURN count(user) AS users }
CALL () { MATCH (:User)-[friendship:FRIENDS_WITH]->() RETURN count(friendship) AS friendships }
RETURN users, friendships
"""


class Fingerprint(NamedTuple):
    users: int
    friendships: int


class Graph:
    def __init__(self, options: GraphOptions) -> None:
        self.options = options
        self.database = Database.open(options)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.database.driver.close()

    def friendships(self) -> pl.DataFrame:
        """`source` and `target` as text, in the stored direction, and `group` if any friendship has one."""
        if self.database.read(_HAS_GROUPS):
            return Scan(ALL_USERS, _FRIENDS_IN_GROUPS, _grouped_friendships).read(self.database)
        return Scan(ALL_USERS, _FRIENDS, _friendships).read(self.database)

    def matching(self, ids: pl.Series) -> int:
        """How many of these distinct ids belong to a user."""
        return len(Nodes.read(self.database, ids).ids)

    def traits(self) -> pl.DataFrame:
        """`user`, and a column for each of the owner's scalar properties."""
        ours = [self.options.prefix + name for name in claimed_properties(self.database)]
        convert = partial(_traits, left_out={"user", self.options.key, *ours})
        found = Scan(ALL_USERS, _TRAITS, convert).read(self.database)
        return found.drop_nulls("user").unique("user", keep="first", maintain_order=True)

    def fingerprint(self) -> Fingerprint:
        """Neo4j's own counts, so one addition and one removal between two calls go unseen."""
        return Fingerprint(*self.database.read(_COUNTS)[0])

    def checks(self) -> list[Check]:
        return graph_checks(self.database)


def _friendships(page: Columns) -> pl.DataFrame:
    return _pairs(page, list(chain.from_iterable(page["targets"]))).drop_nulls()


def _grouped_friendships(page: Columns) -> pl.DataFrame:
    friends = list(chain.from_iterable(page["targets"]))
    groups = pl.Series([None if group is None else str(group) for _, group in friends], dtype=pl.String)
    return (
        _pairs(page, [key for key, _ in friends]).with_columns(group=groups).drop_nulls(["source", "target"])
    )


def _pairs(page: Columns, targets: list[Any]) -> pl.DataFrame:
    counts = np.fromiter(map(len, page["targets"]), np.int64)
    sources = as_ids(page["source"]).gather(np.repeat(np.arange(len(counts)), counts))
    return pl.DataFrame({"source": sources, "target": as_ids(targets)})


def _traits(page: Columns, left_out: set[str]) -> pl.DataFrame:
    names = sorted(set(chain.from_iterable(page["traits"])) - left_out)
    columns = [
        pl.Series(name, [_scalar(row.get(name)) for row in page["traits"]], strict=False) for name in names
    ]
    scalars = [column for column in columns if column.dtype != pl.Null]
    return pl.DataFrame([as_ids(page["user"]).alias("user"), *scalars])


def _scalar(value: object) -> object:
    if isinstance(value, DateTime):
        value = value.date()
    if isinstance(value, Date):
        return value.to_native()
    return value if isinstance(value, str | int | float) else None
