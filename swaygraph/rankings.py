"""Centralities of the inferred network, and how the friendship graph's own rank beside ours."""

import numpy as np
import polars as pl

from swaygraph.compute import executor_for
from swaygraph.core import centrality as measures
from swaygraph.core.arrays import Floats
from swaygraph.core.executors import Executor
from swaygraph.core.network import Network
from swaygraph.core.options import SeedOptions, require_between
from swaygraph.core.spread import degree
from swaygraph.core.spread.forward import Campaign, reach
from swaygraph.core.spread.links import Links
from swaygraph.core.spread.options import SpreadOptions
from swaygraph.reach import MOST_SEEDS
from swaygraph.result import Result
from swaygraph.weighted import Basis, LinkSource, WeightedLinks, cascade_links, published_links

OURS = "influence degree"

_THOROUGH_PIVOTS = 5e8, 64
_QUICK_PIVOTS = 1e7, 8
"""The links and users to visit in all, and the fewest pivots."""
_QUICK_PAGE_RANK_TOLERANCE = 1e-4
_CURVE_ERROR = 0.02


def centrality(
    links: LinkSource,
    basis: Basis | None = None,
    *,
    pivots: int | None = None,
    seed: int = 0,
    workers: int | None = None,
    executor: Executor | None = None,
) -> pl.DataFrame:
    """PageRank, betweenness and community on the published edges of one basis, highest PageRank first.

    They are null for a user with no such edge. On a large network, betweenness comes from the paths
    to a sample of users, the pivots.

    >>> chain = pl.DataFrame({"source": ["a", "b"], "target": ["b", "c"], "weight": 0.5})
    >>> centrality(chain).select("user", "influenceBetweenness").rows()
    [('a', 0.0), ('b', 1.0), ('c', 0.0)]
    """
    SeedOptions(seed=seed)
    weighted = published_links(links, basis)
    network = weighted.network
    weights = measures.in_links(network, weighted.weights)
    lengths = measures.in_links(network, measures.lengths_of(weighted.weights))
    with executor_for(workers, executor) as chosen:
        paths = measures.path_centralities(lengths, _pivots(pivots, network, _THOROUGH_PIVOTS), seed, chosen)
    linked = np.flatnonzero(weights.sum(axis=0) + weights.sum(axis=1))
    found = pl.DataFrame(
        {
            "user": weighted.named().gather(linked),
            "influencePageRank": measures.page_rank(weights)[linked],
            "influenceBetweenness": paths.betweenness[linked],
            "influenceCommunity": measures.communities(weights[linked][:, linked], seed).astype(np.int64),
        }
    )
    everybody = weighted.named().to_frame().join(found, on="user", how="left")
    return everybody.sort("influencePageRank", "user", descending=[True, False], nulls_last=True)


def compare_rankings(
    links: LinkSource,
    top: int = 200,
    *,
    pivots: int | None = None,
    seed: int = 0,
    workers: int | None = None,
    executor: Executor | None = None,
) -> pl.DataFrame:
    """For each `ranking` and each `r` up to `top`, how its top r users compare with ours.

    `overlap` is F(r), the share of them who are in the top r by influence degree. `spread` is their
    simulated reach together, under the same probabilities.
    """
    require_between("top", top, 1, MOST_SEEDS)
    weighted, curves = cascade_links(links), []
    along, everybody = (
        Links.along(weighted.network, weighted.weights),
        np.ones(weighted.network.size, np.bool_),
    )
    with executor_for(workers, executor) as chosen:
        scores = {OURS: _degrees(links, weighted, seed, chosen)}
        scores |= unweighted_scores(weighted.network, pivots, seed, chosen)
        for name, score in scores.items():
            best = np.argsort(-score, kind="stable")[:top].astype(np.uint32)
            ranks = np.arange(1, len(best) + 1)
            reached = reach(Campaign(along, best, ranks, everybody), _CURVE_ERROR, chosen, seed)
            curve = {"r": ranks, "overlap": overlap(scores[OURS], score, top), "spread": reached.spread}
            curves.append(pl.DataFrame({"ranking": name, **curve, "spreadError": reached.spread_error}))
    return pl.concat(curves)


def overlap(truth: Floats, scores: Floats, top: int) -> Floats:
    """F(r) for r from 1 to `top`: the share of the true top r that is in the top r by these scores.

    >>> overlap(np.array([3.0, 2.0, 1.0]), np.array([2.0, 3.0, 1.0]), 3)
    array([0., 1., 1.])
    """
    true_top, found_top = (np.argsort(-values, kind="stable")[:top] for values in (truth, scores))
    _, true_ranks, found_ranks = np.intersect1d(true_top, found_top, return_indices=True)
    in_both = np.bincount(np.maximum(true_ranks, found_ranks), minlength=len(true_top)).cumsum()
    shares: Floats = in_both / np.arange(1, len(true_top) + 1)
    return shares


def _degrees(links: LinkSource, weighted: WeightedLinks, seed: int, executor: Executor) -> Floats:
    if isinstance(links, Result):
        return links.users["influenceDegree"].fill_null(1).to_numpy()
    return degree.influence_degree(
        weighted.network, weighted.weights, SpreadOptions(seed=seed), executor
    ).degree


def unweighted_scores(
    network: Network, pivots: int | None, seed: int, executor: Executor
) -> dict[str, Floats]:
    """Each user's friend count, closeness, betweenness and PageRank, with every link counted alike."""
    friendships = measures.in_links(network, np.ones(len(network.sources)))
    paths = measures.path_centralities(friendships, _pivots(pivots, network, _QUICK_PIVOTS), seed, executor)
    return {
        "friend count": friendships.sum(axis=0),
        "closeness": paths.closeness,
        "betweenness": paths.betweenness,
        "PageRank": measures.page_rank(friendships, _QUICK_PAGE_RANK_TOLERANCE),
    }


def _pivots(given: int | None, network: Network, effort: tuple[float, int]) -> int:
    if given is None:
        return max(int(effort[0] / (len(network.sources) + network.size + 1)), effort[1])
    require_between("pivots", given, 1, 2**31)
    return given
