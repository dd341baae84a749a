import math

import networkx as nx
import numpy as np
import polars as pl
import pytest

import swaygraph
from swaygraph.core.executors import SERIAL
from swaygraph.rankings import centrality, compare_rankings, unweighted_scores
from tests.spread.witness import clique, frame


def random_graph(weights, size=60):
    graph, rng = nx.gnm_random_graph(size, 3 * size, seed=1, directed=True), np.random.default_rng(1)
    return [(source, target, float(rng.choice(weights))) for source, target in graph.edges]


def column(table, name):
    return dict(table.select("user", name).drop_nulls().iter_rows())


def test_page_rank_runs_against_the_edges():
    links = random_graph(np.linspace(0.05, 3, 50))
    backwards = nx.DiGraph((target, source, {"weight": weight}) for source, target, weight in links)
    scores = column(centrality(frame(links)), "influencePageRank")
    shares = {user: score / sum(scores.values()) for user, score in scores.items()}
    assert shares == pytest.approx(nx.pagerank(backwards, tol=1e-13, max_iter=1000))


def test_betweenness_follows_the_likeliest_paths():
    links = random_graph(np.random.default_rng(0).random(10_000))
    graph = nx.DiGraph((source, target, {"length": -math.log(weight)}) for source, target, weight in links)
    expected = nx.betweenness_centrality(graph, weight="length", normalized=False)
    assert column(centrality(frame(links)), "influenceBetweenness") == pytest.approx(expected)


def test_equally_likely_paths_share_their_credit():
    links = [(0, 1, 0.3), (1, 3, 0.7), (0, 2, 0.7), (2, 3, 0.3), (0, 3, 0.2)]
    assert column(centrality(frame(links)), "influenceBetweenness") == {0: 0, 1: 0.5, 2: 0.5, 3: 0}


def test_a_cycle_of_certain_links_has_finite_betweenness():
    links = [(0, 1, 1.0), (1, 2, 1.0), (2, 0, 1.0), (2, 3, 0.5)]
    assert column(centrality(frame(links)), "influenceBetweenness") == {0: 1, 1: 2, 2: 3, 3: 0}


def test_sampled_betweenness_is_right_on_average():
    links = frame(random_graph([0.2, 0.3, 0.7]))
    exact = centrality(links)["influenceBetweenness"].sum()
    sampled = [centrality(links, pivots=10, seed=seed)["influenceBetweenness"].sum() for seed in range(20)]
    assert 0 < abs(np.mean(sampled) - exact) < 4 * np.std(sampled) / math.sqrt(len(sampled))


def test_planted_communities_are_found_and_numbered_by_size():
    links = [*clique(0, 5, 0.5), *clique(5, 8, 0.5), (0, 5, 0.1), (13, 0, 0.0)]
    table = centrality(frame(links)).sort("user")
    assert table["influenceCommunity"].to_list() == [1] * 5 + [0] * 8 + [None]


def test_friendship_centralities_agree_with_networkx():
    graph = nx.DiGraph(link[:2] for link in random_graph([1]))
    traces = pl.DataFrame({"cascade": "a", "user": list(next(iter(graph.edges))), "step": [0, 1]})
    result = swaygraph.fit(graph, traces=traces, model="paper")
    table = result.users.select("user", **unweighted_scores(result.network, None, 0, SERIAL))
    assert column(table, "friend count") == dict(graph.out_degree)
    assert column(table, "closeness") == pytest.approx(nx.closeness_centrality(graph.reverse()))
    assert column(table, "betweenness") == pytest.approx(nx.betweenness_centrality(graph, normalized=False))
    shares = table.with_columns(pl.col("PageRank") / pl.col("PageRank").sum())
    assert column(shares, "PageRank") == pytest.approx(nx.pagerank(graph.reverse()), rel=0.002)


def test_a_popular_user_who_moves_nobody_tops_only_the_classical_rankings():
    ignored, heeded = [(0, leaf, 0.0) for leaf in range(2, 12)], [(1, leaf, 1.0) for leaf in range(12, 15)]
    table = compare_rankings(frame(ignored + heeded), top=2)
    curves = {name: rows.select("overlap", "spread").rows() for (name,), rows in table.group_by("ranking")}
    assert curves["influence degree"] == [(1, 4), (1, 5)]
    assert curves["friend count"] == curves["closeness"] == curves["PageRank"] == [(0, 1), (1, 5)]
