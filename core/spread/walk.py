"""Runs 64 cascades at once, one in each bit of a word. A bit's position is its lane.

Walked along the links, a lane is a cascade. Walked against them, it is a reverse-reachable set: the
users whose cascade would have reached the lane's root.
"""

import math
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from swaygraph.core.arrays import Bools, Floats, Longs
from swaygraph.core.instructions import count_bits, prefetch
from swaygraph.core.kernels import bare_helper, bare_kernel
from swaygraph.core.randomness import next_bits, next_uniform
from swaygraph.core.spread.links import CERTAIN, Chances, Indices, Links

Words = NDArray[np.uint64]

LANES = 64
NO_LANE = np.uint64(0)
EVERY_LANE = ~NO_LANE
FIRST_LANE = np.uint64(1)

QUEUED, TOUCHED, WORK = range(3)
"""Positions in `Walk.counts`. Work is counted in visits to a link, so that planning needs no clock."""

_WORK_PER_USER = 12
_WORK_PER_JUMP = 6
_SCANS_IN_A_VISIT = 4
_MOST_LINKS_SCANNED = 512
_FEWEST_LINKS_TO_JUMP = 16
_SHORTEST_MEAN_JUMP = 5
_CROWDED_SHARE = 1 / 16
_LOOK_AHEAD = 3
_LINKS_IN_A_CACHE_LINE = 16
_USERS_IN_CACHE = 200_000
_MASK_VARIANTS = 16
_CONGRUENTIAL_FACTOR = np.uint64(0xD1342543DE82EF95)

# One record, so that a visit to a user touches one cache line.
_USER = np.dtype(
    [
        ("member", np.uint64),  # the lanes that have reached the user
        ("pending", np.uint64),  # the lanes for which the user is in the queue
        ("expanded", np.uint64),  # the lanes that have tried the user's links
        ("blocked", np.int64),  # the summed chances of the tries that found the user a member already
    ],
    align=True,
)


def _blank_users(size: int) -> NDArray[Any]:
    """NumPy aligns to 16 bytes, which would put every second record across two cache lines."""
    raw = np.zeros((size + 1) * _USER.itemsize, np.uint8)
    return np.frombuffer(raw.data, _USER, size, -raw.ctypes.data % _USER.itemsize)


def _masks_by_lane_count() -> Words:
    """Row j holds words with j bits set."""
    shuffled = np.random.RandomState(0).rand(LANES, _MASK_VARIANTS).argsort(axis=0).astype(np.uint64)
    return np.vstack((np.zeros(_MASK_VARIANTS, np.uint64), np.cumsum(FIRST_LANE << shuffled, axis=0)))


_MASKS = _masks_by_lane_count()


class Roots(NamedTuple):
    """Where reverse-reachable sets start. The sets of one root lie side by side, and share their visits."""

    users: Indices
    passes: float
    """The sets that start at each user. A fraction takes a systematic sample."""


class Walk(NamedTuple):
    """The state of 64 lanes. Blocked chances and work add up over all words."""

    users: NDArray[Any]
    reached: Bools
    """Whether each user is in any lane. It stays in the cache when the records do not."""
    queue: Indices
    touched: Indices
    """The users in any lane, once the walk has advanced."""
    is_touched: Bools
    counts: Longs
    lane_loads: Floats
    random_state: Words
    tallies_blocked: bool

    @classmethod
    def empty(cls, size: int, *keys: int, tallies_blocked: bool = False) -> Self:
        """A walk whose randomness is a function of the keys."""
        return cls(
            users=_blank_users(size),
            reached=np.zeros(size, np.bool_),
            queue=np.empty(2 * size + 1, np.uint32),
            touched=np.empty(size + 1, np.uint32),
            is_touched=np.zeros(size, np.bool_),
            counts=np.zeros(3, np.int64),
            lane_loads=np.zeros(LANES),
            random_state=np.random.SeedSequence(keys).generate_state(1, np.uint64).view(np.uint64),
            tallies_blocked=tallies_blocked,
        )

    @property
    def work(self) -> int:
        return int(self.counts[WORK])


@bare_helper
def lowest_lane(lanes: np.uint64) -> np.uint64:
    return np.uint64(count_bits(~lanes & (lanes - FIRST_LANE)))


@bare_helper
def draw_uniform(walk: Walk) -> float:
    walk.random_state[0], uniform = next_uniform(walk.random_state[0])
    return uniform


