"""Writes differences only, with absolute values, under a lease."""

import functools
from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple, Self

import polars as pl

from swaygraph.connector.batches import Batches, Write
from swaygraph.connector.database import Transaction
from swaygraph.connector.edges import apply_changes
from swaygraph.connector.graph import Graph
from swaygraph.connector.installation import claim_properties, install, require_no_clash
from swaygraph.connector.lease import Lease, LeaseLost
from swaygraph.connector.nodes import set_properties
from swaygraph.connector.plans import Plan, full_plan, partial_plan, properties_plan
from swaygraph.connector.removal import Removed, remove_ours
from swaygraph.connector.runs import facts_of, record_run, run_differs
from swaygraph.connector.schema import CENTRALITIES
from swaygraph.core.errors import InputError
from swaygraph.core.executors import Progress

_MARK = """
MATCH ()-[edge:INFLUENCES]->() WITH count(edge) AS edges
OPTIONAL MATCH (installation:Swaygraph {label: 'User'})
RETURN installation.revision, edges
"""


class Changed(NamedTuple):
    targets: pl.Series
    """The users whose incoming edges are given, in full."""


class Written(NamedTuple):
    created: int = 0
    updated: int = 0
    deleted: int = 0
    users: int = 0
    """Users whose properties changed."""
    unmatched: int = 0
    """Ids that no node has."""
    skipped: int = 0
    """Edges that were not written, for want of a node at either end."""


class _Mark(NamedTuple):
    """Moves when anyone else publishes, restores a backup, or adds or deletes an INFLUENCES relationship."""

    revision: str | None
    edges: int


class Publisher:
    def __init__(self, graph: Graph, progress: Progress | None = None) -> None:
        self._database = graph.database
        self._progress = progress
        self._lease = Lease(graph.database)
        self._left: _Mark | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._lease.release()

    def acquire(self) -> bool:
        """Whether this is now the one writer. Cheap enough to call before each pass."""
        if holder := self._lease.holder():
            return self._lease.is_ours(holder)
        install(self._database)
        return self._lease.take()

    def holder(self) -> str | None:
        """The host and process that hold the lease."""
        return self._lease.holder()

    def intact(self) -> bool:
        """Whether Neo4j is as this publisher left it. If not, only a full publish makes it right."""
        return self._mark() == self._left

    def publish(
        self,
        influences: pl.DataFrame,
        users: pl.DataFrame,
        run: Mapping[str, Any],
        *,
        partial: Changed | None = None,
        dry_run: bool = False,
    ) -> Written:
        """Make our edges and user properties equal these: all of them, or only the `partial` part."""
        if dry_run:
            require_no_clash(self._database)
            return _foreseen(self._plan(influences, users, partial))
        if not self.acquire():
            raise LeaseLost(f"Another writer holds the lease in Neo4j ({self.holder()}). Stop it, or wait.")
        if partial is None:
            install(self._database)  # an index may have been dropped
        before = self._mark()
        ends_intact, self._left = partial is None or before == self._left, None
        written = self._carry_out(self._plan(influences, users, partial), facts_of(run))
        if ends_intact:
            self._left = _Mark(self._mark().revision, before.edges + written.created - written.deleted)
        return written

    def write_properties(self, frame: pl.DataFrame) -> Written:
        """Replace these centralities on all users. It needs no lease, as the estimator never writes them."""
        if unknown := set(frame.columns) - {"user", *CENTRALITIES}:
            raise InputError(f"{sorted(unknown)} cannot be written to Neo4j. Give {CENTRALITIES.names()}.")
        install(self._database)
        plan = properties_plan(self._database, frame)
        claim_properties(self._database, plan.properties)
        return Written(**self._write_users(set_properties, plan), unmatched=plan.unmatched)

    def erase(self, ids: pl.Series | Sequence[str]) -> Removed:
        """Remove our edges and properties from these users. It needs no lease, as it only removes."""
        return remove_ours(self._database, pl.Series(ids))

    def _plan(self, influences: pl.DataFrame, users: pl.DataFrame, partial: Changed | None) -> Plan:
        if partial is None:
            return full_plan(self._database, influences, users)
        return partial_plan(self._database, influences, users, partial.targets)

    def _carry_out(self, plan: Plan, facts: dict[str, Any]) -> Written:
        now = datetime.now(UTC)

        def finish(transaction: Transaction) -> None:
            record_run(transaction, facts, now)
            self._lease.fence(transaction)

        claim_properties(self._database, plan.properties)
        counts = self._write_edges(plan, now) + self._write_users(self._fenced(set_properties), plan)
        if counts or run_differs(self._database, facts):
            self._database.writing(finish, timed=True)
        lost_meanwhile = _foreseen(plan).created - counts["created"]
        return Written(**counts, unmatched=plan.unmatched, skipped=plan.skipped + lost_meanwhile)

    def _write_edges(self, plan: Plan, now: datetime) -> Counter[str]:
        write = self._fenced(functools.partial(apply_changes, nodes=plan.nodes, now=now))
        # A commit that adds or deletes edges locks their neighbours, which a second lane may have changed.
        lanes = 2 if set(plan.edges["action"].unique()) in ({"create"}, {"update"}) else 1
        batches = Batches(self._database, write, lanes=lanes, together="target")
        return batches.send(plan.edges, "Writing edges", self._progress)

    def _write_users(self, write: Write, plan: Plan) -> Counter[str]:
        return Batches(self._database, write, lanes=2).send(plan.users, "Writing users", self._progress)

    def _fenced(self, write: Write) -> Write:
        def write_then_check(transaction: Transaction, rows: pl.DataFrame) -> Counter[str]:
            counts = write(transaction, rows)
            self._lease.fence(transaction)
            return counts

        return write_then_check

    def _mark(self) -> _Mark:
        return _Mark(*self._database.read(_MARK)[0])


def _foreseen(plan: Plan) -> Written:
    created, updated, deleted = (
        int(plan.edges["action"].eq(kind).sum()) for kind in ("create", "update", "delete")
    )
    return Written(created, updated, deleted, len(plan.users), plan.unmatched, plan.skipped)
