"""Daily log-in counts, and which of the days can be trusted."""

from typing import Any, NamedTuple

import numpy as np

from swaygraph.core.arrays import Bools, Floats, Floats32

LAG_DAYS = 7
"""A log-in can move a friend for this many days. The window's first days serve only as such causes."""

_BUSY_DAY = 20
_OUTAGE_SHARE = 0.02


class Activity(NamedTuple):
    """Closed days only, the lag days included."""

    counts: Floats32
    """Log-ins by user and day."""
    totals: Floats
    """Log-ins of the whole site by day, outsiders included."""
    first_day: int
    """Days since 1970-01-01."""
    covariates: Floats
    """The owner's own series, such as holidays, by covariate and day."""

    def between(self, start: int, end: int) -> "Activity":
        days = slice(start, end)
        return Activity(
            self.counts[:, days], self.totals[days], self.first_day + start, self.covariates[:, days]
        )

    def __reduce__(self) -> tuple[Any, ...]:
        """Counts travel to a cluster in their narrowest type, which is usually a quarter of the size."""
        narrow = self.counts.astype(np.min_scalar_type(int(self.counts.max(initial=0))))
        return _widened, (self._replace(counts=narrow)._asdict(),)


def _widened(fields: dict[str, Any]) -> Activity:
    return Activity(**fields | {"counts": fields["counts"].astype(np.float32)})


def recorded_days(totals: Floats) -> Bools:
    """False where a site that is busy on that weekday has next to nothing, so that its data must be lost.

    >>> np.flatnonzero(~recorded_days(np.array([90, 80, 85, 0, 95, 3, 0] + [90, 80, 85, 70, 95, 0, 2])))
    array([3])
    """
    recorded = np.ones(len(totals), np.bool_)
    if (totals > _OUTAGE_SHARE * totals.max(initial=0)).all():  # the usual case, and medians are slow
        return recorded
    for weekday in range(7):
        alike = totals[weekday::7]
        if alike.any() and (usual := np.median(alike[alike > 0])) >= _BUSY_DAY:
            recorded[weekday::7] = alike > _OUTAGE_SHARE * usual
    return recorded