@bare_helper
def enter(walk: Walk, user: np.uint32, lanes: np.uint64) -> None:
    """Add a user to those of these lanes that lack them, and queue them for expansion."""
    walk.counts[QUEUED] = _enter(walk, user, lanes, walk.counts[QUEUED])


@bare_helper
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


@bare_helper
def settle(walk: Walk, user: np.uint32, lanes: np.uint64) -> None:
    """Add a user to lanes in which their links have been tried already."""
    _touch(walk, user)
    walk.users[user].member |= lanes
    walk.reached[user] = True


@bare_helper
def _touch(walk: Walk, user: np.uint32) -> None:
    walk.touched[walk.counts[TOUCHED]] = user
    walk.counts[TOUCHED] += not walk.is_touched[user]
    walk.is_touched[user] = True


@bare_helper
def clear(walk: Walk, keep_retained: bool) -> None:
    for user in walk.touched[: walk.counts[TOUCHED]]:
        record = walk.users[user]
        record.member = record.member & ~record.expanded if keep_retained else NO_LANE
        record.expanded = NO_LANE
        walk.reached[user] = walk.is_touched[user] = False
    walk.counts[TOUCHED] = 0


@bare_helper
def retain(walk: Walk) -> None:
    """Close a walk but keep its members, whom later walks in the same lanes then cannot gain."""
    for user in walk.touched[: walk.counts[TOUCHED]]:
        walk.users[user].expanded = NO_LANE
    clear(walk, keep_retained=True)


@bare_kernel
def advance(links: Links, walk: Walk, load_limit: float) -> np.uint64:
    """Expand queued users until each lane has died out or reached the limit. Returns the paused lanes."""
    paused = NO_LANE
    for lane in range(LANES):
        walk.lane_loads[lane] = 0
    while walk.counts[QUEUED]:
        generation = walk.counts[QUEUED]
        for index in range(generation):
            _look_ahead(links, walk, index)
            user = walk.queue[index]
            _touch(walk, user)
            lanes = walk.users[user].pending & ~paused
            walk.users[user].pending = NO_LANE
            paused |= _overloaded(walk.lane_loads, lanes, links.load[user], load_limit)
            if lanes & ~paused:
                _expand(links, walk, user, lanes & ~paused)
        _start_generation(walk, generation)
    return paused


@bare_helper
def _look_ahead(links: Links, walk: Walk, index: int) -> None:
    """On a large network, most of the time would go in waiting for memory."""
    last = walk.counts[QUEUED] - 1
    later = walk.queue[min(index + 2 * _LOOK_AHEAD, last)]
    prefetch(links.offsets, later)
    prefetch(links.highest_chance, later)
    prefetch(links.load, later)
    prefetch(walk.users, later)
    start = links.offsets[walk.queue[min(index + _LOOK_AHEAD, last)]]
    for link in (start, start + _LINKS_IN_A_CACHE_LINE):
        prefetch(links.neighbours, link)
        prefetch(links.chances, link)
    # Only in a giant cascade are most neighbours visited.
    if len(walk.users) > _USERS_IN_CACHE and last > len(walk.users) * _CROWDED_SHARE:
        soon = walk.queue[min(index + 1, last)]
        start = links.offsets[soon]
        for link in range(start, min(links.offsets[soon + 1], start + 2 * _LINKS_IN_A_CACHE_LINE)):
            prefetch(walk.users, links.neighbours[link])


@bare_helper
def _overloaded(lane_loads: Floats, lanes: np.uint64, load: float, limit: float) -> np.uint64:
    if load >= limit:
        return lanes
    overloaded = NO_LANE
    while lanes and limit < math.inf:
        lane = lowest_lane(lanes)
        lane_loads[lane] += load
        overloaded |= np.uint64(lane_loads[lane] >= limit) << lane
        lanes &= lanes - FIRST_LANE
    return overloaded


@bare_helper
def _start_generation(walk: Walk, finished: int) -> None:
    queued = walk.counts[QUEUED] = walk.counts[QUEUED] - finished
    if queued < len(walk.users) * _CROWDED_SHARE:
        for index in range(queued):
            walk.queue[index] = walk.queue[finished + index]
        return
    # In the order of the users, links are read straight through memory.
    index = 0
    for user in range(len(walk.users)):
        walk.queue[index] = user
        index += walk.users[user].pending != NO_LANE


