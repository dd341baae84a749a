"""What link probabilities imply: everybody's influence degree, the best seeds, and a set's reach."""

import math
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from swaygraph.compute import executor_for
from swaygraph.core.arrays import Bools, Floats
from swaygraph.core.errors import InputError
from swaygraph.core.executors import Executor
from swaygraph.core.network import OUTSIDER
from swaygraph.core.options import SeedOptions, require_between
from swaygraph.core.spread import degree
from swaygraph.core.spread.forward import Campaign, reach
from swaygraph.core.spread.links import Links
from swaygraph.core.spread.options import SpreadOptions
from swaygraph.core.spread.seeds import Problem, choose_seeds
from swaygraph.files.tables import read_traits
from swaygraph.notices import warn
from swaygraph.weighted import LinkSource, WeightedLinks, cascade_links

UserSource = Any
"""One id, several ids, or a table with a `user` column: a pathlib.Path or a pandas or polars frame."""

MOST_SEEDS = 10_000
_USUAL_SEEDS = 50
_SPREAD_ERROR = 0.005
_CHOOSING, _SCORING = 1, 2
"""Keys of separate random streams, since the samples that chose the seeds flatter them."""


def influence_degree(
    links: LinkSource,
    *,
    degree_error: float = SpreadOptions.degree_error,
    seed: int = 0,
    workers: int | None = None,
    executor: Executor | None = None,
) -> pl.DataFrame:
    """The expected size of a cascade started by each user, that user included, and its standard error.

    >>> star = pl.DataFrame({"source": [0, 0, 0], "target": [1, 2, 3], "weight": 0.5})
    >>> influence_degree(star)["influenceDegree"].round(2).to_list()
    [2.5, 1.0, 1.0, 1.0]
    """
    options = SpreadOptions(degree_error=degree_error, seed=seed)
    weighted = cascade_links(links)
    with executor_for(workers, executor) as chosen:
        degrees, errors = degree.influence_degree(weighted.network, weighted.weights, options, chosen)
    columns = {"user": weighted.named(), "influenceDegree": degrees, "influenceDegreeError": errors}
    return pl.DataFrame(columns).sort("user")


def select_seeds(
    links: LinkSource,
    k: int | None = None,
    *,
    exclude: UserSource = (),
    audience: UserSource = None,
    costs: Mapping[Any, float] | UserSource = None,
    budget: float | None = None,
    seed: int = 0,
    workers: int | None = None,
    executor: Executor | None = None,
) -> pl.DataFrame:
    """The k users whose cascades together reach the most people, in the order chosen.

    `gain` is what a seed adds to those before it, and `spread` the total so far. Users in `exclude` are
    never seeds, but still pass cascades on. With an `audience`, only its users count. With a `budget`,
    the seeds' `costs` stay within it, and a user with no cost is never a seed. `k` is 50 by default,
    or as many as the budget buys.

    >>> links = pl.DataFrame({"source": ["a", "b", "c"], "target": ["x", "x", "y"], "weight": [1., .9, .8]})
    >>> select_seeds(links, 2).select("user", pl.col("gain").round(1)).rows()
    [('a', 2.0), ('c', 1.8)]
    """
    count = (_USUAL_SEEDS if budget is None else MOST_SEEDS) if k is None else k
    _require_limits(count, costs, budget, seed)
    weighted = cascade_links(links)
    prices = np.ones(weighted.network.size) if costs is None else _costs(weighted, costs)
    problem = Problem(
        against=Links.against(weighted.network, weighted.weights),
        along=Links.along(weighted.network, weighted.weights),
        audience=_audience(weighted, audience),
        candidates=~_members(weighted, exclude, "exclude") & ~np.isnan(prices),
        most_seeds=int(count),
        costs=np.nan_to_num(prices),
        budget=math.inf if budget is None else budget,
    )
    with executor_for(workers, executor) as chosen:
        seeds = choose_seeds(problem, chosen, seed, _CHOOSING)
        campaign = Campaign(problem.along, seeds, np.arange(1, len(seeds) + 1), problem.audience)
        reached = reach(campaign, _SPREAD_ERROR, chosen, seed, _SCORING)
    names = ("gain", "gainError", "spread", "spreadError")
    table = pl.DataFrame(
        {"user": weighted.named(seeds.astype(np.int32)), **dict(zip(names, reached, strict=True))}
    )
    return table if costs is None else table.with_columns(cost=prices[seeds])


