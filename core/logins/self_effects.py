"""What explains an ego's log-ins before any friend does."""

from typing import NamedTuple

import numpy as np

from swaygraph.core.arrays import Bools, Floats, Floats32
from swaygraph.core.logins.activity import LAG_DAYS, Activity
from swaygraph.core.logins.evidence import filled, without_spikes
from swaygraph.core.logins.priors import PUBLISHED_SPREAD

_TREND_TERMS = 3
_NARROW_SPREAD = 0.1
_WIDE_SPREAD = 1.0
_FLAT_SPREAD = 100.0
_EPOCH_WEEKDAY = 3
_BORROWED_DAYS = 2
_NOISE_VARIANCES = 3


class Term(NamedTuple):
    values: Floats | Floats32 | Bools
    """On the days after the lag days: one row for all egos, or one for each."""
    spread: Floats32 | float
    """The standard deviation of its coefficient's prior."""


class Week(NamedTuple):
    """The weekday of each day after the lag days, and which of those days each ego was observed on."""

    indicators: Floats32
    observed: Floats32

    @classmethod
    def of(cls, site: Activity, observed: Bools) -> "Week":
        weekdays = (site.first_day + _EPOCH_WEEKDAY + np.arange(LAG_DAYS, len(site.totals))) % 7
        return cls((weekdays == np.arange(7)[:, None]).astype(np.float32), observed.astype(np.float32))

    def means(self, values: Floats32) -> Floats32:
        """For each ego and day, the mean on that weekday, drawn a little toward the mean of all days."""
        sums, days = (
            np.vecdot(rows[:, None], self.indicators) for rows in (values * self.observed, self.observed)
        )
        overall = sums.sum(axis=1, keepdims=True) / days.sum(axis=1, keepdims=True)
        means = (sums + _BORROWED_DAYS * overall) / (days + _BORROWED_DAYS)
        by_day: Floats32 = means.take(self.indicators.argmax(axis=0), axis=1)
        return by_day

    def centred(self, values: Floats32) -> Floats32:
        means = np.vecdot(values, self.observed) / self.observed.sum(axis=1)
        centred: Floats32 = (values - means[:, None]) * self.observed
        return centred


def published_terms(counts: Floats32, week: Week, site: Activity) -> list[Term]:
    """The intercept, six weekdays, yesterday's log-ins and the owner's covariates."""
    yesterday = filled(counts, site.totals)[:, LAG_DAYS - 1 : -1]
    terms = [week.observed, *week.indicators[1:], yesterday, *_standard_covariates(site)]
    return [Term(values, PUBLISHED_SPREAD) for values in terms]


def robust_terms(counts: Floats32, week: Week, site: Activity) -> list[Term]:
    """Those, with the past week, everybody else's total that day, and slow trends."""
    days = week.observed.shape[1]
    own = filled(without_spikes(counts), site.totals)
    running = np.cumsum(own, axis=1, dtype=np.float64)
    past_week = np.float32(running[:, LAG_DAYS - 1 : -1] - running[:, :days] + own[:, :days])
    others = np.maximum(np.float32(site.totals) - counts, 0)[:, LAG_DAYS:]
    trends = np.cos(np.pi / days * np.outer(np.arange(1, _TREND_TERMS + 1), np.arange(days) + 0.5))
    usual = week.means(own[:, LAG_DAYS:])
    surprises = (own[:, LAG_DAYS:] - usual) * week.observed
    rhythm = week.centred(np.log(usual + 1e-6))
    rhythm_spread = np.sqrt(np.vecdot(rhythm, rhythm) / week.observed.sum(axis=1))
    memories = np.log1p(own[:, LAG_DAYS - 1 : -1]), np.log1p(np.maximum(past_week, 0))
    drifts = (week.centred(values) for values in (*memories, *trends.astype(np.float32)))
    return [
        Term(week.observed, _FLAT_SPREAD),
        *(Term(weekday, np.hypot(_NARROW_SPREAD, rhythm_spread)) for weekday in week.indicators),
        Term(week.centred(np.log1p(others)), _WIDE_SPREAD),
        *(Term(values, _suited_spread(values, usual, surprises)) for values in drifts),
        *(Term(covariate, _WIDE_SPREAD) for covariate in _standard_covariates(site)),
    ]


def _suited_spread(values: Floats32, usual: Floats32, surprises: Floats32) -> Floats32:
    """A narrow prior, widened for each ego as far as a rough estimate of the coefficient exceeds its noise.

    A wide one for all would absorb real influence, and a narrow one would leave an ego's drift to friends.
    """
    scores = values * surprises
    excess = np.maximum(scores.sum(axis=1) ** 2 - _NOISE_VARIANCES * np.vecdot(scores, scores), 0)
    information = np.vecdot(values * usual, values) + 1
    spread: Floats32 = np.hypot(_NARROW_SPREAD, np.sqrt(excess) / information)
    return spread


def additive_openness(counts: Floats32, week: Week) -> Floats32:
    """If friends add log-ins instead of multiplying them, they move the log rate most on quiet weekdays."""
    openness = 1 / week.means(counts)
    scale = np.sqrt(np.vecdot(openness * counts, openness) / counts.sum(axis=1))
    scaled: Floats32 = openness / scale[:, None]
    return scaled


def _standard_covariates(site: Activity) -> Floats:
    values = site.covariates[:, LAG_DAYS:]
    values = values[np.ptp(values, axis=1) > 0]
    standard: Floats = (values - values.mean(axis=1, keepdims=True)) / values.std(axis=1, keepdims=True)
    return standard
