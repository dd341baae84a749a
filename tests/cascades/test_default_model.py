from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import msgspec
import numpy as np
import pytest

from swaygraph.core.cascades import fit, tries
from swaygraph.core.cascades.options import CascadeOptions
from swaygraph.core.executors import Executor
from swaygraph.core.network import OUTSIDER, Network
from swaygraph.core.simulation_cascades import ONE_STEP, Delays, Events, draw_finders, run_cascades
from tests.cascades.worlds import DAY, HOUR, HOURS, by_hand, coincidences, coverage, planted

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

MODELS = pytest.mark.parametrize(
    "settings", [{}, {"model": "paper", "step_seconds": 1.0}], ids=["robust", "paper"]
)


def assert_recovered(world):
    _, links = world.fit()
    assert links.weight.mean() == pytest.approx(world.truth.mean(), rel=0.03)
    assert 0.85 <= coverage(links, world.truth) <= 0.95


def herding_world():
    """Planted cascades among as many that ignore the graph."""
    chance = coincidences(users=300, cascades=600)
    rng = np.random.default_rng(0)
    truth = rng.beta(1, 100, len(chance.truth))
    events = run_cascades(
        chance.network,
        truth,
        chance.keeping(np.argsort(chance.events.cascades)).events,
        HOURS,
        limit=50_000,
        seed=0,
    )
    return chance._replace(events=events, truth=truth)


@pytest.mark.parametrize("probabilities", ["skewed", "flat", "by sender"])
def test_probabilities_are_recovered_despite_delays_and_outside_adopters(probabilities):
    assert_recovered(planted(probabilities, users=1000, events=30_000))


def test_a_try_fails_only_as_far_as_its_delay_has_run_out():
    assert_recovered(planted(users=1000, events=60_000, delays=Delays(2 * DAY, 0.5), days=12))


def test_tries_at_the_last_step_on_record_have_not_failed():
    world = planted(users=1000, events=40_000, delays=ONE_STEP)
    assert_recovered(world.keeping(world.events.when <= 2)._replace(clock=np.nan))


def test_times_may_count_from_the_start_of_each_cascade():
    world = planted(users=1000, events=30_000, days=3000)
    cascades, _, when = world.events
    ages = when - when[np.searchsorted(cascades, cascades)]
    assert_recovered(world._replace(events=world.events._replace(when=ages), clock=ages.max()))


def test_a_site_too_large_for_the_sample_is_recovered_too(monkeypatch):
    monkeypatch.setattr(fit, "_SAMPLE_ROWS", 10_000)
    assert_recovered(planted("by sender", users=1000, events=30_000))


def test_the_summary_gives_the_median_delay():
    site, _ = planted(users=500, events=20_000).fit()
    assert site.shared.summary()["medianDelay"] == pytest.approx(HOURS.median, rel=0.15)


def test_the_summary_gives_the_held_out_score():
    site, _ = planted("mostly zero", users=500, events=10_000).fit()
    summary = site.shared.summary()
    assert summary["heldOut"]["gain"] > 0.2
    assert "better than one probability" in summary["verdict"]


def test_outsiders_count_as_unexplained():
    events = [(0, 0, 0), (0, 1, 10), (0, OUTSIDER, 20), (0, OUTSIDER, 30), (0, 2, 40)]
    site, _ = by_hand([(0, 1), (2, 0)], events).fit()
    assert site.shared.summary()["unexplainedShare"] == 0.75


def test_confidence_is_calibrated_on_links_that_mostly_do_nothing():
    world = planted("mostly zero", users=500, events=10_000, finders=10)
    _, links = world.fit()
    real = world.truth > 0
    assert real[links.confidence > 0.9].mean() > 0.97
    assert real[links.published].mean() > 0.9
    assert links.published[real].mean() > 0.9
    assert np.array_equal(world.fit(cascade_confidence=0.9)[1].published, links.confidence > 0.9)


@pytest.mark.parametrize("shape", [{}, {"bursts": 3}, {"joiners": 5}], ids=str)
def test_coincidences_make_almost_no_edges(shape):
    site, links = coincidences(**shape).fit()
    assert links.published.mean() < 0.0005
    assert links.weight.mean() < 0.001
    assert "little or no evidence" in site.shared.summary()["verdict"]


def test_on_a_herding_site_weights_lean_to_the_forecast_and_intervals_hold_the_truth():
    world = herding_world()
    site, links = world.fit()
    assert site.shared.model.blend > 0
    assert 1 < links.weight.mean() / world.truth.mean() < 2.5
    assert coverage(links, world.truth) > 0.8


