"""The user's Neo4j, as the estimator and `fit --write` see it."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import polars as pl
import structlog

from swaygraph.connector.graph import Graph
from swaygraph.connector.options import GraphOptions
from swaygraph.connector.publisher import Changed, Publisher
from swaygraph.core.errors import InputError, UnavailableError
from swaygraph.core.executors import Progress


class Neo4jDestination:
    def __init__(self, graph: Graph, publisher: Publisher, *, dry_run: bool) -> None:
        self._graph, self.publisher, self._dry_run = graph, publisher, dry_run

    def friendships(self) -> pl.DataFrame:
        """A graph with none is being reloaded or is misnamed, and must not cost the estimates."""
        edges, options = self._graph.friendships(), self._graph.options
        if edges.is_empty():
            user = f"(:{options.label} {{{options.key}}})"
            raise InputError(
                f"Neo4j has no {user}-[:{options.relationship}]-{user}. "
                "Check --label, --key and --relationship, or run `swaygraph load-graph`."
            )
        return edges

    def fingerprint(self) -> object:
        return self._graph.fingerprint()

    def matching(self, ids: pl.Series) -> int:
        return self._graph.matching(ids)

    def intact(self) -> bool:
        return self.publisher.intact()

    def publish(
        self, edges: pl.DataFrame, users: pl.DataFrame, run: dict[str, Any], targets: pl.Series | None = None
    ) -> dict[str, int]:
        partial = None if targets is None else Changed(targets)
        return self.publisher.publish(edges, users, run, partial=partial, dry_run=self._dry_run)._asdict()

    def wait_for_lease(self) -> None:
        """Wait as long as a dead writer's lease can last."""
        deadline = time.monotonic() + 2 * self._graph.options.lease_seconds
        if self.publisher.acquire():
            return
        structlog.get_logger().info("waiting for the lease", holder=self.publisher.holder())
        while not self.publisher.acquire():
            if time.monotonic() > deadline:
                raise UnavailableError(
                    f"Another estimator is writing to this graph ({self.publisher.holder()}). Stop it first."
                )
            time.sleep(0.5)


@contextmanager
def open_destination(
    options: GraphOptions, progress: Progress | None = None, *, dry_run: bool = False
) -> Iterator[Neo4jDestination]:
    with Graph(options) as graph, Publisher(graph, progress) as publisher:
        yield Neo4jDestination(graph, publisher, dry_run=dry_run)
