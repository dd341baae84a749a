"""Runs independent cascades with planted probabilities, in steps or with random delays."""

import heapq
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from swaygraph.core.arrays import Floats, Ints, Longs, offsets_of
from swaygraph.core.kernels import kernel
from swaygraph.core.network import Network
from swaygraph.core.randomness import next_uniform, stream

_STRONG_LINKS_PER_USER = 2.0


class Events(NamedTuple):
    """Adoptions, sorted by cascade. Cascades are numbered from 0."""

    cascades: Ints
    users: Ints
    when: Floats


class Delays(NamedTuple):
    """A log-logistic distribution of the time that a link takes."""

    median: float
    spread: float


ONE_STEP = Delays(1.0, 0.0)


class _OutLinks(NamedTuple):
    offsets: Longs
    targets: Ints
    probabilities: Floats


def plant_probabilities(network: Network, rng: Generator) -> Floats:
    """Each user heeds about two friends and ignores the rest, which keeps cascades finite."""
    friends = np.diff(network.offsets)[network.targets]
    strong = np.flatnonzero(rng.random(len(friends)) * friends < _STRONG_LINKS_PER_USER)
    probabilities = np.zeros(len(friends))
    probabilities[strong] = rng.uniform(0.15, 0.5, len(strong))
    return probabilities


def draw_finders(size: int, starts: Floats, others: float, patience: float, rng: Generator) -> Events:
    """Users who adopt with no friend's help: one at each start, and on average `others` more after it.

    Those come a mean time of `patience` later.
    """
    cascades = np.repeat(np.arange(len(starts), dtype=np.int32), rng.geometric(1 / (1 + others), len(starts)))
    later = np.diff(cascades, prepend=-1) == 0
    when = starts[cascades] + later * rng.exponential(patience, len(cascades))
    return Events(cascades, rng.integers(size, size=len(cascades), dtype=np.int32), when)


def run_cascades(
    network: Network, probabilities: Floats, finders: Events, delays: Delays, *, limit: int, seed: int
) -> Events:
    """Spread each cascade from its finders, one after another, while they fit whole in `limit` events."""
    live = network.out_links[probabilities[network.out_links] > 0]
    links = _OutLinks(
        offsets_of(network.sources[live], network.size), network.targets[live], probabilities[live]
    )
    events = Events(np.empty(limit, np.int32), np.empty(limit, np.int32), np.empty(limit))
    count = _run(links, finders, delays, seed, np.full(network.size, -1, np.int32), events)
    return Events(events.cascades[:count], events.users[:count], events.when[:count])


@kernel
def _run(links: _OutLinks, finders: Events, delays: Delays, seed: int, joined: Ints, events: Events) -> int:
    count = finished = finder = 0
    pending = [(0.0, 0)][:0]
    while finder < len(finders.users):
        cascade = finders.cascades[finder]
        state = stream(seed, np.uint64(cascade))
        while finder < len(finders.users) and finders.cascades[finder] == cascade:
            heapq.heappush(pending, (finders.when[finder], np.int64(finders.users[finder])))  # type: ignore[misc]
            finder += 1
        while pending:
            when, user = heapq.heappop(pending)
            if joined[user] == cascade:
                continue
            if count == len(events.users):
                return finished
            joined[user] = cascade
            events.cascades[count], events.users[count], events.when[count] = cascade, user, when
            count += 1
            for link in range(links.offsets[user], links.offsets[user + 1]):
                state, draw = next_uniform(state)
                if draw < links.probabilities[link]:
                    rank = draw / links.probabilities[link]  # uniform again, given the success
                    delay = delays.median * (rank / (1 - rank)) ** delays.spread
                    heapq.heappush(pending, (when + delay, np.int64(links.targets[link])))  # type: ignore[misc]
        finished = count
    return finished
