"""Counts how often each user lies in a reverse-reachable set, without finishing every large set.

A set that grows large is paused. A systematic sample of the paused sets is packed into full words,
finished and weighted up. So a giant component is walked some thousand times, not once for each root.
Sets that have met the giant component's core are sampled apart from the rest, since they would crowd
out the sets of a smaller community.
"""

import math
from typing import NamedTuple

import numpy as np

from swaygraph.core.arrays import Bools, Floats, Longs
from swaygraph.core.instructions import count_bits
from swaygraph.core.kernels import bare_helper, bare_kernel
from swaygraph.core.spread import walk as walks
from swaygraph.core.spread.links import CERTAIN, Indices, Links
from swaygraph.core.spread.walk import EVERY_LANE, FIRST_LANE, LANES, NO_LANE, TOUCHED, Roots, Walk, Words

CORE, REST = range(2)
"""The kinds of paused set."""

_LARGE_LOAD = 32.0


class Design(NamedTuple):
    """Which paused sets to finish, and what to count. It sets the cost and the error, never the mean."""

    core: Bools
    kept_shares: Floats
    """For each kind of paused set, the share that is finished."""
    anchors: Indices


class Tally(NamedTuple):
    """Sums over sets, with the finished large ones standing in for all that were paused."""

    hits: Floats
    """For each user, the sets that hold them."""
    blocked: Floats
    """For each user, the summed probabilities of the tries that found them in the set already."""
    anchored: float
    """The sets that hold any of the anchors."""
    paused: Longs
    small_work: int
    large_work: Longs


class _Large(NamedTuple):
    """A word that fills up with paused sets of one kind."""

    walk: Walk
    kept_share: float
    credit: Floats
    """Grows by the kept share with each paused set. A set is kept when it passes 1."""
    lanes_used: Longs
    destinations: Words
    """For each lane of the small walk that is kept, its lane here."""


class _Sums(NamedTuple):
    hits: Floats
    anchored: Floats
    paused: Longs


def tally_sets(links: Links, roots: Roots, design: Design, *keys: int) -> Tally:
    small = Walk.empty(links.size, *keys, 0, tallies_blocked=True)
    credits = np.random.default_rng(keys).random((2, 1))
    larges = tuple(
        _Large(
            Walk.empty(links.size, *keys, 1 + kind, tallies_blocked=True),
            float(design.kept_shares[kind]),
            credits[kind],
            np.zeros(1, np.int64),
            np.zeros(LANES, np.uint64),
        )
        for kind in (CORE, REST)
    )
    sums = _Sums(np.zeros(links.size), np.zeros(1), np.zeros(2, np.int64))
    _tally_sets(links, roots, design, small, larges, sums)
    blocked = small.users["blocked"] / CERTAIN
    for large in larges:
        if large.walk.work:
            blocked += large.walk.users["blocked"] / (CERTAIN * large.kept_share)
    large_work = np.array([large.walk.work for large in larges])
    return Tally(sums.hits, blocked, sums.anchored[0], sums.paused, small.work, large_work)


@bare_kernel
def _tally_sets(
    links: Links, roots: Roots, design: Design, small: Walk, larges: tuple[_Large, ...], sums: _Sums
) -> None:
    first_lane, roots_left = walks.draw_uniform(small), True
    while roots_left:
        roots_left = walks.enter_roots(small, roots, first_lane)
        first_lane += LANES
        paused = walks.advance(links, small, _LARGE_LOAD)
        in_core = _holding(small, design.core) if paused else NO_LANE
        for kind in (CORE, REST):
            large, offered = larges[kind], paused & (in_core if kind == CORE else ~in_core)
            sums.paused[kind] += count_bits(offered)
            kept = _kept(large, offered)
            if large.lanes_used[0] + count_bits(kept) > LANES:
                _finish(links, large, design.anchors, sums)
            if kept:
                _copy_lanes(small, large, kept)
        _harvest(small, 1.0, ~paused, design.anchors, sums)
    for large in larges:
        if large.lanes_used[0]:
            _finish(links, large, design.anchors, sums)


@bare_helper
def _holding(walk: Walk, wanted: Bools) -> np.uint64:
    lanes = NO_LANE
    for user in walk.touched[: walk.counts[TOUCHED]]:
        lanes |= walk.users[user].member * np.uint64(wanted[user])
    return lanes


@bare_helper
def _kept(large: _Large, offered: np.uint64) -> np.uint64:
    kept = NO_LANE
    while offered:
        large.credit[0] += large.kept_share
        if large.credit[0] >= 1:
            large.credit[0] -= 1
            kept |= FIRST_LANE << walks.lowest_lane(offered)
        offered &= offered - FIRST_LANE
    return kept


@bare_helper
def _copy_lanes(small: Walk, large: _Large, kept: np.uint64) -> None:
    for lane in range(np.uint64(LANES)):
        if kept >> lane & FIRST_LANE:
            large.destinations[lane] = FIRST_LANE << np.uint64(large.lanes_used[0])
            large.lanes_used[0] += 1
    for user in small.touched[: small.counts[TOUCHED]]:
        lanes = small.users[user].member & kept
        while lanes:
            source = walks.lowest_lane(lanes)
            lanes &= lanes - FIRST_LANE
            if small.users[user].expanded >> source & FIRST_LANE:
                walks.settle(large.walk, user, large.destinations[source])
            else:
                walks.enter(large.walk, user, large.destinations[source])


@bare_helper
def _finish(links: Links, large: _Large, anchors: Indices, sums: _Sums) -> None:
    walks.advance(links, large.walk, math.inf)
    _harvest(large.walk, 1 / large.kept_share, EVERY_LANE, anchors, sums)
    large.lanes_used[0] = 0


@bare_helper
def _harvest(walk: Walk, weight: float, finished: np.uint64, anchors: Indices, sums: _Sums) -> None:
    """Add a word to the sums, and clear it. A paused set counts only the users that it has expanded."""
    anchored = NO_LANE
    for anchor in anchors:
        anchored |= walk.users[anchor].member
    sums.anchored[0] += weight * count_bits(anchored & finished)
    for user in walk.touched[: walk.counts[TOUCHED]]:
        sums.hits[user] += weight * count_bits(walk.users[user].expanded)
    walks.clear(walk, keep_retained=False)
