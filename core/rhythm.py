"""How lately and how often users are active: what the queries on rising and lapsing users read."""

import numpy as np

from swaygraph.core.arrays import Floats, Ints, Longs
from swaygraph.core.logins.activity import Activity

DAY_SECONDS = 86_400
_RECENT_SHARE = 0.25
_STEADYING_EVENTS = 2.0  # so that one event makes no trend


def login_rhythm(activity: Activity, users: Ints | slice = slice(None)) -> dict[str, Floats]:
    counts, days = activity.counts[users], len(activity.totals)
    recent_days = max(1, round(days * _RECENT_SHARE))
    total = counts.sum(axis=1, dtype=np.float64)
    recent = counts[:, -recent_days:].sum(axis=1, dtype=np.float64)
    quiet_days = np.argmax(counts[:, ::-1] > 0, axis=1)
    site_share = activity.totals[-recent_days:].sum() / activity.totals.sum()
    return {"dailyLogins": np.where(total > 0, total / days, np.nan)} | _rhythm(
        total, recent, site_share, quiet_days
    )


def adoption_rhythm(size: int, users: Ints, seconds: Floats, clock: float) -> dict[str, Floats]:
    age = np.maximum(clock - seconds, 0)
    is_recent = age <= _RECENT_SHARE * age.max(initial=0)
    youngest = np.full(size, np.inf)
    np.minimum.at(youngest, users, age)
    total, recent = np.bincount(users, minlength=size), np.bincount(users, is_recent, minlength=size)
    site_share = is_recent.sum() / max(len(users), 1)
    return _rhythm(total, recent, site_share, np.floor(youngest / DAY_SECONDS))


def _rhythm(
    total: Floats | Longs, recent: Floats | Longs, site_share: float, quiet_days: Floats | Longs
) -> dict[str, Floats]:
    trend = (recent + _STEADYING_EVENTS) / (total * site_share + _STEADYING_EVENTS)
    return {
        "quietDays": np.where(total > 0, quiet_days, np.nan),
        "activityTrend": np.where(total > 0, trend, np.nan),
    }
