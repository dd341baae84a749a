"""Links with a weight each, from a result or from a table of the caller's own."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
import polars as pl

from swaygraph.core.arrays import Floats, Ints
from swaygraph.core.errors import InputError
from swaygraph.core.network import Network, link_keys
from swaygraph.files.tables import read_links
from swaygraph.folders import holds_result
from swaygraph.result import Result
from swaygraph.streaming.users import Users, digests_of

Basis = Literal["cascades", "logins"]
LinkSource = Any
"""A Result or its folder, or `source`, `target` and `weight` as a path, a frame or a NetworkX graph."""


@dataclass(frozen=True, eq=False)
class WeightedLinks:
    ids: Users
    id_type: pl.DataType | type[pl.DataType]
    network: Network
    weights: Floats

    def named(self, positions: Ints | None = None) -> pl.Series:
        """These users' ids, or everybody's, in the type that they came in."""
        ids = self.ids.ids if positions is None else self.ids.ids.gather(positions)
        return ids.cast(self.id_type)

    def positions(self, users: Iterable[Any]) -> Ints:
        """Each id's position, or OUTSIDER. The number 42 and the text "42" are one user."""
        return self.ids.positions(pl.Series([str(user) for user in users], dtype=pl.String))


def cascade_links(source: LinkSource) -> WeightedLinks:
    """Every link that a cascade could take, with its probability."""
    source = _loaded(source)
    if not isinstance(source, Result):
        return _from_table(source, "cascades", highest_weight=1)
    if source.cascades is None:
        raise InputError("This result has no cascade probabilities. Fit it with traces as well.")
    return WeightedLinks(source.ids, source.id_type, source.network, source.cascades.weight)


def published_links(source: LinkSource, basis: Basis | None) -> WeightedLinks:
    """The edges of one basis that carry any influence. By default cascades, unless only log-ins have any."""
    if basis not in (None, "cascades", "logins"):
        raise InputError(f"The basis is {basis!r}. Give cascades or logins.")
    source = _loaded(source)
    if not isinstance(source, Result):
        links = _from_table(source, basis, highest_weight=np.inf)
        return _only(links, links.weights > 0)
    fitted = {name: fit for name in ("cascades", "logins") if (fit := getattr(source, name))}
    if basis is not None and basis not in fitted:
        raise InputError(f"This result has no estimates from {basis}. Fit it with them, or choose no basis.")
    estimates = fitted[basis] if basis else max(fitted.values(), key=lambda fit: bool(fit.published.any()))
    links = WeightedLinks(source.ids, source.id_type, source.network, estimates.weight)
    return _only(links, estimates.published & (estimates.weight > 0))


def _loaded(source: LinkSource) -> LinkSource:
    return Result.load(source) if isinstance(source, str | Path) and holds_result(source) else source


def _only(links: WeightedLinks, kept: Any) -> WeightedLinks:
    network = links.network
    fewer = Network.from_links(network.digests, network.sources[kept], network.targets[kept])
    return WeightedLinks(links.ids, links.id_type, fewer, links.weights[kept])


def _from_table(source: LinkSource, basis: Basis | None, highest_weight: float) -> WeightedLinks:
    table = read_links(source)
    place = str(source) if isinstance(source, str | Path) else "The links"
    ids = Users.named_in(table.frame["source"], table.frame["target"])
    rows = _of_basis(table.frame, basis, place)
    for link in rows.filter(~pl.col("weight").is_between(0, highest_weight)).head(1).iter_rows(named=True):
        wanted = "a probability from 0 to 1" if highest_weight == 1 else "0 or more"
        raise InputError(f"{place}: {_describe(link)} has the weight {link['weight']}. Give {wanted}.")
    rows = rows.filter(pl.col("source") != pl.col("target"))
    sources, targets = ids.positions(rows["source"]), ids.positions(rows["target"])
    keys = link_keys(sources, targets)
    order = pl.Series(keys).arg_sort().to_numpy()
    weights, repeated = rows["weight"].to_numpy()[order], np.diff(keys[order], prepend=-1) == 0
    for index in np.flatnonzero(repeated & (np.diff(weights, prepend=0) != 0))[:1]:
        raise InputError(
            f"{place}: {_describe(rows.row(order[index], named=True))} has the weights "
            f"{weights[index - 1]} and {weights[index]}. Keep one row for each link."
        )
    network = Network.from_links(digests_of(ids.ids), sources, targets)
    return WeightedLinks(ids, table.id_type, network, weights[~repeated])


def _of_basis(rows: pl.DataFrame, basis: Basis | None, place: str) -> pl.DataFrame:
    if "basis" not in rows or rows.is_empty():
        return rows
    present = set(rows["basis"].drop_nulls().unique())
    basis = basis or ("cascades" if "cascades" in present else "logins")
    if basis not in present:
        raise InputError(
            f"{place}: no row has the basis {basis}, only {', '.join(sorted(present))}. "
            "Give links of that basis, or drop the column to use every row."
        )
    return rows.filter(pl.col("basis") == basis)


def _describe(link: dict[str, Any]) -> str:
    return f"the link from {link['source']!r} to {link['target']!r}"
