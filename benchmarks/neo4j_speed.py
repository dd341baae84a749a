"""Loading, publishing and querying on a local Neo4j, beside the usual UNWIND ... MERGE in batches of 1,000.

The peer gets a copy of the graph under another label in the same server. Both are warmed up first.
"""

import argparse
import statistics
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.measure import peak_gigabytes, print_table, timed
from swaygraph.connector.graph import Graph
from swaygraph.connector.library import parameters_for
from swaygraph.connector.loading import load_graph
from swaygraph.connector.options import GraphOptions
from swaygraph.connector.publisher import Changed, Publisher
from swaygraph.cypher.queries import queries
from swaygraph.servers.neo4j import Neo4j

NO_USERS = pl.DataFrame(schema={"user": pl.String})
USUAL_USERS = "UNWIND $rows AS row MERGE (:User {id: row.user})"
ENDS = "UNWIND $rows AS row MATCH (source:User {id: row.source}) MATCH (target:User {id: row.target}) "
USUAL_FRIENDSHIPS = ENDS + "MERGE (source)-[:FRIENDS_WITH]->(target)"
USUAL_EDGES = (
    ENDS + "MERGE (source)-[edge:INFLUENCES {basis: row.basis}]->(target) "
    "SET edge.weight = row.weight, edge.low = row.low, edge.high = row.high, "
    "edge.confidence = row.confidence, edge.evidence = row.evidence, edge.updatedAt = datetime()"
)
USUAL_READ = "MATCH (source:User)-[:FRIENDS_WITH]->(target:User) RETURN source.id, target.id"


def edges_with_hubs(users, count):
    """Both ends are heavy-tailed. Rows come sorted by target, as they do from the estimator."""
    rng = np.random.default_rng(0)
    names = pl.Series(rng.permutation(users)).cast(pl.String)
    ends = {
        end: names.gather((users * rng.random(count * 11 // 10) ** 2).astype(int))
        for end in ("source", "target")
    }
    pairs = (
        pl.DataFrame(ends).filter(pl.col("source") != pl.col("target")).unique(maintain_order=True)[:count]
    )
    weight = pl.Series(rng.beta(1, 9, len(pairs)))
    return pairs.sort("target", "source").with_columns(
        basis=pl.lit("cascades"),
        weight=weight,
        low=weight / 2,
        high=weight * 2,
        confidence=weight**0.1,
        evidence=12,
    )


def in_thousands(graph, statement, frame):
    for batch in frame.iter_slices(1000):
        graph.database.write(statement, rows=batch.to_dicts())


def usual_load(graph, pairs):
    graph.database.write("CREATE CONSTRAINT FOR (user:User) REQUIRE user.id IS UNIQUE")
    in_thousands(graph, USUAL_USERS, pl.concat(pairs.get_columns()).unique().to_frame("user"))
    in_thousands(graph, USUAL_FRIENDSHIPS, pairs)


def first_publish(graph, edges):
    with Publisher(graph) as publisher:
        return publisher.publish(edges, NO_USERS, {})


def race(options, edges):
    pairs = edges.select("source", "target")
    with Graph(options) as ours, Graph(replace(options, label=f"{options.label}Peer")) as peer:
        steps = {
            "load-graph": (lambda: load_graph(ours, pairs), lambda: usual_load(peer, pairs)),
            "read friendships": (ours.friendships, lambda: peer.database.read(USUAL_READ)),
            "first publish": (
                lambda: first_publish(ours, edges),
                lambda: in_thousands(peer, USUAL_EDGES, edges),
            ),
        }
        for name, (our_way, usual_way) in steps.items():
            seconds, usual = timed(our_way).seconds, timed(usual_way).seconds
            yield {"step": name, "swaygraph, s": seconds, "usual way, s": usual, "ratio": usual / seconds}


def later_publishes(graph, edges):
    ids = edges["target"].unique().sort()
    targets = ids.sample(min(3000, len(ids)), seed=0)
    some = edges.filter(pl.col("target").is_in(targets.implode()))
    moved = some.with_columns(weight=pl.when(pl.int_range(pl.len()) % 10 == 0).then(0.5).otherwise("weight"))
    degrees = ids.to_frame("user").with_columns(
        influenceDegree=1 + pl.int_range(pl.len()) / 7, influenceDegreeError=0.1
    )
    steps = {
        "full, no change": (edges, NO_USERS, None),
        "every user's degree": (edges.clear(), degrees, Changed(targets.clear())),
        "3,000 targets, a tenth of their edges changed": (moved, NO_USERS, Changed(targets)),
        "3,000 targets, no change": (moved, NO_USERS, Changed(targets)),
        "3,000 targets, changed back": (some, NO_USERS, Changed(targets)),
    }
    with Publisher(graph) as publisher:
        for name, (influences, users, partial) in steps.items():
            written, seconds, _ = timed(publisher.publish, influences, users, {}, partial=partial)
            yield {
                "publish": name,
                "edges given": len(influences),
                "writes": sum(written[:4]),
                "seconds": seconds,
            }


def query_times(graph, edges):
    """For random edges' ends, which favours hubs, and for the largest hub. A path joins unrelated users."""
    sample, hub = edges.sample(40, seed=1, shuffle=True), edges["source"].mode()[0]
    for query in queries().values():
        if query.required:
            targets = sample["target"].reverse() if query.name == "likeliest-path" else sample["target"]
            cases = [
                *zip(sample["source"], targets, strict=True),
                (hub, edges.filter(source=hub)["target"][0]),
            ]
            times = [milliseconds(graph.database, query, *case) for case in cases + cases][len(cases) :]
            yield {
                "query": query.name,
                "median, ms": statistics.median(times),
                "p95, ms": float(np.quantile(times, 0.95)),
                f"hub of {len(edges.filter(source=hub)):,} edges, ms": times[-1],
            }


def milliseconds(database, query, source, target):
    given = {name: target if name == "target" else source for name in query.required}
    return 1000 * timed(database.read, query.statement, **parameters_for(query, given, database)).seconds


def compare(options, edges):
    list(race(replace(options, label="WarmUp"), edges_with_hubs(5000, 50_000)))
    print_table(list(race(options, edges)))
    with Graph(options) as graph:
        print_table(list(later_publishes(graph, edges)))
        print_table(list(query_times(graph, edges)))


def load_only(options, edges):
    with Graph(options) as graph:
        loaded, load_seconds, _ = timed(load_graph, graph, edges.select("source", "target"))
        read_seconds = timed(graph.friendships).seconds
    print_table(
        [{**loaded._asdict(), "load, s": load_seconds, "read, s": read_seconds, "peak GB": peak_gigabytes()}]
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--users", type=int, default=100_000)
    parser.add_argument("--edges", type=int, default=1_000_000)
    parser.add_argument(
        "--load-only", action="store_true", help="Only load the friendships and read them back."
    )
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        server = Neo4j(Path(folder), heap="3g", page_cache="2g")
        try:
            server.start()
            options = GraphOptions(**{name.lower(): value for name, value in server.variables.items()})
            (load_only if arguments.load_only else compare)(
                options, edges_with_hubs(arguments.users, arguments.edges)
            )
        finally:
            server.kill()


if __name__ == "__main__":
    main()
