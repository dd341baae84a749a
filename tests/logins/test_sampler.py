"""The sampler against answers that were found without it."""

import numpy as np
import pytest
from numba import njit
from scipy import stats

from benchmarks.login_sites import known_site, model_site, shared_effects
from swaygraph.core.kernels import bare_helper
from swaygraph.core.logins import lanes
from swaygraph.core.logins.batches import Batch
from swaygraph.core.logins.lanes import aligned_zeros
from swaygraph.core.logins.moves import LEAST_DISPERSION
from swaygraph.core.logins.posterior import posterior_of
from swaygraph.core.logins.preparation import prepare
from swaygraph.core.logins.priors import STARTING_PRIORS, Model, Transform, published_model
from swaygraph.core.logins.sampler import Plan
from tests.logins import enumeration

LONG = Plan(seed=0, warm_up=50, shortest=16_384, longest=16_384, error=0.0)


def sampled(site, model, plan=LONG):
    return posterior_of(
        prepare(Batch.of(site.network, site.activity, site.network.users), model), model, plan
    )


def one_ego(seed, effects, days=42):
    return model_site(np.random.default_rng(seed), np.array([effects]), days)


def assert_agree(found, confidence, effects):
    # The grids and Laplace's method are good to about 0.01.
    assert found.confidence == pytest.approx(confidence, abs=0.01 + 4 * found.errors[0])
    assert found.confidence * found.effect == pytest.approx(effects, rel=0.05, abs=0.003)


@pytest.mark.parametrize(("seed", "effects"), [(1, [0.2, 0.2, 0.0]), (2, [0.25, 0.0, 0.0]), (3, [0.2] * 3)])
def test_the_published_posterior_matches_enumeration(seed, effects):
    site = one_ego(seed, effects)
    counts = site.activity.counts.astype(float)
    exact = enumeration.posterior(enumeration.published_problem(counts[0], counts[1:]))
    assert_agree(sampled(site, published_model(2)), *exact)


def test_both_published_modes_get_their_share_where_there_is_no_signal():
    site = one_ego(4, [0.0] * 5)
    counts = site.activity.counts.astype(float)
    problem = enumeration.published_problem(counts[0], counts[1:])
    problem = problem._replace(effects=enumeration.grid(stats.halfnorm(scale=10), 1e-5, 1.0, 30))
    found = sampled(site, published_model(2))
    assert found.confidence == pytest.approx(enumeration.posterior(problem)[0], rel=0.2)
    crossings = np.count_nonzero(np.diff(found.draws["influential"][0] > 0))
    assert crossings > 100


def test_three_classes_match_enumeration():
    site = one_ego(5, [0.4, 0.15])
    counts = site.activity.counts.astype(float)
    exact = enumeration.posterior(enumeration.published_problem(counts[0], counts[1:], 3, effect_points=36))
    assert_agree(sampled(site, published_model(3)), *exact)


@pytest.mark.parametrize("additive", [False, True])
def test_the_robust_posterior_matches_enumeration(additive):
    site = one_ego(6, [0.35, 0.3, 0.0], days=48)
    site.activity.counts[0, ::5] += 4
    model = Model(STARTING_PRIORS, Transform(knee=8.0, relative=False, additive=additive), classes=2)
    found = sampled(site, model)
    counts, openness, design = (np.float64(rows[0]) for rows in found.prepared.egos.stacked)

    def prior_grid(prior, count):
        reach = np.exp(prior.mean + 3.5 * prior.spread * np.array([-1, 1]))
        return enumeration.grid(stats.lognorm(prior.spread, scale=np.exp(prior.mean)), *reach, count)

    dispersions = prior_grid(STARTING_PRIORS.dispersion, 20)
    problem = enumeration.Problem(
        counts=counts,
        design=design[:, :48].T,
        spreads=1 / np.diag(design[:, 48:]),
        series=np.float64(found.prepared.series[:, :55]),
        openness=openness,
        concentrations=np.array([STARTING_PRIORS.ignored, STARTING_PRIORS.influential]),
        effects=prior_grid(STARTING_PRIORS.effect, 14),
        decays=prior_grid(STARTING_PRIORS.decay, 8),
        dispersions=dispersions._replace(points=dispersions.points + LEAST_DISPERSION),
    )
    confidence, effects = enumeration.posterior(problem)
    assert np.any((confidence > 0.1) & (confidence < 0.9))
    assert_agree(found, confidence, effects * found.prepared.slopes)


def test_the_published_model_shares_confidence_evenly_between_twins():
    counts = one_ego(7, [0.3, 0.3, 0.3] + [0.0] * 20, days=84).activity.counts
    counts[4] = counts[1]
    found = sampled(known_site(counts, np.arange(1, 24), np.zeros(23), np.zeros(23)), published_model(2))
    assert found.confidence[0] == pytest.approx(found.confidence[3], abs=0.02)
    assert 0.4 < found.confidence[0] < 0.7


def test_a_run_goes_on_until_its_error_is_small():
    rng = np.random.default_rng(8)
    site = model_site(rng, shared_effects(rng, 12, 40, share=0.15, effect=0.15))
    model = Model(STARTING_PRIORS, Transform(knee=64.0, relative=False, unit=1.8), classes=2)
    reference = sampled(site, model, Plan(1, 20, 2048, 2048, 0.0)).confidence
    rough, fine = (sampled(site, model, Plan(0, 3, 8, 4096, error)) for error in (0.05, 0.01))
    assert len(set(fine.rounds)) > 1
    assert fine.rounds.sum() > 3 * rough.rounds.sum()
    assert np.sqrt(np.mean((fine.confidence - reference) ** 2)) < 0.015


def test_vector_exp_and_log_are_accurate():
    @bare_helper
    def apply(values, exponentials, logarithms):
        for start in range(0, len(values), lanes.LANES):
            lanes.store(exponentials, start, lanes.exp(lanes.load(values, start)))
            lanes.store(logarithms, start, lanes.log(lanes.load(exponentials, start)))

    values, exponentials, logarithms = aligned_zeros(3, 4096)
    values[:] = np.sinh(np.linspace(-1, 1, 4096) * np.arcsinh(lanes.EXP_LIMIT))
    njit(lambda *rows: apply(*rows))(values, exponentials, logarithms)
    assert exponentials == pytest.approx(np.exp(np.float64(values)), rel=1e-5, abs=0)
    assert logarithms == pytest.approx(np.log(np.float64(exponentials)), rel=1e-5, abs=0)
