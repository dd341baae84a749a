"""Reads and writes our INFLUENCES edges. The property `swaygraph` tells them from the owner's."""

from collections import Counter
from datetime import datetime

import polars as pl

from swaygraph.connector.database import Database, Transaction
from swaygraph.connector.keys import as_ids, spellings
from swaygraph.connector.nodes import ENDS, MATCH_ENDS, Nodes, translated
from swaygraph.connector.scans import Columns, Scan
from swaygraph.connector.schema import EDGE_VALUES

_ALL = "MATCH ()-[item:INFLUENCES {swaygraph: 'User'}]->()"
_INTO = "MATCH (user:User) WHERE user.id IN $keys MATCH (user)<-[item:INFLUENCES {swaygraph: 'User'}]-()"
_TOUCHING = """
MATCH (user:User) WHERE user.id IN $keys MATCH (user)-[item:INFLUENCES {swaygraph: 'User'}]-()
WITH DISTINCT item
"""
_ELEMENTS = "RETURN [edge IN page | elementId(edge)] AS edge"
_END_KEYS = """,
       [edge IN page | CASE WHEN startNode(edge):User THEN startNode(edge).id END] AS source,
       [edge IN page | CASE WHEN endNode(edge):User THEN endNode(edge).id END] AS target"""
_END_ELEMENTS = """,
       [edge IN page | elementId(startNode(edge))] AS source,
       [edge IN page | elementId(endNode(edge))] AS target"""
_VALUES = """,
       [edge IN page | edge.basis] AS basis,
       [edge IN page | edge.weight] AS weight,
       [edge IN page | edge.low] AS low,
       [edge IN page | edge.high] AS high,
       [edge IN page | edge.confidence] AS confidence,
       [edge IN page | edge.evidence] AS evidence
"""

# An element id that was freed since we read it can name no edge of ours but one that we wrote just now.
_DELETE = """
UNWIND $edge AS element
MATCH ()-[edge:INFLUENCES {swaygraph: 'User'}]->()
WHERE elementId(edge) = element AND coalesce(edge.updatedAt <> $now, true)
DELETE edge
RETURN count(*)
"""
_UPDATE = """
UNWIND range(0, size($edge) - 1) AS row
MATCH ()-[edge:INFLUENCES {swaygraph: 'User'}]->()
WHERE elementId(edge) = $edge[row] AND coalesce(edge.updatedAt <> $now, true)
SET edge.weight = $weight[row], edge.low = $low[row], edge.high = $high[row],
    edge.confidence = $confidence[row], edge.evidence = $evidence[row], edge.updatedAt = $now
RETURN count(*)
"""
_CREATE = """
CREATE (source)-[:INFLUENCES {
    basis: $basis[row], weight: $weight[row], low: $low[row], high: $high[row],
    confidence: $confidence[row], evidence: $evidence[row], updatedAt: $now, swaygraph: 'User'
}]->(target)
RETURN count(*)
"""


def all_edges(database: Database, nodes: Nodes) -> pl.DataFrame:
    """With the element id as `edge`, and a null for an end that is no longer a user.

    The ends are looked up among all `nodes`, which takes half the time of reading their keys. A node that
    has reused an element id since then is new, and so has no edge of ours.
    """
    held = Scan(_ALL, _ELEMENTS + _END_ELEMENTS + _VALUES, _edges).read(database)
    return translated(held, ENDS, nodes.frame["node"], nodes.frame["user"])


def edges_into(database: Database, ids: pl.Series) -> pl.DataFrame:
    return Scan(_INTO, _ELEMENTS + _END_KEYS + _VALUES, _edges).read(database, keys=spellings(ids))


def edge_elements(database: Database, ids: pl.Series | None) -> pl.DataFrame:
    """Only `edge`, of those that touch these users, or of all."""
    scan = Scan(_ALL if ids is None else _TOUCHING, _ELEMENTS, _elements)
    return scan.read(database, keys=None if ids is None else spellings(ids))


def delete_edges(transaction: Transaction, rows: pl.DataFrame, *, now: datetime) -> Counter[str]:
    return Counter(deleted=transaction.value(_DELETE, edge=rows["edge"].to_list(), now=now))


def apply_changes(
    transaction: Transaction, changes: pl.DataFrame, *, nodes: Nodes, now: datetime
) -> Counter[str]:
    """An edge is updated in place, since saved Bloom scenes remember it by its element id."""
    counts: Counter[str] = Counter()
    for (action,), rows in changes.group_by("action"):
        if action == "delete":
            counts += delete_edges(transaction, rows, now=now)
        elif action == "update":
            values = rows.select("edge", *EDGE_VALUES).to_dict(as_series=False)
            counts["updated"] = transaction.value(_UPDATE, now=now, **values)
        else:
            values = rows.select("basis", *EDGE_VALUES).to_dict(as_series=False)
            counts["created"] = transaction.value(MATCH_ENDS + _CREATE, now=now, **values, **nodes.ends(rows))
    return counts


def _edges(page: Columns) -> pl.DataFrame:
    types = {"edge": pl.String(), "basis": pl.String(), **EDGE_VALUES}
    values = {name: pl.Series(page[name], dtype=kind, strict=False) for name, kind in types.items()}
    return pl.DataFrame({"source": as_ids(page["source"]), "target": as_ids(page["target"]), **values})


def _elements(page: Columns) -> pl.DataFrame:
    return pl.Series("edge", page["edge"], pl.String).to_frame()