@bare_helper
def _expand(links: Links, walk: Walk, user: np.uint32, lanes: np.uint64) -> None:
    """Try each of a user's links in these lanes."""
    walk.users[user].expanded |= lanes
    walk.counts[WORK] += _WORK_PER_USER
    start, end = np.uint64(links.offsets[user]), np.uint64(links.offsets[user + 1])
    neighbours, chances = links.neighbours[start:end], links.chances[start:end]
    mean_jump = CERTAIN / (count_bits(lanes) * (links.highest_chance[user] + 1.0))
    if len(neighbours) < _FEWEST_LINKS_TO_JUMP or mean_jump < _SHORTEST_MEAN_JUMP:
        _try_every_link(walk, neighbours, chances, lanes)
        return
    if walk.tallies_blocked:
        _tally_blocked(walk, neighbours, chances, lanes)
    _try_by_jumps(walk, neighbours, chances, lanes, mean_jump)


@bare_helper
def _try_every_link(walk: Walk, neighbours: Indices, chances: Chances, lanes: np.uint64) -> None:
    walk.random_state[0], bits = next_bits(walk.random_state[0])
    queued = walk.counts[QUEUED]
    in_cache = len(walk.users) <= _USERS_IN_CACHE  # then a visit costs less than the branch that spares it
    for link in range(len(neighbours)):
        # A congruential step is enough within one user's links, and costs a fifth as much.
        bits = bits * _CONGRUENTIAL_FACTOR + FIRST_LANE
        user, chance = neighbours[link], np.int64(chances[link])
        won = lanes & _successes(chance, bits)
        if in_cache or won or walk.reached[user]:
            walk.users[user].blocked += chance * count_bits(lanes & walk.users[user].member)
            queued = _enter(walk, user, won, queued)
    walk.counts[QUEUED] = queued
    walk.counts[WORK] += len(neighbours)


@bare_helper
def _try_by_jumps(
    walk: Walk, neighbours: Indices, chances: Chances, lanes: np.uint64, mean_jump: float
) -> None:
    """Visit each link with probability 1 / mean_jump, and multiply its chance by mean_jump."""
    jump_scale = 1 / math.log1p(-1 / mean_jump)
    link = int(math.log(draw_uniform(walk)) * jump_scale)
    while link < len(neighbours):
        walk.random_state[0], bits = next_bits(walk.random_state[0])
        enter(walk, neighbours[link], lanes & _successes(np.int64(chances[link] * mean_jump), bits))
        link += 1 + int(math.log(draw_uniform(walk)) * jump_scale)
        walk.counts[WORK] += _WORK_PER_JUMP


@bare_helper
def _tally_blocked(walk: Walk, neighbours: Indices, chances: Chances, lanes: np.uint64) -> None:
    """Of a hub's links, take a systematic sample."""
    stride = 1 + len(neighbours) // _MOST_LINKS_SCANNED
    first = int(draw_uniform(walk) * stride) if stride > 1 else 0
    for link in range(np.uint64(first), np.uint64(len(neighbours)), np.uint64(stride)):
        user = neighbours[link]
        if walk.reached[user]:
            walk.users[user].blocked += (
                stride * np.int64(chances[link]) * count_bits(lanes & walk.users[user].member)
            )
    walk.counts[WORK] += min(len(neighbours), _MOST_LINKS_SCANNED) // _SCANS_IN_A_VISIT


@bare_helper
def _enter(walk: Walk, user: np.uint32, lanes: np.uint64, queued: int) -> int:
    # No branch, since it would hang on a coin.
    record = walk.users[user]
    fresh, pending = lanes & ~record.member, record.pending
    record.member |= fresh
    record.pending = pending | fresh
    walk.reached[user] = record.member != NO_LANE
    walk.queue[np.uint64(queued)] = user
    return queued + int((pending == NO_LANE) & (fresh != NO_LANE))


@bare_helper
def _successes(chance: np.int64, bits: np.uint64) -> np.uint64:
    """A word in which each bit is set with this chance.

    Its number of set bits is 64 times the probability, rounded at random, and it is turned by a random
    number of places. So the lanes of a word depend on each other a little, while each is an exact cascade.
    """
    turn, variant = bits >> np.uint64(58), (bits >> np.uint64(54)) % np.uint64(_MASK_VARIANTS)
    per_lane = np.uint64(CERTAIN // LANES)
    rounding = (bits >> np.uint64(29)) % per_lane
    mask: np.uint64 = _MASKS[(np.uint64(chance) + rounding) // per_lane, variant]
    return (mask << turn) | (mask >> (-turn % np.uint64(LANES)))