def test_untried_links_learn_from_their_group():
    world, rng = planted(users=1000), np.random.default_rng(0)
    groups = rng.integers(2, size=len(world.truth), dtype=np.int32)
    truth = np.where(groups, 0.1, 0.02)
    events = run_cascades(
        world.network, truth, draw_finders(1000, np.zeros(2000), 0, 1, rng), HOURS, limit=4000, seed=0
    )
    _, links = world._replace(network=replace(world.network, groups=groups), events=events).fit()
    for group, p in enumerate((0.02, 0.1)):
        assert links.weight[(links.evidence == 0) & (groups == group)].mean() == pytest.approx(p, rel=0.2)


@pytest.mark.parametrize("stepwise", [False, True])
def test_one_cascade_of_two_users_gives_one_edge(stepwise):
    _, links = by_hand([(0, 1), (1, 0)], [(0, 0, 7), (0, 1, 8)], stepwise=stepwise).fit()
    assert (links.published.tolist(), links.evidence.tolist()) == ([False, True], [0, 1])
    assert links.low[1] < 0.2 < links.weight[1] < 0.8 < links.high[1]


@MODELS
@pytest.mark.parametrize(
    "events",
    [[], [(0, 0, 5)], [(0, 0, 5), (0, 1, 5)], [(c, OUTSIDER, t) for c in range(20) for t in (1, 2)]],
    ids=["nothing", "a lone adopter", "a tie", "only outsiders"],
)
def test_no_evidence_gives_no_edge(events, settings):
    site, links = by_hand([(0, 1), (1, 0)], events, clock=np.nan).fit(**settings)
    assert not links.published.any()
    assert np.all(
        (links.low >= 0) & (links.low <= links.weight) & (links.weight <= links.high) & (links.high <= 1)
    )
    assert "no evidence" in site.shared.summary()["verdict"]


def test_an_event_after_the_clock_is_evidence():
    _, links = by_hand([(0, 1)], [(0, 0, 0), (0, 1, DAY)], clock=HOUR).fit()
    assert links.published[0]


def test_a_site_learned_from_nothing_can_refit():
    site, _ = by_hand([(0, 1)], []).fit()
    world = by_hand([(0, 1)], [(0, 0, 0), (0, 1, HOUR)])
    assert fit.fit_targets(
        world.network, world.traces, HOUR, site, np.int32([1]), CascadeOptions()
    ).published[0]


@MODELS
def test_a_refit_of_some_targets_from_the_stored_site_is_exact(settings):
    world = planted(users=300, events=3000, delays=ONE_STEP) if settings else herding_world()
    site, whole = world.fit(**settings)
    site = site._replace(shared=msgspec.json.decode(msgspec.json.encode(site.shared), type=fit.CascadeShared))
    for targets in (np.int32([]), np.int32([7]), world.network.users[::3]):
        some = fit.fit_targets(
            world.network, world.traces, world.clock, site, targets, CascadeOptions(**settings)
        )
        np.testing.assert_equal(
            tuple(some), tuple(column[world.network.links_into(targets)] for column in whole)
        )


def test_a_new_user_in_a_new_group_gets_the_usual_prior():
    world = planted("equal", users=300, events=6000)
    network = replace(world.network, groups=np.zeros(len(world.truth), np.int32))
    site, _ = world._replace(network=network).fit()
    ends = np.append(network.sources, 0), np.append(network.targets, 300), np.append(network.groups, 1)
    grown = world._replace(network=Network.from_links(np.arange(301, dtype=np.uint64), *map(np.int32, ends)))
    site = site._replace(user_terms=np.pad(site.user_terms, ((0, 1), (0, 0))))
    links = fit.fit_targets(grown.network, grown.traces, world.clock, site, np.int32([300]), CascadeOptions())
    assert links.low[0] < 0.05 < links.high[0]


def test_row_order_repeats_and_workers_change_nothing(monkeypatch):
    monkeypatch.setattr(fit, "_SAMPLE_ROWS", 3000)
    monkeypatch.setattr(tries, "_BATCH_ROWS", 5000)
    world = herding_world()
    cascades, users, when = world.events
    repeated = world._replace(
        events=Events(np.tile(cascades, 2), np.tile(users, 2), np.append(when, when + 60))
    )
    shuffled = repeated.keeping(np.random.default_rng(0).permutation(2 * len(when)))
    with ThreadPoolExecutor(3) as pool:
        np.testing.assert_equal(shuffled.fit(Executor(3, pool.submit))[1], world.fit()[1])
