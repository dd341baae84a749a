"""Full passes and refits of both bases. Files and streams both come through here."""

from dataclasses import dataclass, replace
from typing import Generic, NamedTuple, Self, TypeVar

import numpy as np

from swaygraph.core.arrays import Floats, Ints, Longs
from swaygraph.core.cascades import fit as cascades
from swaygraph.core.cascades.options import CascadeOptions
from swaygraph.core.cascades.traces import Traces
from swaygraph.core.executors import Executor
from swaygraph.core.logins import fit as logins
from swaygraph.core.logins.activity import Activity
from swaygraph.core.logins.options import LoginOptions
from swaygraph.core.network import OUTSIDER, LinkEstimates, Network, link_keys

Site = TypeVar("Site")

DEGREE_PROPERTIES = ("influenceDegree", "influenceDegreeError")

# The errors are themselves estimated, so at four of them one value in 2,000 would move by chance.
_NOISE_ERRORS = 6.0
_NOISE_FLOOR = 1e-3


class Realignment(NamedTuple):
    """Where the users and links of a changed network stood before. New ones stood at OUTSIDER."""

    users: Ints
    links: Longs
    rewired: Ints
    """The users whose incoming links differ, and new users."""
    regrouped: bool
    """Whether a group's number has changed its meaning, so that what groups share must be learned anew."""

    @classmethod
    def between(cls, old: Network, new: Network, users: Ints) -> Self:
        old_keys = link_keys(old.sources, old.targets)
        keys = link_keys(users[new.sources], users[new.targets])
        links = np.minimum(np.searchsorted(old_keys, keys), len(old_keys) - 1)
        links[old_keys[links] != keys] = OUTSIDER
        rewired = (users == OUTSIDER) | (np.diff(old.offsets)[users] != np.diff(new.offsets))
        rewired[new.targets[links == OUTSIDER]] = True
        return cls(users, links, np.flatnonzero(rewired).astype(np.int32), _regrouped(old, new, links))


def _regrouped(old: Network, new: Network, links: Longs) -> bool:
    if old.groups is None or new.groups is None:
        return old.groups is not new.groups
    kept = links != OUTSIDER
    same_count = old.groups.max(initial=0) == new.groups.max(initial=0)
    return not (same_count and np.array_equal(old.groups[links[kept]], new.groups[kept]))


@dataclass(eq=False)
class Fit(Generic[Site]):
    """All that one basis has estimated."""

    site: Site
    """What is shared across users. It stays fixed between full passes, as do the `user_terms`."""
    user_terms: Floats
    links: LinkEstimates
    properties: dict[str, Floats]
    """A value for each user, or NaN where it is unknown."""

    def realigned(self, realignment: Realignment) -> Self:
        """The same estimates on a changed network. Its rewired users need a refit."""
        new_users, new_links = realignment.users == OUTSIDER, realignment.links == OUTSIDER
        links = self.links.take(realignment.links)
        links.published[new_links] = False
        return replace(
            self,
            user_terms=np.where(new_users[:, None], 0.0, self.user_terms[realignment.users]),
            links=links,
            properties={
                name: np.where(new_users, np.nan, values[realignment.users])
                for name, values in self.properties.items()
            },
        )

    def replace_links(self, network: Network, targets: Ints, estimates: LinkEstimates) -> Ints:
        """Take new estimates for the links into these users. Returns those whose edges have changed."""
        links = network.links_into(targets)
        before = self.links.take(links)
        differs = np.any([old != new for old, new in zip(before, estimates, strict=True)], axis=0)
        differs &= before.published | estimates.published
        self.links.put(links, estimates)
        return np.unique(network.targets[links[differs]])


LoginFit = Fit[logins.LoginSite]
CascadeFit = Fit[cascades.CascadeShared]


def fit_logins(network: Network, activity: Activity, options: LoginOptions, executor: Executor) -> LoginFit:
    # Its many short rounds would only wait on a cluster.
    site = logins.learn_site(network, activity, options, executor.local)
    egos = logins.fit_egos(network, activity, site, network.users, options, executor)
    properties = {
        "loginImpact": logins.login_impact(network, egos.links, options),
        "susceptibility": egos.susceptibility,
        "influentialFriends": egos.influential_friends,
    }
    return Fit(site, np.empty((network.size, 0)), egos.links, properties)


def refit_logins(
    fit: LoginFit, network: Network, activity: Activity, egos: Ints, options: LoginOptions, executor: Executor
) -> Ints:
    """Refit these egos in place. Returns those whose edges have changed."""
    estimates = logins.fit_egos(network, activity, fit.site, egos, options, executor)
    changed = fit.replace_links(network, egos, estimates.links)
    fit.properties["susceptibility"][egos] = estimates.susceptibility
    fit.properties["influentialFriends"][egos] = estimates.influential_friends
    fit.properties["loginImpact"] = logins.login_impact(network, fit.links, options)
    return changed


def fit_cascades(
    network: Network, traces: Traces, clock: float, options: CascadeOptions, executor: Executor
) -> CascadeFit:
    site = cascades.learn_site(network, traces, clock, options, executor)
    links = cascades.fit_targets(network, traces, clock, site, network.users, options, executor)
    return Fit(site.shared, site.user_terms, links, {})


def refit_cascades(
    fit: CascadeFit,
    network: Network,
    traces: Traces,
    clock: float,
    targets: Ints,
    options: CascadeOptions,
    executor: Executor,
) -> Ints:
    """Refit the links into these users in place. Returns those whose edges have changed."""
    site = cascades.CascadeSite(fit.site, fit.user_terms)
    estimates = cascades.fit_targets(network, traces, clock, site, targets, options, executor)
    return fit.replace_links(network, targets, estimates)


def put_degrees(fit: CascadeFit, degree: Floats, error: Floats) -> None:
    """Take new influence degrees, but keep each earlier one that differs by sampling noise alone."""
    if DEGREE_PROPERTIES[0] in fit.properties:
        old_degree, old_error = (fit.properties[name] for name in DEGREE_PROPERTIES)
        noise = np.abs(degree - old_degree) <= _NOISE_ERRORS * np.hypot(error, old_error) + _NOISE_FLOOR
        degree, error = np.where(noise, old_degree, degree), np.where(noise, old_error, error)
    fit.properties.update(zip(DEGREE_PROPERTIES, (degree, error), strict=True))
