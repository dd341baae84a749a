"""The reach of given seeds, by simulating their cascades."""

import math
from typing import NamedTuple, Self

import numpy as np

from swaygraph.core.arrays import Bools, Floats, Longs
from swaygraph.core.executors import Executor
from swaygraph.core.spread import walk as walks
from swaygraph.core.spread.compiling import count_bits, kernel
from swaygraph.core.spread.links import Indices, Links
from swaygraph.core.spread.walk import LANES, TOUCHED, Walk

_PARTS = 8
_FEWEST_WORDS_IN_PART = 4
_LEAST_WORK = 4_000_000
"""Cheap cascades are simulated far more often than the error asks, so that rare large ones show."""
_MOST_GROWTH = 64
_SAMPLE_MARGIN = 1.05


class Campaign(NamedTuple):
    """Seeds that start in stages. Each stage's cascades die out before the next stage starts."""

    links: Links
    seeds: Indices
    stage_ends: Longs
    audience: Bools
    """The users who count."""

    @classmethod
    def at_once(cls, links: Links, seeds: Indices, audience: Bools) -> Self:
        return cls(links, seeds, np.array([len(seeds)]), audience)


class Reach(NamedTuple):
    """For each stage, the expected users that it adds and the total so far, with standard errors."""

    gain: Floats
    gain_error: Floats
    spread: Floats
    spread_error: Floats


class Simulated(NamedTuple):
    totals: Floats
    """For each word and stage, the mean over the lanes of the users reached so far."""
    work: int


class _Batch(NamedTuple):
    campaign: Campaign
    words: int
    keys: list[tuple[int, ...]]


def reach(campaign: Campaign, relative_error: float, executor: Executor, *keys: int) -> Reach:
    """Simulate until the whole campaign's spread has this relative standard error."""
    if not len(campaign.stage_ends):
        return Reach(*np.zeros((4, 0)))
    pilot = simulate(campaign, LANES, *keys, 0)
    words = max(_FEWEST_WORDS_IN_PART, _LEAST_WORK // (_PARTS * (pilot.work + LANES)))
    totals = np.empty((0, len(campaign.stage_ends)))
    while True:
        part_keys = [(*keys, 1, len(totals), part) for part in range(_PARTS)]
        batches = [_Batch(campaign, words, share) for share in shares(part_keys, executor)]
        outcomes = executor.map(_simulate_batch, batches, task="Simulating cascades", total=len(batches))
        totals = np.vstack((totals, *outcomes))
        spread, error = _mean_and_error(totals)
        if error[-1] <= relative_error * spread[-1]:
            return Reach(*_mean_and_error(np.diff(totals, prepend=0)), spread, error)
        words = math.ceil(len(totals) / _PARTS * growth_for(error[-1] / (relative_error * spread[-1])))


def shares(keys: list[tuple[int, ...]], executor: Executor) -> list[list[tuple[int, ...]]]:
    """One run of keys for each worker, so that a cluster is sent the links as seldom as can be."""
    length = math.ceil(len(keys) / executor.workers)
    return [keys[start : start + length] for start in range(0, len(keys), length)]


def growth_for(excess: float) -> float:
    """What to add to a sample whose error is this many times too large, in units of that sample."""
    return min(_SAMPLE_MARGIN * excess**2, _MOST_GROWTH) - 1


def simulate(campaign: Campaign, cascades: int, *keys: int) -> Simulated:
    """Run this many cascades, rounded to whole words if they fill one."""
    walk = Walk.empty(campaign.links.size, *keys)
    totals = np.zeros((max(1, round(cascades / LANES)), len(campaign.stage_ends)))
    width = min(cascades, LANES)
    _simulate(campaign, walk, np.uint64(2**width - 1), totals)
    return Simulated(totals / width, walk.work)


def _simulate_batch(batch: _Batch) -> Floats:
    return np.vstack([simulate(batch.campaign, batch.words * LANES, *keys).totals for keys in batch.keys])


def _mean_and_error(words: Floats) -> tuple[Floats, Floats]:
    return words.mean(axis=0), words.std(axis=0, ddof=1) / math.sqrt(len(words))


@kernel
def _simulate(campaign: Campaign, walk: Walk, lanes: np.uint64, totals: Floats) -> None:
    for word in range(len(totals)):
        stage_start = 0
        for stage, stage_end in enumerate(campaign.stage_ends):
            for seed in campaign.seeds[stage_start:stage_end]:
                walks.enter(walk, seed, lanes)
            walks.advance(campaign.links, walk, math.inf)
            reached = 0
            for user in walk.touched[: walk.counts[TOUCHED]]:
                reached += count_bits(walk.users[user].member) * campaign.audience[user]
            totals[word, stage] = reached
            stage_start = stage_end
        walks.clear(walk, keep_unexpanded=False)
