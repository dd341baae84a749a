"""From events to attempts, spells and posteriors."""

import math

import numpy as np
import pytest

from swaygraph.core.cascades.posterior import Evidence, Gammas, Silence, infer
from swaygraph.core.cascades.traces import Traces
from swaygraph.core.cascades.tries import CROWD, STEADY, Ruler, find_surroundings, find_tries
from swaygraph.core.network import OUTSIDER
from tests.cascades import naive
from tests.cascades.worlds import pairs, planted

RULER = Ruler(tick=1.0, bins=24, clock=30 * 86400.0, stepwise=False)
EDGES = np.append(0, 2.0 ** np.arange(RULER.bins))


@pytest.fixture
def world():
    drawn = planted("flat", users=30, events=600, days=30)
    return drawn._replace(events=drawn.events._replace(when=drawn.events.when // 7200 * 7200))  # with ties


@pytest.mark.parametrize("seed", range(10))
def test_extending_equals_building_at_once(seed):
    rng = np.random.default_rng(seed)
    cascades = rng.integers(2**64, size=6, dtype=np.uint64)[rng.integers(6, size=80)]
    events = cascades, rng.integers(OUTSIDER, 9, 80, np.int32), rng.integers(5, size=80).astype(float)
    traces = Traces.build(9, [], [], [], True)
    for rows in np.split(rng.permutation(80), np.sort(rng.integers(80, size=6))):
        traces = traces.extended(*(column[rows] for column in events))
    whole = Traces.build(9, *events, True)
    np.testing.assert_equal((traces.by_user, traces.by_cascade), (whole.by_user, whole.by_cascade))


def test_the_split_holds_out_the_cascades_that_began_last(world):
    training, testing = world.traces.split(0.8)
    assert training.starts.when.max() <= testing.starts.when.min()
    assert training.cascade_count == int(0.8 * world.traces.cascade_count)
    assert set(testing.by_user.cascades) == set(testing.by_cascade.cascades)


def test_tries_agree_with_a_walk_over_every_cascade_and_link(world):
    tries = find_tries(world.network, world.traces, world.network.users, RULER)
    links, cascades = pairs(world.network), naive.first_events(world.events)
    for row, (source, target) in enumerate(links[link] for link in tries.links):
        tried = [when for when in cascades if source in when and when.get(target, math.inf) > when[source]]
        waited = [
            when[target] - 0.5 - when[source] if target in when else RULER.clock - when[source]
            for when in tried
        ]
        assert tries.attempts[row] == len(tried)
        assert np.sum(tries.parents == row) == sum(target in when for when in tried)
        assert tries.waits[row] @ EDGES == pytest.approx(sum(waited))


def test_surroundings_agree_with_a_walk_over_every_adopter(world):
    traces = world.traces
    found = find_surroundings(traces, world.network.users, RULER)
    for row, (cascade, _, now) in enumerate(zip(*traces.by_user, strict=True)):
        times = traces.by_cascade.when[traces.by_cascade.cascades == cascade]
        for kind, causes in ((CROWD, times), (STEADY, times[:1])):
            delays = now - causes[causes < now] - 0.5
            assert found.prompts[row, kind, :-1].tolist() == np.histogram(delays, EDGES)[0].tolist()
            # Those who adopted within one bin are lumped at its middle, which errs by under a half.
            whole = np.sum(RULER.clock - causes)
            error = found.missed[row, kind] @ EDGES - (whole - delays.sum())
            assert abs(error) <= (whole / 2 if len(causes) > 2 else 2)


@pytest.mark.parametrize("seed", range(8))
def test_the_posterior_is_near_exact_enumeration(seed):
    rng, events, causes = np.random.default_rng(seed), 6, 4
    densities = 1e-6 * rng.lognormal(0, 1, (events, causes)) * (rng.random((events, causes)) < 0.7) + 1e-12
    prior, exposure = (
        Gammas(rng.uniform(0.5, 3, causes), rng.uniform(2, 10, causes)),
        rng.uniform(5, 20, causes),
    )
    candidates = np.arange(events + 1) * causes, np.tile(np.arange(causes, dtype=np.int32), events)
    evidence = Evidence(exposure, np.array([0, events]), *candidates, densities.ravel())
    means, chances = naive.exact_posterior(prior.shape, prior.rate + exposure, densities)
    posterior = infer(evidence, prior)
    assert posterior.rates.mean == pytest.approx(means, rel=0.02)
    assert 1 - Silence.of(evidence, prior, posterior).after == pytest.approx(chances, abs=0.05)
