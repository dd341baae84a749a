from dataclasses import replace

import numpy as np
import pytest

from swaygraph.core.cascades import paper
from swaygraph.core.cascades.options import CascadeOptions
from swaygraph.core.cascades.tries import find_tries
from swaygraph.core.errors import InputError
from swaygraph.core.simulation_cascades import ONE_STEP
from tests.cascades import naive
from tests.cascades.worlds import DAY, by_hand, pairs, planted


def small_world(seed):
    world = planted("flat", users=14, friends=6, events=120, delays=ONE_STEP, seed=seed)
    return world._replace(network=replace(world.network, groups=world.network.sources % 3))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("per", ["link", "group", "site"])
def test_the_fit_agrees_with_the_textbook_loop(per, seed):
    world = small_world(seed)
    links = pairs(world.network)
    pools = {"link": links, "group": world.network.groups.tolist(), "site": [0] * len(links)}[per]
    expected = naive.em(naive.first_events(world.events), dict(zip(links, pools, strict=True)), 150)
    _, fitted = world.fit(model="paper", probability_per=per)
    tried = fitted.evidence > 0
    assert fitted.weight[tried] == pytest.approx(
        np.array([*expected.values()])[tried], abs=0.01 if per == "link" else 1e-6
    )


@pytest.mark.parametrize("seed", range(3))
def test_each_iteration_is_the_published_one_and_the_likelihood_never_falls(seed):
    world = small_world(seed)
    links, cascades = pairs(world.network), naive.first_events(world.events)
    tries = find_tries(world.network, world.traces, world.network.users, paper.STEPS)
    likelihoods = []
    for iterations in range(1, 9):
        p, attempts = paper.pooled_em(tries, tries.links.astype(np.int32), len(links), iterations)
        expected = naive.em(cascades, {link: link for link in links}, iterations)
        assert np.where(attempts > 0, p, np.nan) == pytest.approx([*expected.values()], nan_ok=True)
        likelihoods.append(naive.log_likelihood(dict(zip(links, p, strict=True)), cascades))
    assert likelihoods == sorted(likelihoods)


def test_one_shared_probability_is_recovered():
    site, links = planted("equal", users=500, events=20_000, delays=ONE_STEP, finders=0).fit(
        model="paper", probability_per="site"
    )
    assert site.shared.summary()["sharedProbability"] == pytest.approx(0.05, rel=0.03)
    assert links.low[0] < 0.05 < links.high[0] < 0.053


def test_two_parents_share_the_credit():
    events = [(0, 0, 0), (0, 1, 0), (0, 2, 1), (1, 0, 0), (1, 1, 0)]
    _, links = by_hand([(0, 2), (1, 2)], events, stepwise=True).fit(model="paper")
    p = 1 - 0.5**0.5
    assert links.weight == pytest.approx([p, p])
    assert links.confidence == pytest.approx([p / 0.5] * 2)


def test_an_untried_link_takes_the_probability_of_the_site():
    _, links = by_hand([(0, 1), (2, 3)], [(0, 0, 0), (0, 1, 1), (1, 0, 0)], stepwise=True).fit(model="paper")
    assert (links.weight.tolist(), links.evidence.tolist()) == ([0.5, 0.5], [2, 0])
    assert links.published.tolist() == [True, False]


def test_times_are_cut_into_steps_of_the_given_length():
    world = small_world(0)
    hours = np.random.default_rng(0).uniform(0, DAY, len(world.events.when))
    timed = world._replace(events=world.events._replace(when=world.events.when * DAY + hours), stepwise=False)
    np.testing.assert_equal(timed.fit(model="paper", step_seconds=DAY)[1], world.fit(model="paper")[1])


def test_what_is_missing_is_named():
    events = [(0, 0, 0), (0, 1, 1)]
    with pytest.raises(InputError, match="--step-seconds"):
        by_hand([(0, 1)], events).fit(model="paper")
    with pytest.raises(InputError, match="no group column"):
        by_hand([(0, 1)], events, stepwise=True).fit(model="paper", probability_per="group")
    with pytest.raises(InputError, match="--model paper"):
        CascadeOptions(probability_per="site")
