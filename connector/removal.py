"""Takes out of the owner's graph what we put in, and nothing else."""

import time
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from typing import NamedTuple

import polars as pl

from swaygraph.connector import edges
from swaygraph.connector.batches import Batches
from swaygraph.connector.database import Database
from swaygraph.connector.differences import user_changes
from swaygraph.connector.indexes import drop_indexes
from swaygraph.connector.installation import claimed_properties, drop_record, installations
from swaygraph.connector.lease import Lease
from swaygraph.connector.nodes import Nodes, set_properties
from swaygraph.connector.schema import Schema
from swaygraph.core.errors import SwaygraphError
from swaygraph.core.executors import Progress

_POLL_SECONDS = 0.5


class Removed(NamedTuple):
    edges: int = 0
    users: int = 0
    indexes: int = 0


def uninstall(database: Database, label: str, progress: Progress | None = None) -> Removed:
    """The record goes last, so that an interrupted run can be repeated."""
    installed = installations(database).get(label)
    database = replace(database, schema=installed or Schema(label))
    lease = Lease(database)
    try:
        if installed:
            _wait_for(lease, database.options.lease_seconds)
        indexes = drop_indexes(database)
        removed = remove_ours(database, progress=progress)
        drop_record(database)
    finally:
        lease.release()
    return removed._replace(indexes=indexes)


def remove_ours(
    database: Database, ids: pl.Series | None = None, progress: Progress | None = None
) -> Removed:
    """From these users, or from all."""
    database.write("RETURN true")  # its bookmark makes a cluster's follower catch up before it is read
    database = replace(database, schema=installations(database).get(database.schema.label, database.schema))
    held = edges.edge_elements(database, ids)
    delete = partial(edges.delete_edges, now=datetime.now(UTC))
    counts = Batches(database, delete).send(held, "Removing edges", progress)

    claimed = claimed_properties(database)
    nodes = Nodes.read(database, ids, claimed).frame
    cleared = user_changes(nodes.select("user", *claimed).clear(), nodes)
    counts += Batches(database, set_properties, lanes=2).send(cleared, "Removing properties", progress)
    return Removed(counts["deleted"], counts["users"])


def _wait_for(lease: Lease, seconds: float) -> None:
    """A dead estimator's lease lapses, while a live one would put everything back."""
    deadline = time.monotonic() + seconds + _POLL_SECONDS
    while not lease.take():
        if time.monotonic() > deadline:
            raise SwaygraphError(f"An estimator is writing to this graph ({lease.holder()}). Stop it first.")
        time.sleep(_POLL_SECONDS)
