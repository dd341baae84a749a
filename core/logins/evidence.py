"""Turns daily counts into what the sampler reads, leaving out what cannot be evidence."""

from typing import NamedTuple

import numpy as np

from swaygraph.core.arrays import Bools, Floats, Floats32
from swaygraph.core.logins.activity import LAG_DAYS, Activity, recorded_days
from swaygraph.core.logins.chain import MOST_DAILY_LOGINS
from swaygraph.core.logins.lanes import LANES, aligned_zeros, padded
from swaygraph.core.logins.priors import PUBLISHED_SPREAD, Transform

FEWEST_DAYS = 14
"""An ego needs this many observed days, after the lag days."""
FEWEST_ACTIVE_DAYS = 4
"""In the robust model both ends of a link need log-ins on this many days: no edge rests on one coincidence."""

_ABSENCE_DAYS = 7
_ABSENCE_CHANCE = 1e-3
_SPIKE_RATIO = 3
_TREND_TERMS = 3


def active_enough(counts: Floats32, published: bool) -> Bools:
    enough: Bools = np.count_nonzero(counts, axis=1) >= (1 if published else FEWEST_ACTIVE_DAYS)
    return enough


def observed_days(counts: Floats32, totals: Floats, published: bool) -> Bools:
    """For each ego, the days after the lag days that are evidence. None are, if there are too few."""
    recorded = recorded_days(totals)
    observed = np.tile(recorded, (len(counts), 1))
    if not published:
        observed[:, recorded] = ~_absent(counts[:, recorded] > 0)
    observed = observed[:, LAG_DAYS:]
    enough = active_enough(counts[:, LAG_DAYS:] * observed, published) & (observed.sum(axis=1) >= FEWEST_DAYS)
    return observed & enough[:, None]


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
    """Cap each user's busiest day at a few times their second busiest, so that no one day decides."""
    users, busiest = np.arange(len(counts)), counts.argmax(axis=1)
    capped = counts.copy()
    capped[users, busiest] = 0
    capped[users, busiest] = np.minimum(counts[users, busiest], _SPIKE_RATIO * capped.max(axis=1))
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
    """How much each series rises with one more log-in: its regression on the user's counts."""
    spreads: Floats32


def friend_series(counts: Floats32, totals: Floats, transform: Transform | None) -> Series:
    """What each user's counts contribute to the egos who see them."""
    days = len(totals)
    padded_values = aligned_zeros(len(counts), padded(days - LAG_DAYS) + LANES)
    counts = filled(counts if transform is None else without_spikes(counts), totals)
    means = counts.mean(axis=1, keepdims=True)
    values = counts
    if transform is not None:
        knees = transform.knee * (np.maximum(means, 1e-6) if transform.relative else 1)
        values = np.log1p(counts / knees) * (transform.knee / transform.unit)
        values -= values.mean(axis=1, keepdims=True)
    padded_values[:, :days] = values
    deviations = counts - means
    slopes = np.vecdot(deviations, values) / np.maximum(np.vecdot(deviations, deviations), 1e-9)
    return Series(padded_values, np.maximum(slopes, 0), np.sqrt(np.vecdot(values, values) / days))


def ego_rows(counts: Floats32, observed: Bools, site: Activity, published: bool) -> tuple[Floats32, ...]:
    """The counts, observed days and design of each ego, laid out as `chain.Ego` has them."""
    terms = _published_terms(counts, site) if published else _robust_terms(counts, observed, site)
    days = observed.shape[1]
    width = padded(days)
    design = aligned_zeros(len(counts), len(terms), width + padded(len(terms)))
    for index, (values, spread) in enumerate(terms):
        design[:, index, :days] = values * observed
        design[:, index, width + index] = 1 / spread
    outcome, mask = aligned_zeros(2, len(counts), width)
    mask[:, :days] = observed
    outcome[:, :days] = counts[:, LAG_DAYS:] * observed
    if not published:
        outcome = without_spikes(outcome)
        outcome = np.rint(outcome / np.maximum(outcome.max(axis=1, keepdims=True) / MOST_DAILY_LOGINS, 1))
    return outcome, mask, design


_Term = tuple[Floats | Floats32 | Bools, float]
"""A self effect's values on the days after the lag days, and the spread of its coefficient's prior."""


def _published_terms(counts: Floats32, site: Activity) -> list[_Term]:
    weekdays = _weekdays(site)
    yesterday = filled(counts, site.totals)[:, LAG_DAYS - 1 : -1]
    terms = [np.ones(weekdays.shape[1]), *weekdays[1:], yesterday, *_standard_covariates(site)]
    return [(values, PUBLISHED_SPREAD) for values in terms]


def _robust_terms(counts: Floats32, observed: Bools, site: Activity) -> list[_Term]:
    def centred(values: Floats32) -> Floats32:
        means: Floats32 = np.mean(values, axis=1, where=observed, keepdims=True)
        return values - means

    days = observed.shape[1]
    own = filled(without_spikes(counts), site.totals)
    past_week = sum((own[:, lag : lag + days] for lag in range(1, LAG_DAYS)), own[:, :days])
    others = np.maximum(site.totals - counts, 0)[:, LAG_DAYS:].astype(np.float32)
    phase = np.pi * (np.arange(days) + 0.5) / days
    return [
        (np.ones(days), 100.0),
        *((weekday, 0.7) for weekday in _weekdays(site)),
        (centred(np.log1p(own[:, LAG_DAYS - 1 : -1])), 0.5),
        (centred(np.log1p(past_week)), 0.5),
        (centred(np.log1p(others)), 1.0),
        *((np.cos(order * phase), 0.5 / order) for order in range(1, _TREND_TERMS + 1)),
        *((covariate, 1.0) for covariate in _standard_covariates(site)),
    ]


def _weekdays(site: Activity) -> Bools:
    """An indicator for each weekday, from Monday."""
    epoch_weekday = 3
    days = site.first_day + epoch_weekday + np.arange(LAG_DAYS, len(site.totals))
    indicators: Bools = days % 7 == np.arange(7)[:, None]
    return indicators


def _standard_covariates(site: Activity) -> Floats:
    values = site.covariates[:, LAG_DAYS:]
    values = values[np.ptp(values, axis=1) > 0]
    standard: Floats = (values - values.mean(axis=1, keepdims=True)) / values.std(axis=1, keepdims=True)
    return standard
