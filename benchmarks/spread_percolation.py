"""Plain bond percolation, the published way to every user's influence degree.

Each world tosses a coin for each link, merges the strongly connected components, and searches from each.
"""

import numpy as np
from numba import njit
from scipy import sparse
from scipy.sparse import csgraph

from swaygraph.core.randomness import next_uniform, stream


def percolate(network, probabilities, worlds):
    """The mean and the variance of each user's cascade size."""
    order = network.out_links
    links = network.out_offsets, network.targets[order], probabilities[order]
    sums, squares = np.zeros((2, network.size))
    for world in range(worlds):
        offsets, targets = _live_links(*links, world)
        live = sparse.csr_array((np.ones(len(targets)), targets, offsets), shape=(network.size, network.size))
        count, components = csgraph.connected_components(live, connection="strong")
        sizes = _cascade_sizes(offsets, targets, components, count)[components]
        sums += sizes
        squares += sizes**2
    return sums / worlds, squares / worlds - (sums / worlds) ** 2


@njit
def _live_links(offsets, targets, probabilities, world):
    state = stream(0, np.uint64(world))
    live_offsets, live, count = np.zeros(len(offsets), np.int32), np.empty(len(targets) + 1, np.int32), 0
    for user in range(len(offsets) - 1):
        for link in range(np.uint64(offsets[user]), np.uint64(offsets[user + 1])):
            state, coin = next_uniform(state)
            live[count] = targets[link]
            count += coin < probabilities[link]
        live_offsets[user + 1] = count
    return live_offsets, live[:count]


@njit
def _cascade_sizes(offsets, targets, components, count):
    members, first, following = np.zeros(count), np.full(count, -1), np.empty(len(targets), np.int64)
    for user, component in enumerate(components):
        members[component] += 1
        for link in range(offsets[user], offsets[user + 1]):
            if components[targets[link]] != component:
                following[link], first[component] = first[component], link
    sizes, seen_from, stack = np.zeros(count), np.full(count, -1), np.empty(count, np.int64)
    for start in range(count):
        stack[0], height = start, 1
        while height:
            height -= 1
            sizes[start] += members[stack[height]]
            link = first[stack[height]]
            while link >= 0:
                reached = components[targets[link]]
                if seen_from[reached] != start:
                    seen_from[reached], stack[height] = start, reached
                    height += 1
                link = following[link]
    return sizes
