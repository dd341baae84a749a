"""Draws friendships and daily log-ins with planted influence."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from swaygraph.core.arrays import Bools, Floats, Ints, Longs
from swaygraph.core.network import Network

_TAIL_INDEX = 2.2
_NEARBY_SHARE = 0.6
_NEARBY_USERS = 100
"""The mean distance on the ring between nearby friends."""
_LEADER_SHARE = 0.15
_LEADERS_FOLLOWED = 0.9
"""By the mean user who has a leader among their friends."""
_WEEKLY_RHYTHM = np.array([1.1, 1.15, 1.1, 1.05, 1.0, 0.75, 0.85])
_THURSDAY = 3  # the weekday of 1970-01-01
_LAG_WEIGHTS = np.exp(-2.2 * np.arange(7)) / np.exp(-2.2 * np.arange(7)).sum()
_WARM_UP_DAYS = 7


class Habits(NamedTuple):
    """How each user logs in when left alone."""

    leads: Bools
    rate: Floats
    steadiness: Floats
    """The shape of the gamma factor on each day's rate. Low means bursts."""


def draw_friendships(size: int, friends: float, rng: Generator) -> Network:
    """Mutual links with a heavy tail of friend counts. Users stand on a ring, and most friends are near."""
    appeal = np.minimum(1 + rng.pareto(_TAIL_INDEX, size), np.sqrt(size))
    wanted = np.rint(appeal * friends / appeal.mean()).astype(np.int64)
    stubs = np.repeat(np.arange(size, dtype=np.int32), wanted)
    asking = np.arange(0, len(stubs), 2)
    reach = np.where(rng.random(len(asking)) < _NEARBY_SHARE, _NEARBY_USERS * friends, len(stubs))
    asked = (asking + (reach * rng.laplace(size=len(asking))).astype(np.int64)) % len(stubs)
    ends = stubs[asking], stubs[asked]
    digests = np.arange(size, dtype=np.uint64)
    return Network.from_links(digests, np.concatenate(ends), np.concatenate(ends[::-1]))


def draw_habits(size: int, rng: Generator) -> Habits:
    """A few users lead, whatever their friend count. They log in more, and in bursts."""
    leads = rng.random(size) < _LEADER_SHARE
    rate = np.where(leads, 3.0, 1.2) * rng.lognormal(0, 0.4, size)
    return Habits(leads, rate, np.where(leads, 1.5, 6.0))


def plant_login_weights(network: Network, habits: Habits, rng: Generator) -> Floats:
    """For each link, the target's extra log-ins for one log-in of the source. Most are 0."""
    candidates = np.flatnonzero(habits.leads[network.sources])
    targets = network.targets[candidates]
    chosen = rng.random(len(candidates)) * np.bincount(targets)[targets] < _LEADERS_FOLLOWED
    links, targets = candidates[chosen], targets[chosen]
    # Leaders sway each other, so their weights must sum to under 1 or activity would explode.
    damping = np.where(habits.leads[targets], np.bincount(targets)[targets], 1)
    weights = np.zeros(len(network.sources))
    weights[links] = rng.uniform(0.45, 0.85, network.size)[targets] / damping
    return weights


def daily_logins(
    network: Network, habits: Habits, weights: Floats, days: range, rng: Generator
) -> Iterator[Longs]:
    """Every user's count on each of these days, which count from 1970-01-01."""
    links = np.flatnonzero(weights)
    sources: Ints = network.sources[links]
    targets, weights = network.targets[links], weights[links]
    recent = np.zeros((len(_LAG_WEIGHTS), len(links)))
    for day in range(days.start - _WARM_UP_DAYS, days.stop):
        site_mood = _WEEKLY_RHYTHM[(day + _THURSDAY) % 7] * rng.lognormal(0, 0.05)
        own = habits.rate * site_mood * rng.gamma(habits.steadiness) / habits.steadiness
        lagged = _LAG_WEIGHTS[(day - 1 - np.arange(len(recent))) % len(recent)] @ recent
        counts = rng.poisson(own + np.bincount(targets, weights * lagged, network.size))
        recent[day % len(recent)] = counts[sources]
        if day in days:
            yield counts
