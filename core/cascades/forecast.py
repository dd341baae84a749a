"""Predicts who adopts with no regard to when, as influence degrees and seed sets do.

A trial is a user exposed to a cascade. It succeeds with probability 1 - exp(-sum of the parents' rates).
"""

from typing import NamedTuple, Self

import msgspec
import numpy as np
from scipy.optimize import minimize_scalar

from swaygraph.core.arrays import Floats, Ints, Longs
from swaygraph.core.cascades.prior import RECEIVER, SENDER, Scores, regress
from swaygraph.core.cascades.tries import Tries

_ROUNDS = 8
_WIDEST_FACTOR = 3.0
_SURE = 1e-6
"""No forecast is scored as nearer than this to 0 or 1."""


class HeldOut(msgspec.Struct, frozen=True):
    """Log-loss for each attempt, on the cascades that began last, of a fit to the others."""

    cascades: int
    adoptions: int
    loss: float
    uniform_loss: float


class Trials(NamedTuple):
    failures: Ints
    """For each link."""
    parents: Ints
    """The link of each parent."""
    children: Ints
    """The success of each parent, numbered from 0."""

    @classmethod
    def of(cls, tries: Tries) -> Self:
        counts = np.diff(tries.parent_offsets)
        children = np.repeat(np.arange(tries.prompted, dtype=np.int32), counts[counts > 0])
        failures = tries.attempts - np.bincount(tries.parents, minlength=len(tries.links))
        return cls(failures.astype(np.int32), tries.parents, children)

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        links = successes = 0
        shifted = []
        for part in parts:
            shifted.append((part.failures, part.parents + links, part.children + successes))
            links, successes = links + len(part.failures), successes + part.successes
        return cls._make(map(np.concatenate, zip(*shifted, strict=True)))

    @property
    def successes(self) -> int:
        return int(self.children[-1]) + 1 if len(self.children) else 0

    @property
    def attempts(self) -> Longs:
        attempts: Longs = self.failures + np.bincount(self.parents, minlength=len(self.failures))
        return attempts

    def loss(self, rates: Floats) -> float:
        pushes = np.maximum(np.bincount(self.children, rates[self.parents]), _SURE)
        return float(np.sum(self.failures * rates) - np.log(-np.expm1(-pushes)).sum())

    def uniform_rate(self) -> float:
        """The one rate that fits all links best."""
        failures, parents = self.failures.sum(), np.bincount(self.children)
        best = minimize_scalar(
            lambda log: failures * np.exp(log) - np.log(-np.expm1(-np.exp(log) * parents)).sum(),
            bounds=(np.log(_SURE), np.log(-np.log(_SURE))),
        )
        return float(np.exp(best.x))


def score_held_out(training: Trials, testing: Trials, probabilities: Floats, cascades: int) -> HeldOut | None:
    """`probabilities` are those of the links of `testing`."""
    if not training.successes or not testing.successes:
        return None
    attempts = int(testing.attempts.sum())
    loss = testing.loss(-np.log1p(-np.minimum(probabilities, 1 - _SURE)))
    uniform_loss = testing.loss(np.full(len(probabilities), training.uniform_rate()))
    return HeldOut(cascades, testing.successes, loss / attempts, uniform_loss / attempts)


class Tilt(NamedTuple):
    """Logarithms of factors that move influence between users and leave its total alone."""

    senders: Floats
    receivers: Floats
    level: float

    def factors(self, ends: list[Ints]) -> Floats:
        factors: Floats = np.exp(self.level + self.senders[ends[SENDER]] + self.receivers[ends[RECEIVER]])
        return np.clip(factors, 1 / _WIDEST_FACTOR, _WIDEST_FACTOR)


def learn_tilt(trials: Trials, rates: Floats, ends: list[Ints], size: int) -> Tilt:
    """Tune the rates of the timed model so that they forecast well without a clock.

    On real sites a link also matters less when its source tends to come late, after the willing have
    gone. Where the timed model is the whole truth, the variances shrink and the tilt fades.
    """
    tilt, variances = Tilt(np.zeros(size), np.zeros(size), 0.0), [0.1, 0.1]
    attempts = trials.attempts
    total = np.sum(attempts * rates)
    for _ in range(_ROUNDS if trials.successes else 0):
        for side, effects in ((SENDER, tilt.senders), (RECEIVER, tilt.receivers)):
            tilted = rates * tilt.factors(ends)
            tilt = tilt._replace(level=tilt.level + float(np.log(total / np.sum(attempts * tilted))))
            pushes = np.bincount(trials.children, tilted[trials.parents])[trials.children]
            shares = tilted[trials.parents] / pushes
            credited = np.bincount(trials.parents, shares, len(rates))
            expected = tilted * (attempts - credited / 2)
            expected *= trials.successes / expected.sum()
            step = regress(
                effects,
                Scores.summed(ends[side], size, credited - expected, expected),
                features=np.empty((size, 0)),
                variance=variances[side],
                clarity=np.sum(shares**2) / trials.successes if side == SENDER else 1.0,
                level=0.0,
            )
            effects[:], variances[side] = step.effects.log_factor, step.variance
    return tilt
