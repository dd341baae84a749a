"""Cancels sampling noise in influence degrees, with quantities whose mean is known to be zero."""

import numpy as np
from scipy import sparse

from swaygraph.core.arrays import Floats
from swaygraph.core.executors import Executor

_STEPS = 4
_REPLICATES_AT_ONCE = 4


def balanced(
    matrix: sparse.csc_array, hits: Floats, blocked: Floats, passes: float, executor: Executor
) -> Floats:
    """Each replicate's estimate of every degree, from its sums over these passes. Rows are replicates.

    A user enters a set as its root, or by a try that was not blocked. So with P the matrix of
    probabilities from source to target, in expectation

        hits = passes + P hits - blocked.

    What a replicate lacks of this balance is noise of mean zero. It is added back, and passed on to
    those upstream as far as their tries go unblocked. That share comes from the other replicates,
    which keeps the estimate unbiased.
    """
    all_offered, all_blocked = matrix @ hits.sum(axis=0), blocked.sum(axis=0)

    def corrected(start: int) -> Floats:
        rows = slice(start, start + _REPLICATES_AT_ONCE)
        own_hits, own_blocked = hits[rows].T.copy(), blocked[rows].T.copy()
        offered = matrix @ own_hits
        free = _unblocked_share(all_offered[:, None] - offered, all_blocked[:, None] - own_blocked)
        decisive = _decisive_share(free)
        correction = imbalance = decisive * (passes + offered - own_blocked - own_hits)
        passed_on = decisive * free
        for _ in range(_STEPS):
            correction = imbalance + passed_on * (matrix @ correction)
        estimates: Floats = (own_hits + correction).T / passes
        return estimates

    starts = range(0, len(hits), _REPLICATES_AT_ONCE)
    return np.vstack(list(executor.local.map(corrected, starts, task="Cancelling noise", total=len(starts))))


def _unblocked_share(offered: Floats, blocked: Floats) -> Floats:
    shares = np.divide(blocked, offered, out=np.zeros_like(blocked), where=offered > 0)
    free: Floats = 1 - shares.clip(0, 1)
    return free


def _decisive_share(free: Floats) -> Floats:
    """The share of a user's entries into a set that no later try would have made up for.

    With λ successes expected, `free` is (1 - exp(-λ)) / λ and this share is λ / (exp(λ) - 1).
    A ramp is close enough, since the choice affects the error alone.
    """
    return free * np.clip((free - 0.15) / 0.42, 0, 1)


def mean_at_zero(estimates: Floats, control: Floats) -> tuple[Floats, Floats]:
    """The mean of each column and its standard error, regressed on a control whose true mean is zero.

    >>> mean_at_zero(np.array([[4.0], [6.0], [8.0]]), np.array([-1.0, 1.0, 3.0]))
    (array([5.]), array([0.]))
    """
    count = len(control)
    mean = estimates.mean(axis=0)
    residuals = estimates - mean
    centred = control - control.mean()
    scatter, leverage = centred @ centred, 1 / count
    # A control that barely varies about a value off zero has missed rare events, and would mislead.
    if scatter > control.mean() ** 2:
        slope = np.einsum("r,ru->u", centred / scatter, residuals)
        for row, offset in zip(residuals, centred, strict=True):
            row -= offset * slope
        mean -= slope * control.mean()
        leverage += control.mean() ** 2 / scatter
    return mean, np.sqrt(np.einsum("ru,ru->u", residuals, residuals) * leverage / (count - 2))
