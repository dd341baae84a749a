"""Every user's influence degree at once, with standard errors.

A user's degree is the sum, over all roots, of the chance that the root's reverse-reachable set holds
them. A pass grows one set from every root. Independent replicates, of equally many passes, give the error.
"""

import itertools
import math
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from swaygraph.core.arrays import Floats
from swaygraph.core.centrality import in_links
from swaygraph.core.executors import SERIAL, Executor
from swaygraph.core.network import Network
from swaygraph.core.spread.correction import balanced, mean_at_zero
from swaygraph.core.spread.forward import growth_for, shares, simulate
from swaygraph.core.spread.links import CERTAIN, Links
from swaygraph.core.spread.options import SpreadOptions
from swaygraph.core.spread.planning import TOP_USERS, Plan, make_plan
from swaygraph.core.spread.tally import tally_sets
from swaygraph.core.spread.walk import Roots

_REPLICATES = 16
_FEWEST_SETS = 8192
_FEWEST_PASSES = 0.25
"""Even this starts four sets at each user, over all replicates, so that no corner goes unseen."""
_FIRST_WORK = 2e6, 4
_MOST_WORK_FOR_TOP = 1e7, 12
"""A replicate's work at the default error, as a fixed part and a part for each link."""
_SHARED_ERROR = 0.4
"""The error that the top users have in common does not average out, so it gets this part of the target."""


class Degrees(NamedTuple):
    degree: Floats
    standard_error: Floats


class _Batch(NamedTuple):
    plan: Plan
    passes: float
    keys: list[tuple[int, ...]]


class _Sums(NamedTuple):
    """One row for each replicate."""

    hits: Floats
    blocked: Floats
    anchor_excess: Floats
    """The anchors' reach by reverse-reachable sets, less their reach by simulation."""

    @classmethod
    def zeros(cls, replicates: int, size: int) -> Self:
        return cls(np.zeros((replicates, size)), np.zeros((replicates, size)), np.zeros(replicates))


class _Estimate(NamedTuple):
    degrees: Degrees
    median_error: float
    top_error: float


def influence_degree(
    network: Network, probabilities: Floats, options: SpreadOptions, executor: Executor = SERIAL
) -> Degrees:
    """The expected size of a cascade started by each user, that user included.

    Sampling goes on until the median user who can influence anybody meets `degree_error`. It goes on
    for the top 50 too, within a limit on work that only a large network near its tipping point reaches.
    """
    if not probabilities.any():
        return Degrees(np.ones(network.size), np.zeros(network.size))
    matrix = in_links(network, probabilities).T
    plan = make_plan(Links.against(network, probabilities), Links.along(network, probabilities), options.seed)
    sums = _Sums.zeros(_REPLICATES, network.size)
    passes, more_passes, rounds = 0.0, _first_passes(plan), itertools.count(1)
    while True:
        _add_passes(sums, plan, more_passes, (options.seed, next(rounds)), executor)
        passes += more_passes
        estimate = _estimate(matrix, plan, sums, passes, executor)
        more_passes = _further_passes(estimate, plan, passes, options.degree_error)
        if not more_passes:
            return estimate.degrees


def _first_passes(plan: Plan) -> float:
    return _rounded(max(min(1.0, _passes_for(_FIRST_WORK, plan)), _FEWEST_SETS / plan.links.size))


def _further_passes(estimate: _Estimate, plan: Plan, passes: float, target: float) -> float:
    wanted = passes * growth_for(estimate.median_error / target) if estimate.median_error > target else 0.0
    affordable = _passes_for(_MOST_WORK_FOR_TOP, plan) * (SpreadOptions.degree_error / target) ** 2 - passes
    if estimate.top_error > target and affordable > passes / 2:
        wanted = max(wanted, min(passes * growth_for(estimate.top_error / target), affordable))
    return wanted and _rounded(wanted if passes < 1 else max(wanted, 1))


def _passes_for(work: tuple[float, float], plan: Plan) -> float:
    return (work[0] + work[1] * len(plan.links.neighbours)) / plan.work_a_pass


def _rounded(passes: float) -> float:
    """Whole passes start equally many sets at every user, which takes one source of noise away."""
    return float(math.ceil(passes)) if passes > 0.5 else max(passes, _FEWEST_PASSES)


def _add_passes(sums: _Sums, plan: Plan, passes: float, keys: tuple[int, ...], executor: Executor) -> None:
    replicate_keys = [(*keys, replicate) for replicate in range(_REPLICATES)]
    batches = [_Batch(plan, passes, share) for share in shares(replicate_keys, executor)]
    start = 0
    for added in executor.map(_sample, batches, task="Influence degree", total=len(batches)):
        for total, rows in zip(sums, added, strict=True):
            total[start : start + len(rows)] += rows
        start += len(added.hits)


def _sample(batch: _Batch) -> _Sums:
    plan, passes = batch.plan, batch.passes
    roots = Roots(np.arange(plan.links.size, dtype=np.uint32), passes)
    sums = _Sums.zeros(len(batch.keys), plan.links.size)
    for row, keys in enumerate(batch.keys):
        tally = tally_sets(plan.links, roots, plan.design, *keys, 1)
        simulated = simulate(plan.anchors, math.ceil(plan.cascades_a_pass * passes), *keys, 2)
        sums.hits[row], sums.blocked[row] = tally.hits, tally.blocked
        sums.anchor_excess[row] = tally.anchored - passes * simulated.totals.mean()
    return sums


def _estimate(
    matrix: sparse.csc_array, plan: Plan, sums: _Sums, passes: float, executor: Executor
) -> _Estimate:
    estimates = balanced(matrix, sums.hits, sums.blocked, passes, executor)
    mean, seen_error = mean_at_zero(estimates, sums.anchor_excess)
    influencers = matrix @ np.ones(len(mean)) > 0
    degree = np.where(influencers, mean.clip(1, len(mean)), 1)
    error = np.where(influencers, np.hypot(seen_error, _unseen_error(plan, _REPLICATES * passes)), 0)
    relative = error / degree
    top = np.argsort(-degree, kind="stable")[:TOP_USERS]
    _, shared = mean_at_zero(
        (estimates[:, top] / degree[top]).mean(axis=1, keepdims=True), sums.anchor_excess
    )
    top_error = max(np.median(relative[top]), shared[0] / _SHARED_ERROR)
    return _Estimate(Degrees(degree, error), np.median(relative[influencers]), top_error)


def _unseen_error(plan: Plan, sets_a_root: float) -> Floats:
    """The effect of one blocked try, which may be too rare for any replicate to have met it."""
    along = plan.anchors.links
    gained_forward, gained_back = along.load - 1.0, plan.links.load - 1.0
    failing = (1 - gained_forward / np.maximum(np.diff(along.offsets), 1)).clip(0)
    size = np.minimum(along.highest_chance / CERTAIN, failing)
    expected_tries = np.minimum(sets_a_root * np.maximum(gained_forward, gained_back), 1)
    error: Floats = size * np.sqrt(expected_tries) / sets_a_root
    return error
