"""The fixed sample of egos from which a site's priors and threshold are learned."""

from typing import NamedTuple

import numpy as np

from swaygraph.core.arrays import Bools, Ints, offsets_of
from swaygraph.core.logins.activity import Activity
from swaygraph.core.logins.batches import Batch
from swaygraph.core.logins.evidence import can_influence, observed_days
from swaygraph.core.network import Network

_MOST_EGOS = 4000
_MOST_LINKS = 30_000
_MOST_FRIENDS = 400
_MOST_STRANGERS = 50_000
_ROWS_AT_ONCE = 100_000


class Survey(NamedTuple):
    sample: Batch
    """Egos who can be fitted, in random order, with their friends who could show influence."""
    strangers: Ints
    """Users who could show influence, to draw a placebo from."""
    site_links: int
    """How many links of the whole site have two such active ends."""


def survey_of(network: Network, activity: Activity, published: bool) -> Survey:
    """Users are chosen by their digests, so the sample stays much the same from day to day."""
    blocks = np.split(activity.counts, range(_ROWS_AT_ONCE, network.size, _ROWS_AT_ONCE))
    active = np.concatenate([can_influence(block, published) for block in blocks])
    links = np.concatenate(([0], np.cumsum(active[network.sources], dtype=np.int32)))
    active_friends = np.diff(links[network.offsets])
    egos = _first_by_digest(network, active & (active_friends > 0), _MOST_EGOS)
    egos = egos[observed_days(activity.counts[egos], activity.totals, published).any(axis=1)]
    sizes = np.minimum(active_friends[egos], _MOST_FRIENDS)
    batch = Batch.of(network, activity, egos[np.cumsum(sizes) <= _MOST_LINKS])
    owners, friends = batch.owners[active[batch.friends]], batch.friends[active[batch.friends]]
    order = np.lexsort((network.digests[friends], owners))
    kept = np.sort(order[np.arange(len(order)) - offsets_of(owners, len(batch.egos))[owners] < _MOST_FRIENDS])
    sample = batch._replace(offsets=offsets_of(owners[kept], len(batch.egos)), friends=friends[kept])
    return Survey(
        sample, _first_by_digest(network, active, _MOST_STRANGERS), int(active_friends[active].sum())
    )


def egos_within(network: Network, eligible: Bools, most_links: int) -> Ints:
    """A stable sample of the eligible users with about this many links into them, sorted."""
    egos = _first_by_digest(network, eligible, network.size)
    sizes = np.diff(network.offsets)[egos]
    return np.sort(egos[np.cumsum(sizes) - sizes < most_links])


def _first_by_digest(network: Network, eligible: Bools, most: int) -> Ints:
    users = np.flatnonzero(eligible).astype(np.int32)
    return users[np.argsort(network.digests[users])[:most]]
