"""Every user's influence degree at once, with standard errors.

A user's degree is the sum, over all roots, of the chance that the root's reverse-reachable set holds
them. A pass grows one set from every root. Independent replicates, of equally many passes, give the error.
"""

import itertools
import math
from typing import NamedTuple

import numpy as np
from scipy import sparse

from swaygraph.core.arrays import Bools, Floats
from swaygraph.core.executors import SERIAL, Executor
from swaygraph.core.network import Network
from swaygraph.core.spread.correction import balanced, mean_at_zero
from swaygraph.core.spread.forward import growth_for, shares, simulate
from swaygraph.core.spread.links import Links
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
"""A replicate's work, as a fixed part and a part for each link."""
_USUAL_ERROR = 0.01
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
    def zeros(cls, replicates: int, size: int) -> "_Sums":
        return cls(np.zeros((replicates, size)), np.zeros((replicates, size)), np.zeros(replicates))


def influence_degree(
    network: Network, probabilities: Floats, options: SpreadOptions, executor: Executor = SERIAL
) -> Degrees:
    """The expected size of a cascade started by each user, that user included.

    Sampling goes on until `degree_error` is met by the median user who can influence anybody, and by
    the median of the top 50.
    """
    if not probabilities.any():
        return Degrees(np.ones(network.size), np.zeros(network.size))
    matrix = sparse.csc_array(
        (probabilities, network.sources, network.offsets.astype(np.int32)), shape=(network.size, network.size)
    )
    influencers = matrix @ np.ones(network.size) > 0
    plan = make_plan(Links.against(network, probabilities), Links.along(network, probabilities), options.seed)
    sums = _Sums.zeros(_REPLICATES, network.size)
    affordable = _passes_for(_MOST_WORK_FOR_TOP, plan) * (_USUAL_ERROR / options.degree_error) ** 2
    passes, more_passes = 0.0, _first_passes(plan)
    for round_number in itertools.count(1):
        _add_passes(sums, plan, more_passes, (options.seed, round_number), executor)
        passes += more_passes
        degrees, median_error, top_error = _estimate(matrix, sums, passes, influencers)
        more_passes = passes * growth_for(median_error / options.degree_error)
        if top_error > options.degree_error and affordable > 1.5 * passes:
            for_top = min(passes * growth_for(top_error / options.degree_error), affordable - passes)
            more_passes = max(more_passes, for_top)
        elif median_error <= options.degree_error:
            break
        more_passes = _rounded(more_passes if passes < 1 else max(more_passes, 1))
    return degrees


def _passes_for(work: tuple[float, float], plan: Plan) -> float:
    return (work[0] + work[1] * len(plan.links.neighbours)) / plan.work_a_pass


def _first_passes(plan: Plan) -> float:
    return _rounded(max(min(1.0, _passes_for(_FIRST_WORK, plan)), _FEWEST_SETS / plan.links.size))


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
    matrix: sparse.csc_array, sums: _Sums, passes: float, influencers: Bools
) -> tuple[Degrees, float, float]:
    """The degrees so far, and the relative error that the target applies to."""
    estimates = balanced(matrix, sums.hits, sums.blocked, passes)
    mean, error = mean_at_zero(estimates, sums.anchor_excess)
    degrees = Degrees(np.where(influencers, mean.clip(1, len(mean)), 1), np.where(influencers, error, 0))
    relative = degrees.standard_error / degrees.degree
    top = np.argsort(-degrees.degree, kind="stable")[:TOP_USERS]
    top_together = (estimates[:, top] / degrees.degree[top]).mean(axis=1, keepdims=True)
    _, shared = mean_at_zero(top_together, sums.anchor_excess)
    return degrees, np.median(relative[influencers]), max(np.median(relative[top]), shared[0] / _SHARED_ERROR)
