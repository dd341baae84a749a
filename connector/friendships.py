"""Reads all friendships. A friend comes as an element id, since reading their key takes Neo4j far longer."""

from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from swaygraph.connector.database import Database
from swaygraph.connector.keys import as_ids
from swaygraph.connector.nodes import ALL_USERS, ENDS, translated
from swaygraph.connector.scans import Columns, Scan

# One statement gives the users and their friends, since an element id may be reused after a transaction.
_COLUMNS = """
RETURN [user IN page | user.id] AS user,
       [user IN page | elementId(user)] AS node,
       [user IN page | [(user)-[friendship:FRIENDS_WITH]->(friend) | {friend}]] AS friends
"""
# Neo4j would scan the graph before it asked for the keys, if these two were one statement.
_KNOWS_GROUPS = "CALL db.propertyKeys() YIELD propertyKey WHERE propertyKey = 'group' RETURN true"
_HAS_GROUPS = "MATCH ()-[friendship:FRIENDS_WITH]->() WHERE friendship.group IS NOT NULL RETURN true LIMIT 1"


def read_friendships(database: Database) -> pl.DataFrame:
    grouped = database.read(_KNOWS_GROUPS) and database.read(_HAS_GROUPS)
    friend = "[elementId(friend), friendship.group]" if grouped else "elementId(friend)"
    scan = Scan(ALL_USERS, _COLUMNS.format(friend=friend), _with_groups if grouped else _without_groups)
    rows = scan.read(database)
    nodes = rows.select("user", "node").filter(pl.col("node").ne_missing(pl.col("node").shift()))
    pairs = translated(rows, ["friend"], nodes["node"], nodes["user"]).drop("node")
    return pairs.rename({"user": "source", "friend": "target"}).drop_nulls(ENDS)


def _without_groups(page: Columns) -> pl.DataFrame:
    users, friends = _flattened(page, None)
    return users.with_columns(friend=_digests(friends))


def _with_groups(page: Columns) -> pl.DataFrame:
    users, friends = _flattened(page, (None, None))
    return users.with_columns(
        friend=_digests([node for node, _ in friends]),
        group=pl.Series([None if group is None else str(group) for _, group in friends], dtype=pl.String),
    )


def _flattened(page: Columns, nobody: object) -> tuple[pl.DataFrame, list[Any]]:
    """A row for each friendship. A user who starts none gets one with `nobody`, as others may name them."""
    friends = [named or [nobody] for named in page["friends"]]
    users = pl.DataFrame({"user": as_ids(page["user"]), "node": _digests(page["node"])})
    counts = np.fromiter(map(len, friends), np.int64)
    return users[np.repeat(np.arange(len(counts)), counts)], list(chain.from_iterable(friends))


def _digests(elements: list[str | None]) -> pl.Series:
    """A quarter of an element id's size. At 128 bits, the chance that two agree is negligible."""
    texts = pl.Series(elements, dtype=pl.String)
    high, low = (texts.hash(seed).cast(pl.UInt128) for seed in (1, 2))
    return high * pl.Series([2**64], dtype=pl.UInt128) + low
