"""How much impact a ranking of users really reaches, judged on days that the ranking did not see."""

from typing import NamedTuple

import msgspec
import numpy as np

from swaygraph.core.arrays import Floats, Ints
from swaygraph.core.executors import Executor
from swaygraph.core.logins.activity import LAG_DAYS, Activity
from swaygraph.core.logins.baseline import fit_baseline
from swaygraph.core.logins.batches import Batch
from swaygraph.core.logins.fit import PUBLISHED_THRESHOLD, LoginSite, fit_egos
from swaygraph.core.logins.options import LoginOptions
from swaygraph.core.network import Network


class Impacts(NamedTuple):
    """The impact on some egos of each user whom they can see."""

    users: Ints
    friend_counts: Floats
    """Links into those egos only, so that every ranking is about the same audience."""
    model: Floats
    """By the model, on the first half of the days."""
    baseline: Floats
    """By the univariate baseline, on the first half."""
    later: Floats
    """By the model, on the second half."""


def split_impacts(
    network: Network,
    activity: Activity,
    site: LoginSite,
    egos: Ints,
    options: LoginOptions,
    executor: Executor,
) -> Impacts:
    """Half a window proves few edges, so every link that is more likely than not counts, by its weight."""
    days = len(activity.totals)
    middle = (days + LAG_DAYS) // 2
    early, late = activity.between(0, middle), activity.between(max(middle - LAG_DAYS, 0), days)
    batch, lenient = (
        Batch.of(network, early, egos),
        msgspec.structs.replace(site, threshold=PUBLISHED_THRESHOLD),
    )
    before, after = (
        fit_egos(network, half, lenient, egos, options, executor).links for half in (early, late)
    )
    baseline = fit_baseline(batch, executor)
    weights = (
        before.weight * before.published,
        baseline.weight * baseline.influential,
        after.weight * after.published,
    )
    users, rows, links = np.unique(batch.friends, return_inverse=True, return_counts=True)
    return Impacts(users, links.astype(float), *(np.bincount(rows, each).astype(float) for each in weights))


def captured(scores: Floats, impact: Floats, tops: Floats) -> Floats:
    """The impact of the users with the highest scores. Users who tie at the cut count in proportion.

    >>> captured(np.array([5.0, 1.0, 1.0, np.nan]), np.array([4.0, 2.0, 0.0, 1.0]), np.array([1, 2, 4]))
    array([4., 5., 7.])
    """
    _, group, sizes = np.unique(-scores, return_inverse=True, return_counts=True)
    reached: Floats = np.interp(tops, np.cumsum([0, *sizes]), np.cumsum([0, *np.bincount(group, impact)]))
    return reached
