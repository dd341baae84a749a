"""Reverse-reachable sets that are kept, and the users who cover the most of them.

A seed reaches a root exactly when the root's set holds the seed, so the best seeds cover the most sets.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import sparse

from swaygraph.core.arrays import Floats, Ints, Longs
from swaygraph.core.instructions import count_bits
from swaygraph.core.kernels import bare_kernel
from swaygraph.core.spread import walk as walks
from swaygraph.core.spread.links import Indices, Links
from swaygraph.core.spread.walk import EVERY_LANE, LANES, TOUCHED, Roots, Walk, Words

_ENTRIES_IN_CHUNK = 1 << 18
_WORDS_IN_CHUNK = 1 << 14


class Chunk(NamedTuple):
    """Some words of sets. Each word has an entry for each user in any of its lanes."""

    lengths: Ints
    users: Ints
    lanes: Words


class Sample(NamedTuple):
    chunks: list[Chunk]
    reached: float
    """The roots that the given seeds had reached already, which have no set."""
    work: int


def sample_sets(against: Links, along: Links, seeds: Indices, roots: Roots, *keys: int) -> Sample:
    """Sets of the users who would reach a root that these seeds do not.

    Each lane first runs one cascade from the seeds. Its sets then grow among the users left over,
    where no giant component usually remains.
    """
    walk = Walk.empty(against.size, *keys)
    reached = _reserve_cascades(along, walk, seeds, roots) * roots.passes / LANES
    first_lane, roots_left, chunks = np.random.default_rng(keys).random(), True, []
    room = against.size + _ENTRIES_IN_CHUNK
    buffer = Chunk(np.empty(_WORDS_IN_CHUNK, np.int32), np.empty(room, np.int32), np.empty(room, np.uint64))
    while roots_left:
        words, entries, roots_left = _fill(against, walk, roots, first_lane, buffer)
        first_lane += words * LANES
        chunks.append(
            Chunk(buffer.lengths[:words].copy(), buffer.users[:entries].copy(), buffer.lanes[:entries].copy())
        )
    return Sample(chunks, reached, walk.work)


@bare_kernel
def _reserve_cascades(along: Links, walk: Walk, seeds: Indices, roots: Roots) -> int:
    """Leave the seeds' cascades in the walk, and count the roots that they hold, over all lanes."""
    for seed in seeds:
        walks.enter(walk, seed, EVERY_LANE)
    walks.advance(along, walk, math.inf)
    walks.retain(walk)
    reached = 0
    for root in roots.users:
        reached += count_bits(walk.users[root].member)
    return reached


@bare_kernel
def _fill(links: Links, walk: Walk, roots: Roots, first_lane: float, chunk: Chunk) -> tuple[int, int, bool]:
    words, entries, roots_left = 0, 0, True
    while roots_left and words < _WORDS_IN_CHUNK and entries < _ENTRIES_IN_CHUNK:
        roots_left = walks.enter_roots(walk, roots, first_lane + words * LANES)
        walks.advance(links, walk, math.inf)
        for user in walk.touched[: walk.counts[TOUCHED]]:
            chunk.users[entries], chunk.lanes[entries] = user, walk.users[user].expanded
            entries += 1
        chunk.lengths[words] = walk.counts[TOUCHED]
        words += 1
        walks.clear(walk, keep_retained=True)
    return words, entries, roots_left


class _Rows(NamedTuple):
    offsets: Longs
    columns: Ints
    lanes: Words


class Cover:
    """How many sets each user would add, as users are taken one by one."""

    def __init__(self, chunks: list[Chunk], size: int) -> None:
        lengths, users, lanes = (np.concatenate(column) for column in zip(*chunks, strict=True))
        offsets = np.concatenate(([0], np.cumsum(lengths)))
        by_user = sparse.csr_array(
            (lanes, users, offsets.astype(np.int32)), shape=(len(lengths), size)
        ).tocsc()
        self._by_word = _Rows(offsets, users, lanes)
        self._by_user = _Rows(by_user.indptr.astype(np.int64), by_user.indices, by_user.data)
        self._covered = np.zeros(len(lengths), np.uint64)
        self.gains: Floats = np.bincount(users, np.bitwise_count(lanes), size).astype(np.float64)

    def take(self, user: int) -> int:
        """Cover this user's sets. Returns the sum of their sizes."""
        return _take(self._by_word, self._by_user, self._covered, self.gains, user)


@bare_kernel
def _take(by_word: _Rows, by_user: _Rows, covered: Words, gains: Floats, user: int) -> int:
    sizes = 0
    for entry in range(by_user.offsets[user], by_user.offsets[user + 1]):
        word = by_user.columns[entry]
        fresh = by_user.lanes[entry] & ~covered[word]
        if fresh:
            covered[word] |= fresh
            for other in range(by_word.offsets[word], by_word.offsets[word + 1]):
                lost = count_bits(by_word.lanes[other] & fresh)
                gains[by_word.columns[other]] -= lost
                sizes += lost
    return sizes
