"""Where reverse-reachable sets start: every user equally often, and neighbours in the same word."""

from typing import NamedTuple

import numpy as np

from swaygraph.core.kernels import helper
from swaygraph.core.spread.walk import FIRST_LANE, LANES, Indices, Links, Walk, enter


class Roots(NamedTuple):
    users: Indices
    passes: float
    """The sets that start at each user. A fraction takes a systematic sample."""


def by_neighbourhood(links: Links) -> Indices:
    """All users, ordered by their best-linked neighbour. Sets that overlap then share their visits."""
    degrees = np.diff(links.offsets)
    rank = np.empty(links.size, np.uint32)
    rank[np.argsort(degrees, kind="stable")] = np.arange(links.size)
    linked = degrees > 0
    best = rank.copy()
    best[linked] = np.maximum.reduceat(rank[links.neighbours], links.offsets[:-1][linked])
    return np.argsort(np.maximum(best, rank), kind="stable").astype(np.uint32)


@helper
def enter_roots(walk: Walk, roots: Roots, first_lane: float) -> bool:
    """Start a word of sets, and tell whether any roots are left for the next.

    Lanes are numbered through all words, from a uniform draw between 0 and 1.
    """
    for lane in range(LANES):
        index = int((first_lane + lane) / roots.passes)
        if index >= len(roots.users):
            return False
        enter(walk, roots.users[index], FIRST_LANE << np.uint64(lane))
    return True
