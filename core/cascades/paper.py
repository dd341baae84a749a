"""The EM of Kimura, Saito, Nakano and Motoda, as published."""

from typing import NamedTuple

import msgspec
import numpy as np
from scipy.special import betaincinv

from swaygraph.core.arrays import Floats, Ints, Longs
from swaygraph.core.cascades.options import CascadeOptions
from swaygraph.core.cascades.robust import INTERVAL
from swaygraph.core.cascades.traces import Traces
from swaygraph.core.cascades.tries import Ruler, Tries, find_tries
from swaygraph.core.errors import InputError
from swaygraph.core.kernels import kernel
from swaygraph.core.network import LinkEstimates, Network

STEPS = Ruler(tick=1.0, bins=1, clock=np.inf, stepwise=True)
"""The paper takes every cascade to be over."""

_START = 0.5
_MOST_ITERATIONS = 10_000
_SETTLED = 1e-7


class PaperShared(msgspec.Struct, frozen=True, tag="paper"):
    """The probabilities that links share, each with the attempts behind it."""

    probabilities: list[float]
    """One for each group, if links share by group. The last is that of the whole site."""
    attempts: list[int]


class _Problem(NamedTuple):
    """Blocks of events that share no probability with other blocks."""

    event_offsets: Longs
    pool_offsets: Longs
    parent_offsets: Longs
    pools: Ints
    """For each parent, which probability its link has."""
    attempts: Floats
    """For each probability."""


class Batch(NamedTuple):
    """All that is needed to estimate the links into some targets."""

    tries: Tries
    tried: Longs
    """Where the links of the tries stand among all the batch's links."""
    link_offsets: Longs
    """Where each target's tried links start."""
    shared: Floats
    """For each link, the probability that it shares, or falls back on if it was never tried."""
    shared_attempts: Longs | None
    """None if each link has its own probability."""

    def estimate(self, least_confidence: float) -> LinkEstimates:
        tries, weight, attempts = self.tries, self.shared.copy(), np.zeros(len(self.shared), np.int32)
        attempts[self.tried] = tries.attempts
        if self.shared_attempts is None:
            offsets = tries.event_offsets, self.link_offsets, tries.parent_offsets
            own = _solved(
                _Problem(*offsets, tries.parents, tries.attempts.astype(np.float64)), _MOST_ITERATIONS
            )
            weight[self.tried] = np.where(tries.attempts > 0, own, weight[self.tried])
        confidence = np.zeros(len(weight))
        confidence[self.tried] = _chance_of_any(tries, weight[self.tried])
        low, high = _jeffreys_interval(
            weight, attempts if self.shared_attempts is None else self.shared_attempts
        )
        return LinkEstimates(weight, low, high, confidence, attempts, confidence > least_confidence)


def as_steps(traces: Traces, options: CascadeOptions) -> Traces:
    if traces.stepwise or not len(traces.by_cascade.when):
        return traces
    if options.step_seconds is None:
        raise InputError(
            "The published model needs steps, and these traces have times. Give the length of a step, "
            "like --step-seconds 86400, or use the default model, which learns the delays."
        )
    return traces.in_steps(options.step_seconds)


def learn_shared(network: Network, traces: Traces, options: CascadeOptions) -> tuple[PaperShared, int]:
    """The shared probabilities, and how many adoptions have a parent. An untried group takes the site's."""
    tries = find_tries(network, traces, network.users, STEPS)
    probabilities, attempts = pooled_em(tries, np.zeros(len(tries.links), np.int32), 1)
    if options.probability_per == "group":
        groups = _groups(network)
        own, own_attempts = pooled_em(tries, groups[tries.links], groups.max(initial=0) + 1)
        probabilities = np.append(np.where(own_attempts > 0, own, probabilities), probabilities)
        attempts = np.append(own_attempts, attempts)
    return PaperShared(probabilities.tolist(), attempts.astype(np.int64).tolist()), int(tries.prompted.sum())


