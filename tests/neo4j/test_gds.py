"""The GDS recipes and `swaygraph centrality` are each other's witness."""

import networkx as nx
import numpy as np
import pytest

from swaygraph.connector.library import run_query
from swaygraph.rankings import centrality
from tests.neo4j.owner import influences


@pytest.fixture
def both(strict_owner):
    """Four planted circles of 15 users. Returns a way to run a recipe, and our own centralities."""
    network = nx.planted_partition_graph(4, 15, 0.4, 0.01, seed=0, directed=True)
    weights = np.random.default_rng(0).uniform(0.05, 0.9, network.number_of_edges())
    edges = [
        (str(source), str(target), weight)
        for (source, target), weight in zip(network.edges, weights, strict=True)
    ]
    strict_owner.add_users(*map(str, network))
    strict_owner.publish(influences(*edges, ("0", "59", 0.9, "logins")))
    graph = strict_owner.graph()

    yield lambda name, **given: run_query(graph, f"gds/{name}", **given), centrality(influences(*edges))

    assert strict_owner.run("CALL gds.graph.list() YIELD graphName RETURN graphName") == []


@pytest.mark.parametrize(
    ("recipe", "ours"), [("pagerank", "influencePageRank"), ("betweenness", "influenceBetweenness")]
)
def test_scores_agree(both, recipe, ours):
    gds, table = both

    assert dict(gds(recipe, limit=60).rows()) == pytest.approx(
        dict(table.select("user", ours).rows()), rel=1e-5
    )


def test_both_find_the_planted_circles(both):
    gds, table = both
    planted = {frozenset(map(str, range(first, first + 15))) for first in range(0, 60, 15)}

    for found, column in ((gds("louvain"), "community"), (table, "influenceCommunity")):
        assert {frozenset(circle["user"]) for circle in found.partition_by(column)} == planted


def test_no_edges_give_no_rows(strict_owner):
    assert run_query(strict_owner.graph(), "gds/pagerank").is_empty()
