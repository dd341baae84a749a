"""The users who matter most: top influencers, targeting curves and seeds."""

from typing import Any

import numpy as np
import polars as pl

from swaygraph.core.arrays import Floats, Ints, spans
from swaygraph.core.executors import Executor
from swaygraph.core.logins.fit import login_impact
from swaygraph.login_analysis import targeting
from swaygraph.rankings import compare_rankings
from swaygraph.reach import select_seeds
from swaygraph.report.network import MEASURES
from swaygraph.result import Result

Rows = list[dict[str, Any]]

REFITTED_LINKS = 20_000
"""Beyond this many links, the log-in targeting curve comes from a sample of users."""

_LISTED = 10
_TARGETED = 50
_Z_90 = 1.645
_WITHOUT_INFLUENCE = {"logins": 0, "cascades": 1}
_RANKING_NAMES = {"model": "log-in impact", "baseline": "simple regression"}


def top_influencers(result: Result, users: pl.DataFrame, basis: str) -> Rows:
    """`user`, `friends`, and the basis's measure as `value`, with an interval from `low` to `high`."""
    value, least = pl.col(MEASURES[basis]), _WITHOUT_INFLUENCE[basis]
    top = users.with_row_index("position").filter(value > least)
    top = top.sort(value, descending=True, maintain_order=True).head(_LISTED)
    positions = top["position"].cast(pl.Int32).to_numpy()
    below, above = (_impact_margins if basis == "logins" else _degree_margins)(result, positions)
    low, high = (value - pl.Series(below)).clip(least), value + pl.Series(above)
    return top.select("user", "friends", value=value, low=low, high=high).to_dicts()


def targeting_curves(result: Result, basis: str, executor: Executor) -> Rows:
    """For each ranking, ours first, what its top users bring, as points of size and value."""
    if basis == "logins":
        table = targeting(result, executor=executor, max_links=REFITTED_LINKS)
        table = table.select("ranking", size="top", value=100 * pl.col("impactShare"))
    else:
        compared = compare_rankings(result, _TARGETED, seed=result.options.spread.seed, executor=executor)
        table = compared.select("ranking", size="r", value="spread")
    return [
        {"ranking": _RANKING_NAMES.get(ranking, ranking), "points": [(0, 0), *line.drop("ranking").rows()]}
        for (ranking,), line in table.group_by("ranking", maintain_order=True)
    ]


def best_seeds(result: Result, executor: Executor) -> Rows:
    seeds = select_seeds(result, _LISTED, seed=result.options.spread.seed, executor=executor)
    return seeds.cast({"user": pl.String}).to_dicts()


def _impact_margins(result: Result, users: Ints) -> list[Floats]:
    """Impact adds up links' weights, so the margins of independent links add up in squares."""
    links = result.estimates.fits["logins"].links
    squared = (links._replace(weight=(end - links.weight) ** 2) for end in (links.low, links.high))
    return [np.sqrt(login_impact(result.network, each, result.options.logins)[users]) for each in squared]


def _degree_margins(result: Result, users: Ints) -> list[Floats]:
    """The simulation's error, and to first order that of each user's own links.

    A user's reach is shared among their links in proportion to weight times the target's reach.
    """
    network, fit = result.network, result.estimates.fits["cascades"]
    degree = fit.properties["influenceDegree"]
    own = network.out_links[spans(network.out_offsets, users)]
    owners = np.repeat(np.arange(len(users)), np.diff(network.out_offsets)[users])
    weight, onward = fit.links.weight[own], degree[network.targets[own]]
    slope = onward * (degree[users] - 1)[owners] / np.bincount(owners, weight * onward)[owners]
    sampling = _Z_90 * fit.properties["influenceDegreeError"][users]
    margins = (slope * (end[own] - weight) for end in (fit.links.low, fit.links.high))
    return [np.sqrt(np.bincount(owners, margin**2, len(users)) + sampling**2) for margin in margins]
