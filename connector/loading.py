"""Creates users and friendships, for someone who has no graph yet. What it makes is the owner's."""

from collections import Counter
from functools import partial
from typing import NamedTuple

import polars as pl

from swaygraph.connector.batches import Batches
from swaygraph.connector.database import Database, Transaction
from swaygraph.connector.graph import Graph
from swaygraph.connector.indexes import indexed_properties
from swaygraph.connector.nodes import ENDS, MATCH_ENDS, Nodes
from swaygraph.core.executors import Progress

_BATCH = 25_000
_CREATE_USERS = "UNWIND $keys AS key CREATE (:User {id: key}) RETURN count(*)"
_CREATE_FRIENDSHIPS = (
    MATCH_ENDS + "CREATE (source)-[:FRIENDS_WITH {group: $group[row]}]->(target) RETURN count(*)"
)
_UNIQUE_KEY = "CREATE CONSTRAINT IF NOT EXISTS FOR (user:User) REQUIRE user.id IS UNIQUE"


class Loaded(NamedTuple):
    users: int = 0
    friendships: int = 0


def load_graph(
    graph: Graph, edges: pl.DataFrame, *, numeric: bool = False, progress: Progress | None = None
) -> Loaded:
    """Add what is missing, so that a second run adds nothing. New keys are numbers if `numeric`."""
    database, held = graph.database, graph.friendships()
    ids = pl.concat([edges[end].unique() for end in ENDS]).unique()
    numeric = numeric and ids.cast(pl.Int64, strict=False).null_count() == 0  # Neo4j has no wider integer
    new = Nodes.read(database).missing(ids).cast(pl.Int64 if numeric else pl.String).sort().to_frame("key")
    counts = Batches(database, _create_users, _BATCH, lanes=2).send(new, "Creating users", progress)

    nodes = Nodes.read(database)
    _constrain_the_key(database, nodes)
    missing = _distinct(nodes.located(edges)).join(
        nodes.located(held), on=ENDS, how="anti", maintain_order="left"
    )
    batches = Batches(database, partial(_create_friendships, nodes=nodes), _BATCH, lanes=2)
    return Loaded(**counts + batches.send(missing.drop_nulls(ENDS), "Creating friendships", progress))


def _distinct(edges: pl.DataFrame) -> pl.DataFrame:
    """Sorted by source. A repeated link keeps its lowest group, as it does in `fit`."""
    ordered = edges.sort(*ENDS, *(["group"] if "group" in edges else []))
    return ordered.filter(pl.any_horizontal(pl.col(end).ne_missing(pl.col(end).shift()) for end in ENDS))


def _constrain_the_key(database: Database, nodes: Nodes) -> None:
    """After the users, since filling an index is far quicker than updating it."""
    if nodes.duplicates.is_empty() and database.schema.key not in indexed_properties(database):
        database.define(database.schema.adapt(_UNIQUE_KEY))


def _create_users(transaction: Transaction, rows: pl.DataFrame) -> Counter[str]:
    return Counter(users=transaction.value(_CREATE_USERS, keys=rows["key"].to_list()))


def _create_friendships(transaction: Transaction, rows: pl.DataFrame, *, nodes: Nodes) -> Counter[str]:
    groups = rows["group"].to_list() if "group" in rows else None
    return Counter(friendships=transaction.value(_CREATE_FRIENDSHIPS, group=groups, **nodes.ends(rows)))
