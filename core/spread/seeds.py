"""Chooses the users whose cascades together reach the most people, by greedy cover.

The sample grows until noise can cost little of the spread. A seed that accounts for much of the
sampling work, as one in a giant component does, is settled early, and later samples leave its reach out.
"""

import math
from typing import NamedTuple

import numpy as np

from swaygraph.core.arrays import Bools, Floats
from swaygraph.core.executors import Executor
from swaygraph.core.spread.covering import Cover, Sample, sample_sets
from swaygraph.core.spread.forward import Campaign, reach, shares
from swaygraph.core.spread.links import Indices, Links
from swaygraph.core.spread.walk import LANES, Roots

_FIRST_SETS = 256
_PARTS = 4
_NOISE_SHARE = 0.027
"""The sum of the gains' standard errors, as a share of the spread. Far less than this is lost."""
_LEAST_WORK = 500_000
_MOST_WORK = 5e7, 20
"""A round's work, as a fixed part and a part for each link. It bounds memory too."""
_MOST_GROWTH = 16
_SETTLING_SETS = 64
_SETTLING_SHARE = 0.3
_COMPARISON_ERROR = 0.005
_BUDGET_SLACK = 1e-9
"""Three costs of 0.1 fit a budget of 0.3."""


class Problem(NamedTuple):
    against: Links
    along: Links
    audience: Bools
    """The users who count."""
    candidates: Bools
    """The users who may be seeds."""
    most_seeds: int
    costs: Floats
    budget: float


class _Pick(NamedTuple):
    user: int
    sets: float
    share_of_work: float


class _Batch(NamedTuple):
    against: Links
    along: Links
    settled: Indices
    roots: Roots
    keys: list[tuple[int, ...]]


def choose_seeds(problem: Problem, executor: Executor, *keys: int) -> Indices:
    """Seeds in the order chosen.

    With unequal costs, choosing by gain for the money can fail badly, and so can choosing by gain.
    The better of the two cannot.
    """
    affordable = problem.candidates & (problem.costs <= problem.budget * (1 + _BUDGET_SLACK))
    if not (problem.most_seeds and affordable.any()):
        return np.zeros(0, np.uint32)
    plain = _choose(problem, np.ones_like(problem.costs), executor, (*keys, 1))
    if math.isinf(problem.budget) or np.ptp(problem.costs[problem.candidates]) == 0:
        return plain
    thrifty = _choose(problem, np.maximum(problem.costs, 1e-12 * problem.costs.max()), executor, (*keys, 2))

    def spread_of(seeds: Indices) -> float:
        campaign = Campaign.at_once(problem.along, seeds, problem.audience)
        return float(reach(campaign, _COMPARISON_ERROR, executor, *keys, 3).spread[-1])

    return max(thrifty, plain, key=spread_of)


def _choose(problem: Problem, prices: Floats, executor: Executor, keys: tuple[int, ...]) -> Indices:
    audience = np.flatnonzero(problem.audience).astype(np.uint32)
    most_work = _MOST_WORK[0] + _MOST_WORK[1] * len(problem.along.neighbours)
    settled: list[int] = []
    sets = _FIRST_SETS
    while True:
        sample = _sample(problem, settled, audience, sets, executor, (*keys, len(settled), sets))
        picks = _greedy(problem, prices, settled, Cover(sample.chunks, problem.against.size))
        covered = sample.reached + sum(pick.sets for pick in picks)
        noise = (1 + sum(math.sqrt(pick.sets + 1) for pick in picks)) / max(covered, 1)
        work = sample.work + sets
        wanted = max((noise / _NOISE_SHARE) ** 2, _LEAST_WORK / work)
        newly_settled = _settling(picks) if work >= _LEAST_WORK and len(picks) > 1 else []
        affordable = most_work / (work * (1 - sum(pick.share_of_work for pick in newly_settled)) + sets)
        if wanted <= 1 or affordable < 2:
            return np.array(settled + [pick.user for pick in picks], np.uint32)
        settled += [pick.user for pick in newly_settled]
        sets = math.ceil(sets * min(1.3 * wanted, _growth_limit(picks, newly_settled), affordable))


def _settling(picks: list[_Pick]) -> list[_Pick]:
    first = picks[:1]
    return [pick for pick in first if pick.sets >= _SETTLING_SETS and pick.share_of_work >= _SETTLING_SHARE]


def _growth_limit(picks: list[_Pick], newly_settled: list[_Pick]) -> float:
    """While one seed's sets take most of the work, draw just enough of them to settle it."""
    if newly_settled or len(picks) < 2 or picks[0].share_of_work < _SETTLING_SHARE:
        return _MOST_GROWTH
    return min(max(2, 1.5 * _SETTLING_SETS / max(picks[0].sets, 1)), _MOST_GROWTH)


def _sample(
    problem: Problem,
    settled: list[int],
    audience: Indices,
    sets: int,
    executor: Executor,
    keys: tuple[int, ...],
) -> Sample:
    parts = min(_PARTS, sets // LANES)
    roots = Roots(audience, sets / (parts * len(audience)))
    batches = [
        _Batch(problem.against, problem.along, np.array(settled, np.uint32), roots, share)
        for share in shares([(*keys, part) for part in range(parts)], executor)
    ]
    outcomes = executor.map(_sample_batch, batches, task="Choosing seeds", total=len(batches))
    samples = [sample for outcome in outcomes for sample in outcome]
    return Sample(
        [chunk for sample in samples for chunk in sample.chunks],
        sum(sample.reached for sample in samples),
        sum(sample.work for sample in samples),
    )


def _sample_batch(batch: _Batch) -> list[Sample]:
    return [sample_sets(batch.against, batch.along, batch.settled, batch.roots, *keys) for keys in batch.keys]


def _greedy(problem: Problem, prices: Floats, settled: list[int], cover: Cover) -> list[_Pick]:
    """Take the most sets for the price, again and again. A budget is not spent on a gain of nothing."""
    available = problem.candidates.copy()
    available[settled] = False
    money = problem.budget * (1 + _BUDGET_SLACK) - problem.costs[settled].sum()
    tie_break = problem.along.load / (2.0 * problem.along.load.max())
    all_sizes, picks = max(cover.gains.sum(), 1), []
    for _ in range(problem.most_seeds - len(settled)):
        if math.isfinite(money):
            available &= (problem.costs <= money) & (cover.gains > 0)
        user = int(np.argmax(np.where(available, (cover.gains + tie_break) / prices, -1)))
        if not available[user]:
            break
        picks.append(_Pick(user, float(cover.gains[user]), cover.take(user) / all_sizes))
        available[user] = False
        money -= problem.costs[user]
    return picks