def pooled_em(
    tries: Tries, pools: Ints, count: int, iterations: int = _MOST_ITERATIONS
) -> tuple[Floats, Floats]:
    """Each pool's probability and attempts, where `pools` says which one each tried link belongs to."""
    attempts = np.bincount(pools, tries.attempts, count).astype(np.float64)
    whole = tries.event_offsets[[0, -1]], np.array([0, count])
    return _solved(
        _Problem(*whole, tries.parent_offsets, pools[tries.parents], attempts), iterations
    ), attempts


def batch(
    network: Network, traces: Traces, shared: PaperShared, options: CascadeOptions, targets: Ints
) -> Batch:
    tries, links = find_tries(network, traces, targets, STEPS), network.links_into(targets)
    pools = np.full(len(links), -1)
    if options.probability_per == "group":  # a group that is new since the last full pass takes the site's
        pools = np.minimum(_groups(network)[links], len(shared.probabilities) - 1)
    link_offsets = np.append(np.searchsorted(tries.links, network.offsets[targets]), len(tries.links))
    pooled = None if options.probability_per == "link" else np.array(shared.attempts)[pools]
    return Batch(
        tries,
        np.searchsorted(links, tries.links),
        link_offsets,
        np.array(shared.probabilities)[pools],
        pooled,
    )


def _chance_of_any(tries: Tries, probabilities: Floats) -> Floats:
    """Given its target's adoption, a parent's attempt succeeded with probability p / P."""
    with np.errstate(divide="ignore"):
        own = probabilities[tries.parents]
        together = -np.expm1(np.bincount(tries.children, np.log1p(-own)))[tries.children]
        succeeded = np.minimum(own / np.maximum(together, 1e-300), 1)
        chances: Floats = 0.0 - np.expm1(np.bincount(tries.parents, np.log1p(-succeeded), len(probabilities)))
    return chances


def _jeffreys_interval(probabilities: Floats, attempts: Ints | Longs) -> tuple[Floats, Floats]:
    """The paper gives no interval. This one treats the expected successes as if they had been seen."""
    pairs, inverse = np.unique(attempts + 1j * probabilities, return_inverse=True)
    successes, failures = pairs.real * pairs.imag, pairs.real * (1 - pairs.imag)
    low, high = (betaincinv(successes + 0.5, failures + 0.5, level)[inverse] for level in INTERVAL)
    return np.minimum(low, probabilities), np.maximum(high, probabilities)


def _groups(network: Network) -> Ints:
    if network.groups is None:
        raise InputError(
            "The setting probability_per is group, but the edges have no group column. "
            "Add one, or give link or site."
        )
    return network.groups


def _solved(problem: _Problem, iterations: int) -> Floats:
    probabilities = np.where(problem.attempts > 0, _START, 0)
    _iterate(problem, iterations, probabilities, np.zeros(len(probabilities)))
    return probabilities


@kernel
def _iterate(problem: _Problem, iterations: int, probabilities: Floats, successes: Floats) -> None:
    """p <- (sum of p / P over the adoptions that it may have caused) / attempts, block by block."""
    for block in range(len(problem.event_offsets) - 1):
        for _ in range(iterations):
            for event in range(problem.event_offsets[block], problem.event_offsets[block + 1]):
                parents = range(problem.parent_offsets[event], problem.parent_offsets[event + 1])
                chance = 0.0
                for parent in parents:
                    chance += (1 - chance) * probabilities[problem.pools[parent]]
                for parent in parents:
                    successes[problem.pools[parent]] += probabilities[problem.pools[parent]] / chance
            moved = 0.0
            for pool in range(problem.pool_offsets[block], problem.pool_offsets[block + 1]):
                updated = min(successes[pool] / max(problem.attempts[pool], 1), 1.0)
                moved = max(moved, abs(updated - probabilities[pool]))
                probabilities[pool], successes[pool] = updated, 0.0
            if moved < _SETTLED:
                break
