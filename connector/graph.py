"""Reads the owner's users and friendships."""

from functools import partial
from itertools import chain
from typing import NamedTuple, Self

import polars as pl
from neo4j.time import Date, DateTime

from swaygraph.connector.checks import graph_checks
from swaygraph.connector.database import Database
from swaygraph.connector.friendships import read_friendships
from swaygraph.connector.installation import claimed_properties
from swaygraph.connector.keys import as_ids
from swaygraph.connector.nodes import ALL_USERS, Nodes
from swaygraph.connector.options import GraphOptions
from swaygraph.connector.scans import Columns, Scan
from swaygraph.core.errors import Check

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
        return read_friendships(self.database)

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