def spread(
    links: LinkSource,
    users: UserSource,
    *,
    audience: UserSource = None,
    seed: int = 0,
    workers: int | None = None,
    executor: Executor | None = None,
) -> pl.DataFrame:
    """The expected reach of these users together, themselves included: one row, with its standard error.

    >>> chain = pl.DataFrame({"source": [1, 2], "target": [2, 3], "weight": 1.0})
    >>> spread(chain, [1, 2]).rows(named=True)
    [{'users': 2, 'spread': 3.0, 'spreadError': 0.0}]
    """
    SeedOptions(seed=seed)
    weighted, ids = cascade_links(links), _listed(users)
    positions = weighted.positions(ids)
    for index in np.flatnonzero(positions == OUTSIDER)[:1]:
        raise InputError(f"The user {ids[index]!r} is not in the network. Give ids as they are in the links.")
    seeds = np.unique(positions).astype(np.uint32)
    along = Links.along(weighted.network, weighted.weights)
    with executor_for(workers, executor) as chosen:
        campaign = Campaign.at_once(along, seeds, _audience(weighted, audience))
        reached = reach(campaign, _SPREAD_ERROR, chosen, seed, _SCORING)
    return pl.DataFrame(
        {"users": [len(seeds)], "spread": reached.spread, "spreadError": reached.spread_error}
    )


def _require_limits(count: int, costs: object, budget: float | None, seed: int) -> None:
    SeedOptions(seed=seed)
    if count not in range(MOST_SEEDS + 1):
        raise InputError(f"The setting k is {count!r}. Give a whole number from 0 to {MOST_SEEDS}.")
    if budget is not None:
        require_between("budget", budget, 0, math.inf)
    elif costs is not None:
        raise InputError("Costs were given with no budget. Give a budget too, in the same unit.")


def _listed(users: UserSource) -> list[Any]:
    if isinstance(users, Path) or hasattr(users, "columns"):
        return read_traits(users).frame["user"].to_list()
    return list(users) if isinstance(users, Iterable) and not isinstance(users, str) else [users]


def _members(weighted: WeightedLinks, users: UserSource, role: str) -> Bools:
    positions = weighted.positions(_listed(users))
    if unknown := int((positions == OUTSIDER).sum()):
        warn("users who are not in the network ignored", given_as=role, users=unknown)
    members = np.zeros(weighted.network.size, np.bool_)
    members[positions[positions != OUTSIDER]] = True
    return members


def _audience(weighted: WeightedLinks, audience: UserSource) -> Bools:
    if audience is None:
        return np.ones(weighted.network.size, np.bool_)
    members = _members(weighted, audience, "audience")
    if not members.any():
        raise InputError("Nobody in the audience is in the network. Give ids as they are in the links.")
    return members


def _costs(weighted: WeightedLinks, costs: Mapping[Any, float] | UserSource) -> Floats:
    """Each user's cost, or NaN."""
    if hasattr(costs, "items") and not hasattr(costs, "columns"):  # a mapping, or a pandas series
        costs = dict(costs.items())
        given = pl.Series(list(costs.values()), strict=False)
        table = pl.DataFrame({"user": [str(user) for user in costs], "cost": given})
    else:
        table = read_traits(costs).frame
    if "cost" not in table:
        raise InputError(f"The costs have the columns {', '.join(table.columns)}. Give user and cost.")
    table = table.drop_nulls("cost").with_columns(value=pl.col("cost").cast(pl.Float64, strict=False))
    usable = pl.col("value").is_between(0, math.inf, closed="left").fill_null(False)
    for user, cost in table.filter(~usable).select("user", "cost").head(1).iter_rows():
        raise InputError(f"The cost of the user {user!r} is {cost!r}. Give a number, 0 or more.")
    positions = weighted.positions(table["user"])
    known = positions != OUTSIDER
    if not known.any():
        raise InputError("Nobody who has a cost is in the network. Give ids as they are in the links.")
    prices = np.full(weighted.network.size, np.nan)
    prices[positions[known]] = table["value"].to_numpy()[known]
    return prices
