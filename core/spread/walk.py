"""Runs 64 independent cascades at once, one in each bit of a word. A bit's position is its lane.

Walked along the links, a lane is a cascade. Walked against them, it is a reverse-reachable set: the
users whose cascade would have reached the lane's first user.
"""

import math
from typing import Any, NamedTuple, Self

import numpy as np
from numba import types
from numba.extending import intrinsic
from numpy.typing import NDArray

from swaygraph.core.arrays import Floats, Floats32, Ints, Longs
from swaygraph.core.kernels import helper, kernel
from swaygraph.core.network import Network
from swaygraph.core.randomness import next_bits, next_uniform

Words = NDArray[np.uint64]
Indices = NDArray[np.uint32]
"""Unsigned, so that Numba does not check each one for a negative index."""

LANES = 64
NO_LANE = np.uint64(0)
EVERY_LANE = ~NO_LANE
FIRST_LANE = np.uint64(1)

QUEUED, TOUCHED, WORK = range(3)
"""Positions in `Walk.counts`. Work is counted in visits to a link, so that plans need no clock."""

_WORK_PER_USER = 8
_WORK_PER_JUMP = 6
_LINKS_WORTH_JUMPING = 96
_JUMPS_AT_LEAST = 4
_CROWDED_SHARE = 1 / 16
_MASK_VARIANTS = 16
_TINY = 1e-9


def _masks_by_lane_count() -> Words:
    """Row j holds words with j bits set."""
    shuffled = np.random.RandomState(0).rand(LANES, _MASK_VARIANTS).argsort(axis=0).astype(np.uint64)
    return np.vstack((np.zeros(_MASK_VARIANTS, np.uint64), np.cumsum(FIRST_LANE << shuffled, axis=0)))


_MASKS = _masks_by_lane_count()


class Links(NamedTuple):
    """For each user, the neighbours to whom a walk may pass, and its chance of doing so."""

    offsets: Longs
    neighbours: Indices
    chances: Floats32
    highest_chance: Floats32
    load: Floats32
    """What expanding a user adds to a lane's load: the neighbours that it would gain, and one."""

    @classmethod
    def against(cls, network: Network, probabilities: Floats) -> Self:
        return cls._of(network.offsets, network.sources, probabilities.astype(np.float32))

    @classmethod
    def along(cls, network: Network, probabilities: Floats) -> Self:
        order = network.out_links
        return cls._of(network.out_offsets, network.targets[order], probabilities.astype(np.float32)[order])

    @classmethod
    def _of(cls, offsets: Longs, neighbours: Ints, chances: Floats32) -> Self:
        linked = np.diff(offsets) > 0
        highest, load = np.zeros(len(linked), np.float32), np.ones(len(linked), np.float32)
        highest[linked] = np.maximum.reduceat(chances, offsets[:-1][linked])
        load[linked] += np.add.reduceat(chances, offsets[:-1][linked])
        return cls(offsets, neighbours.astype(np.uint32), chances, highest, load)

    @property
    def size(self) -> int:
        return len(self.load)


class Walk(NamedTuple):
    """The state of 64 lanes, and tallies that outlive them."""

    members: Words
    """For each user, the lanes that have reached them."""
    pending: Words
    """For each user, the lanes for which they are in the queue."""
    expanded: Words
    """For each user, the lanes that have tried their links."""
    queue: Indices
    touched: Indices
    """The users in any lane, in the order that they were reached."""
    counts: Longs
    lane_loads: Floats
    blocked: Floats
    """For each user, the summed chances of the tries that found them in the lane already."""
    random_state: Words

    @classmethod
    def empty(cls, size: int, *keys: int) -> Self:
        """A walk whose randomness is a function of the keys."""
        return cls(
            members=np.zeros(size, np.uint64),
            pending=np.zeros(size, np.uint64),
            expanded=np.zeros(size, np.uint64),
            queue=np.empty(2 * size + 1, np.uint32),
            touched=np.empty(size + 1, np.uint32),
            counts=np.zeros(3, np.int64),
            lane_loads=np.zeros(LANES),
            blocked=np.zeros(size),
            random_state=np.random.SeedSequence(keys).generate_state(1, np.uint64),
        )


def _count_bits(_context: Any, _word: Any) -> Any:
    return types.int64(types.uint64), lambda _, builder, __, arguments: builder.ctpop(arguments[0])


lane_count = intrinsic(_count_bits)
"""The number of lanes in a word, in one instruction. For kernels only."""


@helper
def lowest_lane(lanes: np.uint64) -> int:
    below: int = lane_count(~lanes & (lanes - FIRST_LANE))
    return below


@helper
def draw_uniform(walk: Walk) -> float:
    walk.random_state[0], uniform = next_uniform(walk.random_state[0])
    return uniform


@helper
def mark(walk: Walk, user: np.uint32, lanes: np.uint64) -> None:
    """Add a user to these lanes."""
    walk.touched[walk.counts[TOUCHED]] = user
    walk.counts[TOUCHED] += (walk.members[user] == NO_LANE) & (lanes != NO_LANE)
    walk.members[user] |= lanes


