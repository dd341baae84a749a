"""What a site's fit promises: planted influence is found, and strangers and odd data give no edge."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import msgspec
import numpy as np
import pytest

from benchmarks.login_sites import (
    bursty_counts,
    fitted,
    influenced_counts,
    known_site,
    lagged,
    model_site,
    shared_effects,
    stranger_site,
    wandering_counts,
)
from swaygraph.core.errors import InputError
from swaygraph.core.executors import SERIAL, Executor
from swaygraph.core.logins.fit import LoginSite, fit_egos, login_impact
from swaygraph.core.logins.options import LoginOptions

MODELS = pytest.mark.parametrize("model", ["robust", "paper"])
DAYS = 91


@pytest.fixture(scope="module")
def planted():
    rng = np.random.default_rng(0)
    site = model_site(
        rng, shared_effects(rng, 200, 20, share=0.1, effect=rng.uniform(0.15, 0.3, (200, 1))), 84
    )
    return site, *fitted(site)


def star(ego, friends):
    """User 0 with these friends."""
    count = len(friends)
    return known_site(np.vstack((ego, friends)), 1 + np.arange(count), np.zeros(count), np.zeros(count))


def fit_like(learned, site):
    """Fit a small site with what was learned on one that has much influence, and so is quick to believe."""
    links = fit_egos(site.network, site.activity, learned, site.network.users, LoginOptions(), SERIAL).links
    assert_sound(links)
    return links


def assert_sound(links):
    assert all(np.isfinite(column).all() for column in links)
    assert np.all((links.low >= 0) & (links.low <= links.weight) & (links.weight <= links.high))
    assert np.all((links.confidence >= 0) & (links.confidence <= 1))


def test_planted_influence_is_found_within_the_stated_false_share(planted):
    site, learned, found = planted
    true, published = site.weights > 0, found.links.published
    assert_sound(found.links)
    assert published[true].mean() > 0.5
    stated = learned.summary()["falseShare"] * published.sum()
    assert (published & ~true).sum() <= stated + 2 * np.sqrt(stated)
    assert learned.summary()["verdict"].startswith("Friends move log-ins")
    assert learned.model.priors.share == pytest.approx(0.1, abs=0.03)
    assert np.nanmean(found.influential_friends) == pytest.approx(2, abs=0.4)


@MODELS
def test_weights_are_log_ins_per_log_in_and_intervals_cover_them(planted, model):
    site, _, found = planted
    links = (found if model == "robust" else fitted(site, model=model)[1]).links
    sure = links.confidence > 0.9
    assert links.weight[sure].sum() == pytest.approx(site.weights[sure].sum(), rel=0.12)
    assert 0.82 < np.mean(((links.low <= site.weights) & (site.weights <= links.high))[sure]) < 0.97


def test_susceptibility_is_on_the_scale_of_raw_counts(planted):
    assert np.nanmean(planted[2].susceptibility) == pytest.approx(0.225, rel=0.15)


def test_added_log_ins_are_found_on_a_bursty_site():
    rng = np.random.default_rng(1)
    site = stranger_site(rng, bursty_counts(rng, 300), planted=2)
    published, true = fitted(site)[1].links.published, site.weights > 0
    assert true[published].mean() > 0.9
    assert published[true].mean() > 0.35


def test_strangers_on_a_bursty_growing_site_are_no_evidence():
    rng = np.random.default_rng(2)
    site = stranger_site(rng, bursty_counts(rng, 300))
    learned, found = fitted(site)
    assert not found.links.published.any()
    assert learned.summary()["verdict"].startswith("No evidence beyond chance")
    assert np.nanmax(login_impact(site.network, found.links, LoginOptions())) == 0


def test_the_placebo_exposes_the_published_model_on_that_site():
    rng = np.random.default_rng(2)
    learned, found = fitted(stranger_site(rng, bursty_counts(rng, 30), strangers=5), model="paper")
    assert_sound(found.links)
    assert learned.threshold == 0.5
    assert found.links.published.mean() > 0.03
    assert learned.summary()["verdict"].startswith("No evidence beyond chance")


def test_one_strong_edge_is_published_on_an_otherwise_silent_site():
    rng = np.random.default_rng(3)
    site = stranger_site(rng, wandering_counts(rng, 200, DAYS), strangers=10)
    counts, network = site.activity.counts, site.network
    counts[network.targets[0]] = influenced_counts(rng, counts[network.sources[:1]], np.array([0.6]), 2.2)
    published = fitted(site)[1].links.published
    assert published[0]
    assert published.sum() <= 2


@pytest.mark.parametrize("effects", [[0.5], [0.5, 0]])
def test_a_site_with_no_strangers_still_gets_a_placebo(effects):
    rng = np.random.default_rng(4)
    friends = wandering_counts(rng, len(effects), DAYS)
    learned, found = fitted(star(influenced_counts(rng, friends, np.array(effects), 2.2), friends))
    assert found.links.published.tolist() == [effect > 0 for effect in effects]
    assert learned.placebo.stranger_links > 100


def test_an_ego_gets_the_same_numbers_alone_on_threads_and_after_json(planted):
    site, learned, found = planted
    restored = pickle.loads(pickle.dumps(msgspec.json.decode(msgspec.json.encode(learned), type=LoginSite)))
    assert restored == learned
    egos = np.int32([3, 77, 150, 1000])
    few = fit_egos(site.network, site.activity, restored, egos, LoginOptions(), SERIAL)
    for some, every in zip(few.links, found.links, strict=True):
        np.testing.assert_array_equal(some, every[site.network.links_into(egos)])
    with ThreadPoolExecutor(3) as pool:
        relearned, again = fitted(site, Executor(3, pool.submit))
    assert relearned == learned
    np.testing.assert_array_equal(again.links, found.links)


@pytest.mark.parametrize(
    "away", [slice(0, 50), slice(45, DAYS), slice(30, 55)], ids=["joined", "left", "on leave"]
)
def test_users_who_were_away_together_do_not_influence_each_other(planted, away):
    counts = np.random.default_rng(5).poisson(4, (40, DAYS))
    counts[:3, away] = 0
    links = fit_like(planted[1], star(counts[0], counts[1:]))
    assert links.confidence[:2].max() < 0.5
    assert links.evidence.max() <= DAYS - (away.stop - away.start)


def test_users_who_grow_together_do_not_influence_each_other(planted):
    rates = np.full((200, DAYS), 4.0)
    rates[:2] = np.geomspace(1, 12, DAYS)
    counts = np.random.default_rng(5).poisson(rates)
    assert not fit_like(planted[1], star(counts[0], counts[1:])).published.any()


def test_days_that_the_site_lost_are_no_evidence(planted):
    counts = np.random.default_rng(6).poisson(4, (30, DAYS))
    counts[:, [20, 21, 22, 23, 60, 61]] = 0
    links = fit_like(planted[1], star(counts[0], counts[1:]))
    assert not links.published.any()
    assert set(links.evidence) == {DAYS - 7 - 6}


def test_one_coincidence_of_huge_days_is_no_edge(planted):
    counts = np.random.default_rng(7).poisson(2, (20, DAYS))
    counts[1, 40], counts[0, 41] = 10_000, 10_000
    site = star(counts[0], counts[1:])
    assert not fit_like(planted[1], site).published.any()
    assert_sound(fitted(site, model="paper")[1].links)


def test_an_influencer_with_one_huge_day_is_still_found(planted):
    rng = np.random.default_rng(8)
    friends = wandering_counts(rng, 10, DAYS)
    ego = influenced_counts(rng, friends, np.eye(10)[0] * 0.4, 2.2)
    friends[0, 40] = 10_000
    assert np.flatnonzero(fit_like(planted[1], star(ego, friends)).published).tolist() == [0]


def test_identical_friends_share_one_confidence(planted):
    rng = np.random.default_rng(9)
    friends = wandering_counts(rng, 10, DAYS)
    ego = influenced_counts(rng, friends, np.eye(10)[0] * 0.5, 2.2)
    friends[4] = friends[0]
    links = fit_like(planted[1], star(ego, friends))
    assert links.confidence[[0, 4]] == pytest.approx(0.5, abs=0.01)
    assert not links.published.any()


def test_a_hub_finds_its_influencer_among_50_000_friends(planted):
    rng = np.random.default_rng(10)
    friends = wandering_counts(rng, 50_000, DAYS)
    ego = rng.poisson(np.concatenate((np.full(7, 20), 20 * np.exp(0.2 * (lagged(friends[7], 2.2) - 2.5)))))
    assert np.flatnonzero(fit_like(planted[1], star(ego, friends)).published).tolist() == [7]


@MODELS
def test_users_without_log_ins_are_unknown(model):
    counts = np.random.default_rng(11).poisson(3, (5, DAYS))
    counts[[1, 3]] = 0
    counts[4] = 1
    site = known_site(counts, [1, 2, 4, 0], [0, 0, 0, 3], np.zeros(4))
    found = fitted(site, model=model)[1]
    assert_sound(found.links)
    assert found.links.evidence.tolist() == [0, 84, 0, 0]
    assert np.isnan(found.susceptibility).tolist() == [False, True, True, True, True]
    impact = login_impact(site.network, found.links, LoginOptions(model=model))
    assert np.isnan(impact).tolist() == [True, True, False, True, True]


@MODELS
@pytest.mark.parametrize("days", [0, 1, 7, 8, 20])
def test_a_window_too_short_to_fit_says_so(model, days):
    learned, found = fitted(
        star(np.full(days, 2), np.random.default_rng(12).poisson(3, (4, days))), model=model
    )
    assert_sound(found.links)
    assert not found.links.evidence.any()
    assert "too short" in learned.summary()["verdict"]


@MODELS
@pytest.mark.parametrize("seed", range(6))
def test_wild_counts_give_sound_numbers(model, seed):
    rng = np.random.default_rng(seed)
    shape = (6, rng.integers(21, 60))
    counts = rng.poisson(
        10 ** rng.uniform(-1.5, 7, (6, 1)) * rng.gamma(10 ** rng.uniform(-1.5, 1), size=shape)
    )
    sources, targets = np.nonzero(~np.eye(6, dtype=bool))[::-1]
    learned, found = fitted(
        known_site(counts, sources, targets, np.zeros(30)), model=model, classes=2 + seed % 2
    )
    assert_sound(found.links)
    assert b"null" not in msgspec.json.encode(learned.model.priors)


def test_a_covariate_explains_a_shared_cause(planted):
    rng = np.random.default_rng(13)
    campaign = rng.random(DAYS) < 0.2
    counts = rng.poisson(3, (300, DAYS))
    counts[1] += 10 * np.roll(campaign, -1)
    counts[0] += rng.poisson(6, DAYS) * campaign
    site = star(counts[0], counts[1:])
    assert fit_like(planted[1], site).published[0]
    told = site.activity._replace(covariates=np.array([campaign, np.ones(DAYS)], float))
    assert not fit_like(planted[1], site._replace(activity=told)).published.any()


@pytest.mark.parametrize("setting", [{"classes": 1}, {"false_share": 0.9}, {"confidence_error": 0.0}])
def test_settings_out_of_range_are_refused(setting):
    with pytest.raises(InputError, match=next(iter(setting))):
        LoginOptions(**setting)
