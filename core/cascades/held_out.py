"""Scores probabilities on cascades that they were not learned from.

A trial is a user exposed to a cascade. It succeeds with probability 1 - prod(1 - p) over the user's parents.
"""

import msgspec
import numpy as np

from swaygraph.core.arrays import Floats
from swaygraph.core.cascades.tries import Tries

_SURE = 1e-6
"""No forecast is scored as nearer than this to 0 or 1."""


class HeldOut(msgspec.Struct, frozen=True):
    """Log-loss for each attempt, on the cascades that began last, of a fit to the others."""

    cascades: int
    adoptions: int
    loss: float
    uniform_loss: float

    @property
    def gain(self) -> float:
        return 1 - self.loss / self.uniform_loss


def score(training: Tries, testing: Tries, probabilities: Floats, cascades: int) -> HeldOut | None:
    """`probabilities` are those of the links of `testing`."""
    if not len(training.parents) or not len(testing.parents):
        return None
    attempts = int(testing.attempts.sum())
    loss = _loss(testing, -np.log1p(-np.minimum(probabilities, 1 - _SURE)))
    uniform_loss = _loss(testing, np.full(len(probabilities), _uniform_rate(training)))
    return HeldOut(cascades, int(testing.prompted.sum()), loss / attempts, uniform_loss / attempts)


def _loss(tries: Tries, rates: Floats) -> float:
    """Rates are -log(1 - p), so that they add up."""
    of_parents = rates[tries.parents]
    pushes = np.bincount(tries.children, of_parents, len(tries.prompted))[tries.prompted]
    failing = np.sum(tries.attempts * rates) - of_parents.sum()
    return float(failing - np.log(-np.expm1(-np.maximum(pushes, _SURE))).sum())


def _uniform_rate(tries: Tries) -> float:
    from scipy.optimize import minimize_scalar  # slow to import, and only a full pass needs it

    failures, parents = (
        tries.attempts.sum() - len(tries.parents),
        np.diff(tries.parent_offsets)[tries.prompted],
    )
    best = minimize_scalar(
        lambda log: failures * np.exp(log) - np.log(-np.expm1(-np.exp(log) * parents)).sum(),
        bounds=(np.log(_SURE), np.log(-np.log(_SURE))),
    )
    return float(np.exp(best.x))