@helper
def enter(walk: Walk, user: np.uint32, lanes: np.uint64) -> None:
    """Add a user to those of these lanes that lack them, and queue them for expansion."""
    fresh = lanes & ~walk.members[user]
    if fresh:
        mark(walk, user, fresh)
        walk.queue[walk.counts[QUEUED]] = user
        walk.counts[QUEUED] += walk.pending[user] == NO_LANE
        walk.pending[user] |= fresh


@helper
def clear(walk: Walk) -> None:
    for index in range(walk.counts[TOUCHED]):
        user = walk.touched[index]
        walk.members[user] = walk.expanded[user] = NO_LANE
    walk.counts[TOUCHED] = 0


@kernel
def advance(links: Links, walk: Walk, load_limit: float, weight: float) -> np.uint64:
    """Expand queued users until each lane has died out or reached the limit. Returns the paused lanes.

    Blocked tries are tallied at this weight.
    """
    paused = NO_LANE
    for lane in range(LANES):
        walk.lane_loads[lane] = 0
    while walk.counts[QUEUED]:
        generation = walk.counts[QUEUED]
        for index in range(generation):
            user = walk.queue[index]
            lanes, walk.pending[user] = walk.pending[user] & ~paused, NO_LANE
            paused |= _overloaded(walk.lane_loads, lanes, links.load[user], load_limit)
            if lanes & ~paused:
                _expand(links, walk, user, lanes & ~paused, weight)
        _start_generation(walk, generation)
    return paused


@helper
def _overloaded(lane_loads: Floats, lanes: np.uint64, load: float, limit: float) -> np.uint64:
    if load >= limit:
        return lanes
    overloaded = NO_LANE
    while lanes and limit < math.inf:
        lane = np.uint64(lowest_lane(lanes))
        lane_loads[lane] += load
        overloaded |= np.uint64(lane_loads[lane] >= limit) << lane
        lanes &= lanes - FIRST_LANE
    return overloaded


@helper
def _start_generation(walk: Walk, finished: int) -> None:
    queued = walk.counts[QUEUED] = walk.counts[QUEUED] - finished
    if queued < len(walk.pending) * _CROWDED_SHARE:
        for index in range(queued):
            walk.queue[index] = walk.queue[finished + index]
        return
    # In the order of the users, links are read straight through memory.
    index = 0
    for user in range(len(walk.pending)):
        walk.queue[index] = user
        index += walk.pending[user] != NO_LANE


@helper
def _expand(links: Links, walk: Walk, user: np.uint32, lanes: np.uint64, weight: float) -> None:
    """Try each of a user's links in these lanes.

    Where successes are rare among many links, visit each link with chance 1 / boost, and multiply
    its chance by boost.
    """
    walk.expanded[user] |= lanes
    link, end, state = links.offsets[user], links.offsets[user + 1], walk.random_state[0]
    boost = 0.5 / (lane_count(lanes) * links.highest_chance[user] + _TINY)
    if end - link < _LINKS_WORTH_JUMPING or boost < _JUMPS_AT_LEAST:
        walk.counts[WORK] += _WORK_PER_USER + end - link
        for visited in range(np.uint64(link), np.uint64(end)):
            state = _try(walk, links.neighbours[visited], links.chances[visited], lanes, weight, state)
    else:
        walk.counts[WORK] += _WORK_PER_USER + int(_WORK_PER_JUMP * (end - link) / boost)
        jump_scale = 1 / math.log1p(-1 / boost)
        while True:
            state, uniform = next_uniform(state)
            link += int(math.log(uniform) * jump_scale) + 1
            if link > end:
                break
            state = _try(walk, links.neighbours[link - 1], links.chances[link - 1] * boost, lanes, weight, state)
    walk.random_state[0] = state


@helper
def _try(
    walk: Walk, neighbour: np.uint32, chance: float, lanes: np.uint64, weight: float, state: np.uint64
) -> np.uint64:
    state, bits = next_bits(state)
    walk.blocked[neighbour] += weight * chance * lane_count(lanes & walk.members[neighbour])
    enter(walk, neighbour, lanes & _successes(chance, bits))
    return state


@helper
def _successes(chance: float, bits: np.uint64) -> np.uint64:
    """A word in which each bit is set with this chance.

    It has 64 * chance bits set, rounded at random, and is turned by a random number of places. So the
    lanes of a word depend on each other a little, while each one is an exact cascade.
    """
    rounded = (np.uint64(np.int64(chance * (LANES * 2.0**32))) + (bits >> np.uint64(32))) >> np.uint64(32)
    mask: np.uint64 = _MASKS[rounded, (bits >> np.uint64(6)) % np.uint64(_MASK_VARIANTS)]
    last = np.uint64(LANES - 1)
    return (mask << (bits & last)) | (mask >> (-bits & last))
