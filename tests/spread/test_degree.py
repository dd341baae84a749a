import pickle
from concurrent.futures import Future

import numpy as np
import polars as pl
import pytest

from swaygraph import influence_degree
from swaygraph.core.executors import SERIAL, Executor
from tests.spread.witness import Worlds, clique, clique_degree, frame, friendships, random_links


def degrees_of(links, **settings):
    table = influence_degree(frame(links) if isinstance(links, list) else links, workers=1, **settings)
    return table["influenceDegree"].to_numpy(), table["influenceDegreeError"].to_numpy()


def assert_within_errors(estimates, errors, truth):
    assert np.all(np.abs(estimates - truth) <= 5 * errors + 1e-9)


@pytest.mark.parametrize("seed", range(8))
def test_degrees_agree_with_exact_enumeration(seed):
    links = random_links(seed)
    estimates, errors = degrees_of(links, seed=seed)
    assert_within_errors(estimates, errors, Worlds(links).degrees())
    assert np.all(errors < 0.003 * estimates)


@pytest.mark.parametrize(("p", "star_wins"), [(0.1, True), (0.6, True), (0.64, False), (0.9, False)])
def test_the_diamond_overtakes_the_star_at_the_golden_ratio(p, star_wins):
    star = [(0, leaf, p) for leaf in (1, 2, 3)]
    diamond = [(4, 5, p), (4, 6, p), (5, 7, p), (6, 7, p)]
    estimates, errors = degrees_of(star + diamond)
    assert_within_errors(estimates[[0, 4]], errors[[0, 4]], [1 + 3 * p, 2 + 2 * p - (1 - p**2) ** 2])
    assert (estimates[0] > estimates[4]) == star_wins


def test_a_network_too_large_for_the_cache_has_no_bias():
    firsts = pl.DataFrame({"first": range(0, 240_000, 4)})
    cliques = firsts.join(frame(clique(0, 4, 0.4)), how="cross")
    estimates, _ = degrees_of(
        cliques.with_columns(pl.col("source", "target") + pl.col("first")), degree_error=0.1
    )
    assert estimates.mean() == pytest.approx(clique_degree(4, 0.4), rel=0.02)


def test_certain_and_dead_links_give_exact_answers():
    estimates, errors = degrees_of([(0, 1, 1.0), (1, 2, 1.0), (2, 0, 1.0), (2, 3, 1.0), (3, 4, 0.0)])
    assert estimates == pytest.approx([4, 4, 4, 1, 1])
    assert errors == pytest.approx(0)


def test_with_no_live_link_everybody_reaches_only_themselves():
    estimates, errors = degrees_of([(0, 1, 0.0), (2, 2, 0.7)])
    assert (estimates.tolist(), errors.tolist()) == ([1, 1, 1], [0, 0, 0])


def test_a_long_certain_chain_is_walked_to_its_end():
    estimates, _ = degrees_of([(user, user + 1, 1.0) for user in range(499)])
    assert estimates == pytest.approx(np.arange(500, 0, -1), rel=0.05)


def test_a_faint_link_into_a_large_cascade_counts():
    estimates, _ = degrees_of([*clique(0, 100, 0.5), (100, 0, 1e-6)])
    assert estimates[100] - 1 == pytest.approx(1e-4, rel=0.05)


def test_a_hub_with_thousands_of_friends_is_exact_on_average():
    leaves, inward, outward = 3000, 0.0005, 0.2
    links = [link for leaf in range(1, leaves + 1) for link in ((leaf, 0, inward), (0, leaf, outward))]
    estimates, errors = degrees_of(links)
    assert_within_errors(estimates[0], errors[0], 1 + leaves * outward)
    assert estimates[1:].mean() == pytest.approx(1 + inward * (1 + (leaves - 1) * outward), rel=0.002)


@pytest.mark.parametrize("offspring", [0.5, 1.0, 1.5, 4.0])
def test_no_bias_and_honest_errors_below_at_and_above_the_tipping_point(offspring):
    size = 80
    links, truth = frame(clique(0, size, offspring / size)), clique_degree(size, offspring / size)
    estimates, errors = np.moveaxis([degrees_of(links, seed=seed) for seed in range(12)], 1, 0)
    means = estimates.mean(axis=1)
    assert abs(means.mean() - truth) < 4.5 * means.std(ddof=1) / np.sqrt(len(means))
    assert 0.7 < np.sqrt(np.mean(((estimates - truth) / errors) ** 2)) < 1.4


@pytest.mark.parametrize("weight", [0.01, 0.1, 0.3])
def test_errors_describe_how_two_runs_differ(weight):
    links = friendships(3000, 8, weight)
    (first, first_error), (second, second_error) = (degrees_of(links, seed=seed) for seed in (1, 2))
    uncertain = first_error > 0
    scores = np.abs(first - second)[uncertain] / np.hypot(first_error, second_error)[uncertain]
    assert 0.84 < np.mean(scores < 1.645) < 0.99
    assert np.mean(scores > 4) < 0.003


def test_a_community_is_not_crowded_out_by_a_giant_component():
    giant, community = friendships(20_000, 10, 0.25), frame(clique(20_000, 60, 0.04))
    estimates, errors = degrees_of(pl.concat([giant, community]), degree_error=0.03)
    assert_within_errors(estimates[-60:], errors[-60:], clique_degree(60, 0.04))
    assert np.median(errors[-60:] / estimates[-60:]) < 0.1


@pytest.mark.parametrize("target", [0.02, 0.004])
def test_sampling_goes_on_until_the_stated_error_is_met(target):
    estimates, errors = degrees_of(friendships(1000, 6, 0.2), degree_error=target)
    relative = errors / estimates
    assert np.median(relative[errors > 0]) <= target
    assert np.median(relative[np.argsort(-estimates)[:50]]) <= target


def through_pickle(function, batch):
    future = Future()
    function, batch = pickle.loads(pickle.dumps((function, batch)))
    future.set_result(function(batch))
    return future


def test_row_order_and_workers_change_no_number():
    links = friendships(2000, 8, 0.15)
    alone = influence_degree(links, workers=1)
    assert alone.equals(influence_degree(links.reverse(), workers=2))
    assert alone.equals(influence_degree(links, executor=Executor(5, through_pickle, threads=SERIAL)))
    assert not alone.equals(influence_degree(links, seed=1))
