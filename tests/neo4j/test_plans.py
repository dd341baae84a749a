"""Work on a few users must not grow with the graph, so its plans may hold no scan."""

import polars as pl
import pytest

from swaygraph.connector.database import Transaction
from swaygraph.connector.publisher import Changed
from swaygraph.cypher.queries import queries
from tests.neo4j.owner import RUN, influences, users


@pytest.fixture
def ring(owner_on_each_release):
    owner = owner_on_each_release
    owner.add_users(*range(500))
    edges = influences(*((str(user), str((user + 1) % 500), 0.1) for user in range(500)))
    owner.publish(edges, users(**{"0": 1.5}))
    owner.run("CALL db.prepareForReplanning()")
    return owner


def operators(owner, statement, parameters):
    def walk(plan):
        yield plan["operatorType"], plan["args"].get("Details", "")
        for child in plan.get("children", ()):
            yield from walk(child)

    summary = owner.driver.execute_query(f"EXPLAIN {statement}", parameters, database_="neo4j").summary
    return list(walk(summary.plan))


def scans(plan):
    return [
        (operator, details) for operator, details in plan if "Scan" in operator and "Swaygraph" not in details
    ]


def test_queries_about_one_user_seek_an_index(ring):
    for query in queries().values():
        if query.required:
            plan = operators(ring, query.statement, query.defaults | dict.fromkeys(query.required, 1))
            assert (query.name, scans(plan)) == (query.name, [])
            assert any("IndexSeek" in operator for operator, _ in plan)


def test_a_partial_publish_scans_nothing(ring, monkeypatch):
    publisher, sent, run = ring.publisher(lease_seconds=600), [], Transaction.run
    publisher.acquire()

    def recorded(transaction, statement, /, **parameters):
        sent.append((statement, parameters))
        return run(transaction, statement, **parameters)

    monkeypatch.setattr(Transaction, "run", recorded)
    changes = influences(("0", "1", 0.2), ("7", "2", 0.3))
    written = publisher.publish(changes, users(**{"0": 2.0}), RUN, partial=Changed(pl.Series(["1", "2"])))

    assert written[:4] == (1, 1, 1, 1)
    assert [found for statement in sent.copy() for found in scans(operators(ring, *statement))] == []
