"""Creates users and friendships, for someone who has no graph yet. What it makes is the owner's."""

from collections import Counter
from functools import partial
from typing import NamedTuple

import polars as pl

from swaygraph.connector.batches import Batches
from swaygraph.connector.database import Database, Transaction
from swaygraph.connector.graph import Graph
from swaygraph.connector.installation import await_indexes, indexed_properties
from swaygraph.connector.keys import stored_keys
from swaygraph.connector.nodes import Nodes
from swaygraph.core.executors import Progress

_BATCH = 25_000
_ENDS = ("source", "target")
_CREATE_USERS = "UNWIND $keys AS key CREATE (:User {id: key}) RETURN count(*)"
_CREATE_FRIENDSHIPS = """
UNWIND range(0, size($source) - 1) AS row
MATCH (source:User {id: $source[row]}) WHERE $duplicates = [] OR NOT elementId(source) IN $duplicates
MATCH (target:User {id: $target[row]}) WHERE $duplicates = [] OR NOT elementId(target) IN $duplicates
CREATE (source)-[:FRIENDS_WITH {group: $group[row]}]->(target)
RETURN count(*)
"""


class Loaded(NamedTuple):
    users: int = 0
    friendships: int = 0


def load_graph(
    graph: Graph, edges: pl.DataFrame, *, numeric: bool = False, progress: Progress | None = None
) -> Loaded:
    """Add what is missing, so that a second run adds nothing. New keys are numbers if `numeric`."""
    database = graph.database
    ids = pl.concat([edges[end].unique() for end in _ENDS]).unique().alias("user")
    new = Nodes.read(database).missing(ids).to_frame()
    number = pl.col("user").cast(pl.Int64, strict=False)
    new = new.with_columns(numeric=number.is_not_null() & numeric).sort(number, "user")
    missing = _distinct(edges).join(graph.friendships(), on=_ENDS, how="anti", maintain_order="left")

    counts = Batches(database, _create_users, _BATCH, lanes=2).send(new, "Creating users", progress)
    nodes = Nodes.read(database)
    _index_the_key(database, unique=nodes.duplicates.is_empty())
    batches = Batches(database, partial(_create_friendships, nodes=nodes), _BATCH, lanes=2)
    return Loaded(**counts + batches.send(nodes.with_key_types(missing), "Creating friendships", progress))


def _distinct(edges: pl.DataFrame) -> pl.DataFrame:
    """Sorted by source. A repeated link keeps its lowest group, as it does in `fit`."""
    ordered = edges.sort(*_ENDS, *(["group"] if "group" in edges else []))
    return ordered.filter(pl.any_horizontal(pl.col(end).ne_missing(pl.col(end).shift()) for end in _ENDS))


def _index_the_key(database: Database, *, unique: bool) -> None:
    """Built after the users, since filling an index is far quicker than updating it."""
    if database.schema.key not in indexed_properties(database):
        if unique:
            database.write("CREATE CONSTRAINT IF NOT EXISTS FOR (user:User) REQUIRE user.id IS UNIQUE")
        else:
            database.write("CREATE INDEX IF NOT EXISTS FOR (user:User) ON (user.id)")
    await_indexes(database)


def _create_users(transaction: Transaction, rows: pl.DataFrame) -> Counter[str]:
    return Counter(users=transaction.value(_CREATE_USERS, keys=stored_keys(rows["user"], rows["numeric"])))


def _create_friendships(transaction: Transaction, rows: pl.DataFrame, *, nodes: Nodes) -> Counter[str]:
    groups = rows["group"].to_list() if "group" in rows else None
    return Counter(friendships=transaction.value(_CREATE_FRIENDSHIPS, group=groups, **nodes.ends(rows)))
