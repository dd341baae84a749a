"""Writes differences only, with absolute values, under a lease."""

from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from functools import partial as bound
from typing import Any, NamedTuple, Self

import polars as pl
import structlog

from swaygraph.connector import edges
from swaygraph.connector.batches import Batches, Write
from swaygraph.connector.database import Transaction
from swaygraph.connector.differences import checked_edges, checked_users, edge_changes, user_changes
from swaygraph.connector.graph import Graph
from swaygraph.connector.installation import install, installations, require_no_clash
from swaygraph.connector.lease import Lease, LeaseLost
from swaygraph.connector.nodes import Nodes, set_properties
from swaygraph.connector.removal import Removed, remove_ours
from swaygraph.connector.runs import facts_of, record_run, run_differs
from swaygraph.connector.schema import CENTRALITIES, USER_PROPERTIES
from swaygraph.core.errors import InputError
from swaygraph.core.executors import Progress

_MARK = """
MATCH ()-[edge:INFLUENCES]->() WITH count(edge) AS edges
OPTIONAL MATCH (installation:Swaygraph {label: 'User'})
RETURN installation.revision, edges
"""

log = structlog.get_logger()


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


class _Plan(NamedTuple):
    nodes: Nodes
    edges: pl.DataFrame
    users: pl.DataFrame
    expected: Written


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
            return self._plan(influences, users, partial).expected
        if not self.acquire():
            raise LeaseLost(
                f"Another writer holds the lease in Neo4j ({self.holder()}). Stop it, or wait for it."
            )
        if partial is None:
            install(self._database)  # an index may have been dropped
        before = self._mark()
        whole, self._left = partial is None or before == self._left, None
        written = self._carry_out(self._plan(influences, users, partial), facts_of(run))
        if whole:
            self._left = _Mark(self._mark().revision, before.edges + written.created - written.deleted)
        return written

    def write_properties(self, frame: pl.DataFrame) -> Written:
        """Replace these centralities on all users. It needs no lease, as the estimator never writes them."""
        names = frame.drop("user").columns
        if unknown := set(names) - set(CENTRALITIES):
            raise InputError(
                f"{sorted(unknown)} cannot be written to Neo4j. Give any of {CENTRALITIES.names()}."
            )
        install(self._database)
        wanted, nodes = checked_users(frame, names), Nodes.read(self._database, properties=names)
        unmatched = self._unmatched(nodes, wanted["user"], all_given=True)
        counts = self._write_users(set_properties, user_changes(wanted, nodes.frame))
        return Written(**counts, unmatched=unmatched)

    def erase(self, ids: pl.Series | Sequence[str]) -> Removed:
        """Remove our edges and properties from these users. It needs no lease, as it only removes."""
        installed = installations(self._database).get(self._database.schema.label)
        return remove_ours(self._database, installed, pl.Series(ids))

    def _plan(self, influences: pl.DataFrame, users: pl.DataFrame, partial: Changed | None) -> _Plan:
        wanted = checked_edges(influences)
        if partial is None:
            held, names = edges.all_edges(self._database), USER_PROPERTIES.names()
        else:
            wanted = wanted.filter(pl.col("target").is_in(partial.targets.cast(pl.String).implode()))
            held = edges.edges_into(self._database, partial.targets)
            names = [name for name in USER_PROPERTIES if name in users]
        changes, values = edge_changes(wanted, held), checked_users(users, names)

        new = pl.col("action") == "create"
        linked = wanted if partial is None else changes.filter(new)
        named = pl.concat([linked["source"], linked["target"], values["user"]]).unique()
        nodes = Nodes.read(self._database, None if partial is None else named, names)
        unmatched = self._unmatched(nodes, named, all_given=partial is None)

        found = pl.col("sourceNumeric").is_not_null() & pl.col("targetNumeric").is_not_null()
        possible = nodes.with_key_types(changes).filter(found | ~new)
        compared = nodes.frame if partial is None else nodes.frame.join(values, on="user", how="semi")
        changed_users = user_changes(values, compared)
        counts = [int((possible["action"] == action).sum()) for action in ("create", "update", "delete")]
        expected = Written(*counts, len(changed_users), unmatched, len(changes) - len(possible))
        return _Plan(nodes, possible, changed_users, expected)

    def _unmatched(self, nodes: Nodes, ids: pl.Series, *, all_given: bool) -> int:
        missing, schema = nodes.missing(ids), self._database.schema
        if all_given and 0 < len(missing) == len(ids):
            raise InputError(
                f"None of the {len(ids):,} users, such as {missing.min()!r}, is the {schema.key} of a :{schema.label} "
                "node. Nothing was written. Check --label and --key, or run `swaygraph load-graph` first."
            )
        if all_given and len(nodes.duplicates):
            log.warning(
                "Some nodes share a key, and only one of each is written to", nodes=len(nodes.duplicates)
            )
        return len(missing)

    def _carry_out(self, plan: _Plan, facts: dict[str, Any]) -> Written:
        now = datetime.now(UTC)
        apply = self._fenced(bound(edges.apply_changes, nodes=plan.nodes, now=now))
        # A commit that adds or deletes edges locks their neighbours, which a second lane may have changed.
        lanes = 2 if set(plan.edges["action"].unique()) in ({"create"}, {"update"}) else 1
        batches = Batches(self._database, apply, lanes=lanes, together="target")
        counts = batches.send(plan.edges, "Writing edges", self._progress)
        counts += self._write_users(self._fenced(set_properties), plan.users)

        def finish(transaction: Transaction) -> None:
            record_run(transaction, facts, now)
            self._lease.fence(transaction)

        if counts or run_differs(self._database, facts):
            self._database.writing(finish, timed=True)
        vanished = plan.expected.created - counts["created"]
        return Written(**counts, unmatched=plan.expected.unmatched, skipped=plan.expected.skipped + vanished)

    def _write_users(self, write: Write, rows: pl.DataFrame) -> Counter[str]:
        return Batches(self._database, write, lanes=2).send(rows, "Writing users", self._progress)

    def _fenced(self, write: Write) -> Write:
        def write_then_check(transaction: Transaction, rows: pl.DataFrame) -> Counter[str]:
            counts = write(transaction, rows)
            self._lease.fence(transaction)
            return counts

        return write_then_check

    def _mark(self) -> _Mark:
        return _Mark(*self._database.read(_MARK)[0])
