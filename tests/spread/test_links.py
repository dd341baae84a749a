"""The ways in which links may be handed over."""

from pathlib import Path

import networkx as nx
import polars as pl
import pytest

from swaygraph import InputError, influence_degree, select_seeds, spread
from swaygraph.rankings import centrality
from tests.spread.witness import frame

LINKS = frame([(10, 2, 1.0), (2, 10, 0.0), (2, 3, 1.0)])
DEGREES = [(2, 2.0), (3, 1.0), (10, 3.0)]


def degrees(links):
    return influence_degree(links).select("user", pl.col("influenceDegree").round(6)).rows()


def test_frames_files_and_graphs_give_the_same_answer():
    graph = nx.DiGraph()
    graph.add_weighted_edges_from(LINKS.rows())
    LINKS.write_parquet("links.parquet")
    for links in (LINKS, LINKS.to_pandas(), graph, "links.parquet", Path("links.parquet")):
        assert degrees(links) == DEGREES


@pytest.mark.parametrize("kind", [pl.Int32, pl.UInt64, pl.String])
def test_ids_come_back_in_their_own_type(kind):
    links = LINKS.cast({"source": kind, "target": kind})
    for function in (influence_degree, select_seeds, centrality):
        assert function(links).schema["user"] == kind


def test_a_number_and_its_text_are_one_user():
    assert spread(LINKS, "10").equals(spread(LINKS, 10))


def test_repeats_and_self_loops_change_nothing():
    assert degrees(pl.concat([LINKS, LINKS, frame([(3, 3, 0.5)])])) == DEGREES


def test_only_cascade_rows_are_probabilities():
    logins = frame([(3, 2, 4.0)]).with_columns(basis=pl.lit("logins"))
    assert degrees(pl.concat([LINKS.with_columns(basis=pl.lit("cascades")), logins])) == DEGREES
    with pytest.raises(InputError, match="no row has the basis cascades"):
        influence_degree(logins)


@pytest.mark.parametrize("weight", [-0.1, 1.5, float("inf"), float("nan")])
def test_a_weight_that_is_no_probability_is_refused(weight):
    with pytest.raises(InputError, match="weight"):
        influence_degree(frame([(1, 2, 0.5), (2, 3, weight)]))


def test_a_link_with_two_weights_is_refused():
    with pytest.raises(InputError, match=r"from '1' to '2' has the weights 0\.\d and 0\.\d"):
        influence_degree(frame([(1, 2, 0.5), (2, 3, 0.5), (1, 2, 0.4)]))


@pytest.mark.parametrize("function", [influence_degree, select_seeds, centrality])
def test_no_links_give_no_rows(function):
    assert function(LINKS.clear()).is_empty()
