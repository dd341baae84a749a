"""Turns daily counts into what the sampler reads, leaving out what cannot be evidence."""

from typing import NamedTuple

import numpy as np

from swaygraph.core.arrays import Bools, Floats, Floats32
from swaygraph.core.logins.activity import LAG_DAYS, recorded_days
from swaygraph.core.logins.lanes import LANES, aligned_zeros, padded
from swaygraph.core.logins.priors import Transform

FEWEST_DAYS = 14
"""An ego needs this many observed days, after the lag days."""
FEWEST_ACTIVE_DAYS = 4
"""In the robust model, both ends of a link need log-ins on this many days."""

_ABSENCE_DAYS = 7
_ABSENCE_CHANCE = 1e-3
_SPIKE_RATIO = 2.5
_FAULT_RATIO = 10


def _active_enough(counts: Floats32, published: bool) -> Bools:
    enough: Bools = np.count_nonzero(counts, axis=1) >= (1 if published else FEWEST_ACTIVE_DAYS)
    return enough


def can_influence(counts: Floats32, published: bool) -> Bools:
    """Whether each user's counts, the last day aside, vary enough to be told from an intercept."""
    causes = counts[:, :-1]
    usable: Bools = _active_enough(causes, published) & (causes != causes[:, :1]).any(axis=1)
    return usable


def observed_days(counts: Floats32, totals: Floats, published: bool) -> Bools:
    """For each ego, the days after the lag days that are evidence. None are, if there are too few."""
    recorded = recorded_days(totals)
    observed = np.tile(recorded, (len(counts), 1))
    if not published:
        observed[:, recorded] = ~_absent(counts[:, recorded] > 0)
    observed = observed[:, LAG_DAYS:]
    enough = _active_enough(counts[:, LAG_DAYS:] * observed, published) & (
        observed.sum(axis=1) >= FEWEST_DAYS
    )
    observed[~enough] = False
    return observed


def _absent(active: Bools) -> Bools:
    """Silences too long for the user's habits: before joining, after leaving, or on leave.

    Any two users who were away at the same time would otherwise seem to move each other.
    """
    days = np.arange(active.shape[1], dtype=np.int16)
    before = np.maximum.accumulate(np.where(active, days, -1), axis=1)
    after = np.minimum.accumulate(np.where(active, days, len(days))[:, ::-1], axis=1)[:, ::-1]
    silence = after - before - 1
    habit = active.sum(axis=1) / (len(days) - silence.max(axis=1, initial=0) + 1)
    with np.errstate(divide="ignore"):
        too_long = np.maximum(np.log(_ABSENCE_CHANCE) / np.log1p(-habit), _ABSENCE_DAYS)
    absent: Bools = silence >= too_long[:, None]
    return absent


def without_spikes(counts: Floats32) -> Floats32:
    """Cap each user's days near their third busiest, so that one or two coincidences cannot make an edge.

    A day far beyond that is taken for a fault, and counts as the third busiest.

    >>> without_spikes(np.float32([[2, 1, 9, 0, 10_000]]))
    array([[2., 1., 5., 0., 2.]], dtype=float32)
    """
    third = np.partition(counts, -3, axis=1)[:, -3, None]
    faulty = counts > _FAULT_RATIO * (third + 2)
    capped: Floats32 = np.where(faulty, third, np.minimum(counts, np.ceil(_SPIKE_RATIO * third)))
    return capped


def filled(counts: Floats32, totals: Floats) -> Floats32:
    """Give the days that the site lost each user's mean, so that they do not look like a shared lull."""
    recorded = recorded_days(totals)
    if recorded.all():
        return counts
    return np.where(recorded, counts, counts[:, recorded].mean(axis=1, keepdims=True))


class Series(NamedTuple):
    values: Floats32
    """Padded so that the sampler can read whole vectors at every lag."""
    slopes: Floats32
    """How much each series rises with one more log-in on an average day."""


def friend_series(counts: Floats32, totals: Floats, transform: Transform | None) -> Series:
    """What each user's counts contribute to the egos who see them."""
    series = aligned_zeros(len(counts), padded(len(totals) - LAG_DAYS) + LANES)
    if transform is None:
        series[:, : len(totals)] = filled(counts, totals)
        return Series(series, np.ones(len(counts), np.float32))
    counts = filled(without_spikes(counts), totals)
    means = counts.mean(axis=1, keepdims=True)
    knees = transform.knee * (np.maximum(means, 1e-6) if transform.relative else 1)
    scale = transform.knee / transform.unit
    values = scale * np.log1p(counts / knees)
    series[:, : len(totals)] = values - values.mean(axis=1, keepdims=True)
    return Series(series, (scale / (knees + means)).ravel())
