"""Works out, by reading alone, what a publish must write."""

from typing import NamedTuple

import polars as pl
import structlog

from swaygraph.connector.database import Database
from swaygraph.connector.differences import checked_edges, checked_users, edge_changes, user_changes
from swaygraph.connector.edges import all_edges, edges_into
from swaygraph.connector.installation import claimed_properties
from swaygraph.connector.nodes import Nodes
from swaygraph.connector.schema import USER_PROPERTIES
from swaygraph.core.errors import InputError

_IS_NEW = pl.col("action") == "create"

log = structlog.get_logger()


class Plan(NamedTuple):
    nodes: Nodes
    edges: pl.DataFrame
    """Rows of `edge_changes`, located in `nodes`."""
    users: pl.DataFrame
    """Rows of `user_changes`."""
    unmatched: int
    skipped: int

    @property
    def properties(self) -> list[str]:
        return self.users.drop("node", "key").columns


def full_plan(database: Database, influences: pl.DataFrame, users: pl.DataFrame) -> Plan:
    wanted, values = checked_edges(influences), _values(database, users, USER_PROPERTIES.names())
    named, nodes = _named(wanted, values), Nodes.read(database, None, values.columns[1:])
    _require_a_match(database, nodes, named)
    changes = edge_changes(wanted, all_edges(database, nodes))
    return _plan(nodes, changes, user_changes(values, nodes.frame), named)


def partial_plan(
    database: Database, influences: pl.DataFrame, users: pl.DataFrame, targets: pl.Series
) -> Plan:
    wanted = checked_edges(influences).filter(pl.col("target").is_in(targets.cast(pl.String).implode()))
    changes = edge_changes(wanted, edges_into(database, targets))
    values = _values(database, users, [name for name in USER_PROPERTIES if name in users])
    named = _named(changes.filter(_IS_NEW), values)
    nodes = Nodes.read(database, named, values.columns[1:])
    return _plan(nodes, changes, user_changes(values, nodes.frame.join(values, on="user", how="semi")), named)


def properties_plan(database: Database, users: pl.DataFrame) -> Plan:
    values = _values(database, users, users.drop("user").columns)
    nodes = Nodes.read(database, None, values.columns[1:])
    _require_a_match(database, nodes, values["user"])
    return Plan(
        nodes, pl.DataFrame(), user_changes(values, nodes.frame), len(nodes.missing(values["user"])), 0
    )


def _values(database: Database, users: pl.DataFrame, names: list[str]) -> pl.DataFrame:
    """A property that we have no value for, and never wrote, may be the owner's. It is not looked at."""
    values, claimed = checked_users(users, names), claimed_properties(database)
    return values.select("user", *(name for name in names if name in claimed or values[name].count()))


def _named(edges: pl.DataFrame, users: pl.DataFrame) -> pl.Series:
    return pl.concat([edges["source"], edges["target"], users["user"]]).unique()


def _plan(nodes: Nodes, edges: pl.DataFrame, users: pl.DataFrame, named: pl.Series) -> Plan:
    found = pl.all_horizontal(pl.col("source", "target").is_not_null())
    possible = nodes.located(edges).filter(found | ~_IS_NEW)
    return Plan(nodes, possible, users, len(nodes.missing(named)), len(edges) - len(possible))


def _require_a_match(database: Database, nodes: Nodes, ids: pl.Series) -> None:
    schema = database.schema
    if 0 < len(nodes.missing(ids)) == len(ids):
        raise InputError(
            f"None of the {len(ids):,} users, such as {ids.min()!r}, is the {schema.key} of a "
            f":{schema.label}. Nothing was written. Check --label and --key, or run `swaygraph load-graph`."
        )
    if len(nodes.duplicates):
        log.warning("nodes with a duplicate key are not written to", nodes=len(nodes.duplicates))
