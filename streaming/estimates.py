"""Everything estimated for a site, as the tables that users and Neo4j get."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from swaygraph.core.arrays import Floats, Ints, Longs
from swaygraph.core.estimate import DEGREE_PROPERTIES, Fit, Realignment, put_degrees
from swaygraph.core.executors import Executor
from swaygraph.core.network import LinkEstimates, Network
from swaygraph.core.spread.degree import influence_degree
from swaygraph.streaming.estimate_options import EstimateOptions
from swaygraph.streaming.users import Users
from swaygraph.streaming.windows import Window

USER_PROPERTIES = (
    *DEGREE_PROPERTIES,
    "loginImpact",
    "susceptibility",
    "influentialFriends",
    "dailyLogins",
    "quietDays",
    "activityTrend",
)


@dataclass(eq=False)
class Estimates:
    ids: Users
    network: Network
    fits: dict[str, Fit[Any]] = field(default_factory=dict)
    """By basis. One that has no events is absent."""

    def learn(self, window: Window, executor: Executor) -> None:
        """A full pass over one basis. Influence degrees stand until they are measured again."""
        earlier = self.fits.pop(window.basis).properties if window.basis in self.fits else {}
        if window.matched:
            fit = self.fits[window.basis] = window.fit(self.network, executor)
            fit.properties |= {name: earlier[name] for name in DEGREE_PROPERTIES if name in earlier}

    def measure_degrees(self, options: EstimateOptions, executor: Executor) -> None:
        if fit := self.fits.get("cascades"):
            put_degrees(fit, *influence_degree(self.network, fit.links.weight, options.spread, executor))

    def moved(self, ids: Users, network: Network) -> tuple["Estimates", Realignment]:
        """These estimates on another network, and how that differs."""
        moves = Realignment.between(self.network, network, self.ids.positions(ids.ids))
        fits = {basis: fit.realigned(moves) for basis, fit in self.fits.items()}
        return Estimates(ids, network, fits), moves

    def without(self, erased: pl.Series) -> "Estimates":
        network, stays = self.network, ~self.ids.ids.is_in(erased.implode()).to_numpy()
        position = np.cumsum(stays, dtype=np.int32) - 1
        links = stays[network.sources] & stays[network.targets]
        smaller = Network.from_links(
            network.digests[stays],
            position[network.sources[links]],
            position[network.targets[links]],
            None if network.groups is None else network.groups[links],
        )
        return self.moved(Users(self.ids.ids.filter(stays)), smaller)[0]

    def edges(self, targets: Ints | None = None, *, all_links: bool = False) -> pl.DataFrame:
        """The published edges, into these users or all. With `all_links`, the unpublished too."""
        frames = [self._edges("", LinkEstimates.zeros(0), np.empty(0, np.int64))]
        scope = None if targets is None else self.network.links_into(targets)
        for basis, fit in sorted(self.fits.items()):
            if all_links:
                links = np.arange(len(self.network.sources))
            else:
                links = (
                    np.flatnonzero(fit.links.published)
                    if scope is None
                    else scope[fit.links.published[scope]]
                )
            frames.append(self._edges(basis, fit.links, links))
        edges = pl.concat(frames)
        return edges if all_links else edges.drop("published")

    def users(self) -> pl.DataFrame:
        """Each user's properties, null where unknown."""
        columns = {name: pl.Series(self._property(name), nan_to_null=True) for name in USER_PROPERTIES}
        return pl.DataFrame({"user": self.ids.ids} | columns).cast({"quietDays": pl.Int64})

    def facts(self, options: EstimateOptions, windows: dict[str, dict[str, Any]]) -> dict[str, Any]:
        """The record of a run: what was used, what was found and how far to trust it."""
        direction = (
            "follows" if options.direction.follows else "directed" if options.direction.directed else "both"
        )
        facts: dict[str, Any] = {
            "model": options.logins.model,
            "seed": options.logins.seed,
            "direction": direction,
            "users": self.network.size,
            "links": len(self.network.sources),
        }
        for basis, fit in sorted(self.fits.items()):
            facts[basis] = fit.site.summary() | {
                "edges": int(fit.links.published.sum()),
                "window": windows[basis],
            }
        return facts

    def _edges(self, basis: str, estimates: LinkEstimates, links: Longs) -> pl.DataFrame:
        ends = {"source": self.network.sources, "target": self.network.targets}
        return pl.DataFrame(
            {end: self.ids.ids.gather(users[links]) for end, users in ends.items()}
        ).with_columns(
            basis=pl.lit(basis),
            **{name: pl.Series(column[links]) for name, column in estimates._asdict().items()},
        )

    def _property(self, name: str) -> Floats:
        """Where both bases know it, the later event counts, and otherwise the log-ins."""
        merged = np.full(self.network.size, np.nan)
        for _, fit in sorted(self.fits.items()):
            if (values := fit.properties.get(name)) is not None:
                merged = (
                    np.fmin(merged, values)
                    if name == "quietDays"
                    else np.where(np.isnan(values), merged, values)
                )
        return merged
