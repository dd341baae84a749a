"""Counts how often each user lies in a reverse-reachable set, without finishing every large set.

Sets grow in three tiers. Of those that outgrow a tier, a systematic sample moves up to the next, packed
into full words and weighted up. So a giant component is walked some thousand times, not once a root.
"""

import math
from typing import NamedTuple

import numpy as np

from swaygraph.core.arrays import Floats, Longs
from swaygraph.core.kernels import helper, kernel
from swaygraph.core.spread import walk as walks
from swaygraph.core.spread.roots import Roots, enter_roots
from swaygraph.core.spread.walk import FIRST_LANE, LANES, NO_LANE, TOUCHED, WORK, Links, Walk

LOAD_LIMITS = (48.0, 1024.0, math.inf)
TIERS = len(LOAD_LIMITS)


class Tally(NamedTuple):
    """Weighted sums over sets."""

    hits: Floats
    """For each user, the sets that hold them."""
    blocked: Floats
    """For each user, the summed chances of the tries that found them in the set already."""
    last_tier_hits: Floats
    offered: Longs
    """For each tier, the sets that outgrew the one before it, unweighted."""
    work: Longs


class _Tiers(NamedTuple):
    walks: tuple[Walk, ...]
    kept_shares: Floats
    weights: Floats
    credits: Floats
    """Grows by the kept share with each set offered. A set is kept when it passes 1."""
    lanes_used: Longs
    destinations: walks.Words
    """During a promotion, the lane above to which each kept lane goes."""


def tally_sets(links: Links, roots: Roots, kept_shares: Floats, *keys: int) -> Tally:
    """Sample sets from these roots. Each tier takes its share of the sets offered to it."""
    size = links.size
    tally = Tally(np.zeros(size), np.zeros(size), np.zeros(size), *np.zeros((2, TIERS), np.int64))
    tiers = _Tiers(
        walks=tuple(Walk.empty(size, tier, *keys)._replace(blocked=tally.blocked) for tier in range(TIERS)),
        kept_shares=kept_shares,
        weights=1 / np.cumprod(np.where(kept_shares > 0, kept_shares, 1)),
        credits=np.random.default_rng(keys).random(TIERS),
        lanes_used=np.zeros(TIERS, np.int64),
        destinations=np.zeros(LANES, np.uint64),
    )
    _tally_sets(links, roots, tiers, tally)
    tally.work[:] = [walk.counts[WORK] for walk in tiers.walks]
    return tally


@kernel
def _tally_sets(links: Links, roots: Roots, tiers: _Tiers, tally: Tally) -> None:
    first_lane = walks.draw_uniform(tiers.walks[0])
    finished = False
    while not finished:
        finished = not enter_roots(tiers.walks[0], roots, first_lane)
        first_lane += LANES
        for tier in range(TIERS):
            has_room = tiers.lanes_used[tier] + math.ceil(LANES * tiers.kept_shares[tier]) <= LANES
            if tier and has_room and not finished:
                break
            walk = tiers.walks[tier]
            paused = walks.advance(links, walk, LOAD_LIMITS[tier], tiers.weights[tier])
            if paused:
                tally.offered[tier + 1] += walks.lane_count(paused)
                _promote(walk, tiers.walks[tier + 1], _keep(tiers, tier + 1, paused), tiers.destinations)
            _add_hits(walk, tiers.weights[tier], tally.hits)
            if tier == TIERS - 1:
                _add_hits(walk, tiers.weights[tier], tally.last_tier_hits)
            walks.clear(walk)
            tiers.lanes_used[tier] = 0


@helper
def _keep(tiers: _Tiers, tier: int, offered: np.uint64) -> np.uint64:
    """Choose the lanes that move up into this tier, and give each a free lane there."""
    kept = NO_LANE
    while offered:
        lane = np.uint64(walks.lowest_lane(offered))
        offered &= offered - FIRST_LANE
        tiers.credits[tier] += tiers.kept_shares[tier]
        if tiers.credits[tier] >= 1:
            tiers.credits[tier] -= 1
            kept |= FIRST_LANE << lane
            tiers.destinations[lane] = FIRST_LANE << np.uint64(tiers.lanes_used[tier])
            tiers.lanes_used[tier] += 1
    return kept


@helper
def _promote(lower: Walk, upper: Walk, kept: np.uint64, destinations: walks.Words) -> None:
    for index in range(lower.counts[TOUCHED] if kept else 0):
        user = lower.touched[index]
        lanes = lower.members[user] & kept
        members = unexpanded = NO_LANE
        while lanes:
            lane = np.uint64(walks.lowest_lane(lanes))
            lanes &= lanes - FIRST_LANE
            members |= destinations[lane]
            unexpanded |= destinations[lane] * (~lower.expanded[user] >> lane & FIRST_LANE)
        walks.enter(upper, user, unexpanded)
        walks.mark(upper, user, members)


@helper
def _add_hits(walk: Walk, weight: float, hits: Floats) -> None:
    for index in range(walk.counts[TOUCHED]):
        user = walk.touched[index]
        hits[user] += weight * walks.lane_count(walk.expanded[user])
