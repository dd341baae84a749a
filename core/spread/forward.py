"""The reach of given seeds, by simulating their cascades."""

import math
from typing import NamedTuple, Self

import numpy as np

from swaygraph.core.arrays import Bools, Floats, Longs
from swaygraph.core.executors import Executor
from swaygraph.core.instructions import count_bits
from swaygraph.core.kernels import bare_kernel
from swaygraph.core.spread import walk as walks
from swaygraph.core.spread.links import Indices, Links
from swaygraph.core.spread.walk import LANES, NO_LANE, TOUCHED, Walk

_PARTS = 8
_USUAL_WORDS_IN_PART = 4
_PILOT_CASCADES = 8
_LEAST_WORK = 8_000_000
"""Cheap cascades are simulated far more often than the error asks, so that rare large ones show."""
_MOST_FIRST_WORK = 200_000_000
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
    """For each word and stage, the users reached so far, as a mean over the lanes."""
    work: int


class _Batch(NamedTuple):
    campaign: Campaign
    words: int
    keys: list[tuple[int, ...]]


def reach(campaign: Campaign, relative_error: float, executor: Executor, *keys: int) -> Reach:
    """Simulate until the whole campaign's spread has this relative standard error."""
    if not len(campaign.stage_ends):
        return Reach(*np.zeros((4, 0)))
    words = _first_words(simulate(campaign, _PILOT_CASCADES, *keys, 0))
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


def _first_words(pilot: Simulated) -> int:
    work_a_word = (pilot.work + _PILOT_CASCADES) * LANES // _PILOT_CASCADES
    least, most = (work // (_PARTS * work_a_word) for work in (_LEAST_WORK, _MOST_FIRST_WORK))
    return max(1, least, min(_USUAL_WORDS_IN_PART, most))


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
    _simulate(campaign, walk, np.uint64(2**width - 1), np.empty_like(walk.touched), totals)
    return Simulated(totals / width, walk.work)


def _simulate_batch(batch: _Batch) -> Floats:
    return np.vstack([simulate(batch.campaign, batch.words * LANES, *keys).totals for keys in batch.keys])


def _mean_and_error(words: Floats) -> tuple[Floats, Floats]:
    return words.mean(axis=0), words.std(axis=0, ddof=1) / math.sqrt(len(words))


@bare_kernel
def _simulate(campaign: Campaign, walk: Walk, lanes: np.uint64, active: Indices, totals: Floats) -> None:
    for word in range(len(totals)):
        stage_start = reached = active_count = 0
        for stage, stage_end in enumerate(campaign.stage_ends):
            for seed in campaign.seeds[stage_start:stage_end]:
                walks.enter(walk, seed, lanes)
            walks.advance(campaign.links, walk, math.inf)
            for user in walk.touched[: walk.counts[TOUCHED]]:
                record = walk.users[user]
                reached += count_bits(record.expanded) * campaign.audience[user]
                active[active_count] = user
                active_count += record.member == record.expanded
            walks.retain(walk)
            totals[word, stage], stage_start = reached, stage_end
        for user in active[:active_count]:
            walk.users[user].member = NO_LANE
