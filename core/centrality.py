"""Classical centralities, with the direction that influence needs.

Each function takes a matrix whose row u holds the links into user u, as a Network stores them.
"""

import heapq
import math
from typing import NamedTuple

import numpy as np
from scipy import sparse

from swaygraph.core.arrays import Floats, Ints
from swaygraph.core.executors import SERIAL, Executor
from swaygraph.core.kernels import kernel
from swaygraph.core.network import Network

DAMPING = 0.85
HIGHEST_PROBABILITY = 0.999999
"""A certain link still has a length, or a cycle of them would hold endless shortest paths."""

_LENGTH_UNIT = 2.0**-32
_PIVOT_BATCHES = 4


class PathCentralities(NamedTuple):
    closeness: Floats
    """How near a user is to those whom they reach, times the share that they reach."""
    betweenness: Floats
    """The ordered pairs of other users whose shortest paths pass through a user, with ties shared."""


class _PathSums(NamedTuple):
    reached: Floats
    distance: Floats
    dependency: Floats


def in_links(network: Network, values: Floats) -> sparse.csr_array:
    return sparse.csr_array(
        (values, network.sources, network.offsets.astype(np.int32)), shape=(network.size, network.size)
    )


def page_rank(weights: sparse.csr_array, tolerance: float = 1e-10) -> Floats:
    """PageRank against the links: each user hands their score to those who influence them.

    A user who influences nobody scores 0.15, as in Neo4j's Graph Data Science.

    >>> page_rank(sparse.csr_array([[0.0, 0.0], [0.5, 0.0]])).round(4)
    array([0.2775, 0.15  ])
    """
    totals = weights.sum(axis=1)
    shares = np.divide(DAMPING, totals, out=np.zeros_like(totals), where=totals > 0)
    scores, before = np.ones(len(totals)), np.zeros(len(totals))
    while np.abs(scores - before).sum() > tolerance * len(totals):
        scores, before = 1 - DAMPING + weights.T @ (shares * scores), scores
    return scores


def lengths_of(probabilities: Floats) -> Floats:
    """-ln p, so that the shortest path is the likeliest. Rounded so that sums, and ties, are exact."""
    lengths = -np.log(np.minimum(probabilities, HIGHEST_PROBABILITY))
    rounded: Floats = np.rint(lengths / _LENGTH_UNIT) * _LENGTH_UNIT
    return rounded


def path_centralities(
    lengths: sparse.csr_array, pivots: int, seed: int, executor: Executor = SERIAL
) -> PathCentralities:
    """Closeness and betweenness from the paths that end at a sample of users. With all users it is exact."""
    size = lengths.shape[0]
    ends = np.flatnonzero(np.diff(lengths.indptr))
    chosen = np.random.default_rng(seed).permutation(ends)[:pivots]
    batches = [(lengths, part) for part in np.array_split(chosen, _PIVOT_BATCHES)]
    outcomes = executor.map(_sum_paths, batches, task="Shortest paths", total=len(batches))
    reached, distance, dependency = np.sum(list(outcomes), axis=0) * (len(ends) / max(len(chosen), 1))
    nearness = np.divide(reached, distance, out=np.zeros(size), where=distance > 0)
    return PathCentralities(nearness * reached / max(size - 1, 1), dependency)


def communities(weights: sparse.csr_array, seed: int) -> Ints:
    """Louvain's communities, with both directions of a link summed, numbered from the largest."""
    from sknetwork.clustering import Louvain

    if not weights.nnz:
        return np.arange(weights.shape[0], dtype=np.int32)
    louvain = Louvain(
        shuffle_nodes=True, random_state=seed % 2**32, return_probs=False, return_aggregate=False
    )
    labels: Ints = louvain.fit_predict(sparse.csr_matrix(weights + weights.T)).astype(np.int32)
    return labels


def _sum_paths(batch: tuple[sparse.csr_array, Ints]) -> _PathSums:
    lengths, pivots = batch
    sums = _PathSums(*np.zeros((3, lengths.shape[0])))
    for pivot in pivots:
        _add_paths(lengths.indptr, lengths.indices.view(np.uint32), lengths.data, int(pivot), sums)
    return sums


@kernel
def _add_paths(offsets: Ints, neighbours: Ints, lengths: Floats, pivot: int, sums: _PathSums) -> None:
    """Brandes's two sweeps over the users who reach one pivot. SciPy's Dijkstra would hold the GIL."""
    distance, paths = np.full(len(offsets), math.inf), np.zeros(len(offsets))
    distance[pivot], paths[pivot] = 0, 1
    pending, order = [(0.0, pivot)], [pivot][:0]
    while pending:
        so_far, user = heapq.heappop(pending)
        if so_far > distance[user]:
            continue
        order.append(user)
        for link in range(np.uint32(offsets[user]), np.uint32(offsets[user + 1])):
            neighbour, through = neighbours[link], so_far + lengths[link]
            if through < distance[neighbour]:
                distance[neighbour], paths[neighbour] = through, paths[user]
                heapq.heappush(pending, (through, np.int64(neighbour)))  # type: ignore[misc]
            elif through == distance[neighbour]:
                paths[neighbour] += paths[user]
    worth_a_path = np.zeros(len(offsets))
    for user in order[:0:-1]:
        beyond = 0.0
        for link in range(np.uint32(offsets[user]), np.uint32(offsets[user + 1])):
            if distance[user] + lengths[link] == distance[neighbours[link]]:
                beyond += worth_a_path[neighbours[link]]
        worth_a_path[user] = 1 / paths[user] + beyond
        sums.reached[user] += 1
        sums.distance[user] += distance[user]
        sums.dependency[user] += paths[user] * beyond
