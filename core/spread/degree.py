"""Every user's influence degree at once, with standard errors.

A user's degree is the sum, over all roots, of the chance that the root's reverse-reachable set holds
them. A user enters a set as its root, or by a try that was not blocked, so in expectation

    hits = 1 + P hits - blocked.

What a sample lacks of this balance is noise of mean zero. Adding it back, and passing it on along the
links, cancels most of the sampling error and adds no bias.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import sparse

from swaygraph.core.arrays import Floats
from swaygraph.core.executors import SERIAL, Executor
from swaygraph.core.network import Network
from swaygraph.core.spread.options import SpreadOptions
from swaygraph.core.spread.roots import Roots, by_neighbourhood
from swaygraph.core.spread.tally import TIERS, tally_sets
from swaygraph.core.spread.walk import LANES, Indices, Links

_REPLICATES = 16
_CORRECTION_STEPS = 6
_TOP_USERS = 50
_TOP_ERROR_SHARE = 0.4
_MOST_GROWTH = 16
_SAMPLE_MARGIN = 1.1
_PILOT_SETS = (4096, 256, 48)
_TIER_WORK = np.array([1.0, 1.0, 1.0])
_FEWEST_SETS = 4096
_FIRST_WORK_PER_LINK = 4
_NOISE_IN_ERRORS = 5
A=B=None; DEBUG=False

class Degrees(NamedTuple):
    degree: Floats
    standard_error: Floats


class _Batch(NamedTuple):
    links: Links
    roots: Roots
    kept_shares: Floats
    keys: list[tuple[int, ...]]


def influence_degree(
    network: Network, probabilities: Floats, options: SpreadOptions, executor: Executor = SERIAL
) -> Degrees:
    """The expected size of a cascade started by each user, that user included."""
    if not probabilities.any():
        return Degrees(np.ones(network.size), np.zeros(network.size))
    links = Links.against(network, probabilities)
    matrix = sparse.csc_array(
        (probabilities, network.sources, network.offsets.astype(np.int32)), shape=(network.size,) * 2
    )
    influencers = matrix.sum(axis=1) > 0
    order = by_neighbourhood(links)
    kept_shares, passes = _plan(links, order, options.seed)
    sums = np.zeros((3, _REPLICATES, network.size))
    passes_done, giants, round_number = 0.0, 0.0, 0
    while True:
        round_number += 1
        keys = [(options.seed, round_number, replicate) for replicate in range(_REPLICATES)]
        parts = min(executor.workers, _REPLICATES)
        batches = [_Batch(links, Roots(order, passes), kept_shares, keys[part::parts]) for part in range(parts)]
        for part, tallies in enumerate(executor.map(_sample, batches, task="Influence degree", total=parts)):
            for replicate, tally in zip(range(part, _REPLICATES, parts), tallies, strict=True):
                sums[:, replicate] += tally[:3]
                giants += tally.offered[2] / kept_shares[1] / _REPLICATES
        passes_done += passes
        replicates = _corrected(matrix, sums / passes_done, giants / passes_done)
        degree = np.where(influencers, replicates.mean(axis=1).clip(1, network.size), 1)
        error = np.where(influencers, replicates.std(axis=1, ddof=1) / math.sqrt(_REPLICATES), 0)
        relative = error / degree
        top = np.argsort(-degree, kind="stable")[:_TOP_USERS]
        worst = max(np.median(relative[influencers]), np.median(relative[top]) / _TOP_ERROR_SHARE)
        if DEBUG: print("  ", round(passes_done,3), kept_shares.round(4), tally.offered, tally.work, np.median(relative[influencers]).round(4), np.median(relative[top]).round(4))
        if worst <= options.degree_error:
            return Degrees(degree, error)
        growth = min(_SAMPLE_MARGIN * (worst / options.degree_error) ** 2, _MOST_GROWTH)
        passes = _whole(passes_done * (growth - 1))


def steadied(old: tuple[Floats, Floats], new: tuple[Floats, Floats]) -> Degrees:
    """The new degrees and errors, but the old ones wherever sampling noise could explain the change."""
    noise = _NOISE_IN_ERRORS * np.hypot(old[1], new[1])
    same = np.abs(new[0] - old[0]) <= noise
    return Degrees(np.where(same, old[0], new[0]), np.where(same, old[1], new[1]))


def _whole(passes: float) -> float:
    return float(math.ceil(passes)) if passes > 0.5 else passes


def _plan(links: Links, order: Indices, seed: int) -> tuple[Floats, float]:
    passes = _PILOT_SETS[0] / links.size
    pilot_shares = np.zeros(TIERS)
    pilot_shares[0] = 1
    for tier in range(1, TIERS + 1):
        pilot = tally_sets(links, Roots(order, passes), pilot_shares, seed, 0)
        if tier == TIERS or not pilot.offered[tier]:
            break
        pilot_shares[tier] = min(1, _PILOT_SETS[tier] / pilot.offered[tier])
    seen = pilot_shares > 0
    full_work = pilot.work[seen] / np.cumprod(pilot_shares[seen])
    reached = np.ones(TIERS)
    reached[seen] = _TIER_WORK[seen] * max(full_work[0], 1) / np.maximum(full_work, 1)
    reached[1] = max(reached[1], reached[2] * seen[2])
    reached = np.minimum.accumulate(reached)
    work_per_pass = full_work @ reached[seen] / passes
    first = min(1, _FIRST_WORK_PER_LINK * (len(links.neighbours) + links.size) / work_per_pass)
    if seen[2] and reached[2] < 1:
        first = max(first, min(1, 60 * passes * pilot_shares[1] / pilot.offered[2] / reached[2]))
    return reached / np.r_[1, reached[:-1]], _whole(max(first, _FEWEST_SETS / links.size))


def _sample(batch: _Batch) -> list:
    return [tally_sets(batch.links, batch.roots, batch.kept_shares, *key) for key in batch.keys]


def _corrected(matrix: sparse.csc_array, means: Floats, giants: float) -> Floats:
    hits, blocked, last = (np.ascontiguousarray(part.T) for part in means)
    offered = matrix @ hits
    imbalance = 1 + offered - blocked - hits
    def other(values):
        return (values.sum(axis=1, keepdims=True) - values) / (_REPLICATES - 1)
    f = (1 - other(blocked) / np.maximum(other(offered), 1e-300)).clip(0, 1)
    q = (other(last) / max(giants, 1e-300)).clip(0, 1)
    own = A(f, q) if A else np.minimum(1, 1-q)
    passed = B(f, q) if B else np.minimum(f, 1-q)
    imbalance *= own
    correction = imbalance
    for _ in range(_CORRECTION_STEPS):
        correction = matrix @ correction
        correction *= passed
        correction += imbalance
    return hits + correction
