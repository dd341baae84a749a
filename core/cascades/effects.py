"""Random effects on the logarithm of a rate, with a learned variance."""

from typing import NamedTuple

import numpy as np

from swaygraph.core.arrays import Floats

LEVEL_PRECISION = 0.3
"""Of the normal prior on the level that all effects share. It matters only on tiny sites."""

_FEATURE_PRECISION = 4.0
"""Of the normal prior on the coefficient of a standardised feature."""
_VARIANCE_BOUNDS = (0.005, 100.0)
_UNITS_TO_TRUST = 20
"""A variance takes half steps when this many effects are known, and hardly moves when there are few."""


class Effects(NamedTuple):
    """For each sender, receiver or group. Zeros mean that nothing is known."""

    log_factor: Floats
    certainty: Floats
    """The share of the effect's variance that its data have removed."""


class Scores(NamedTuple):
    """The slope of the log-likelihood in each effect, and its curvature if causes were known."""

    slope: Floats
    information: Floats
    clarity: float
    """The share of that curvature which is real."""


class Step(NamedTuple):
    effects: Effects
    variance: float
    shift: float
    """What to add to the level that all effects share."""


def regress(old: Floats, scores: Scores, features: Floats, variance: float, level: float) -> Step:
    """A Newton step for effects that are normal around a regression (the Fay-Herriot model).

    Each feature is a row. `level` is how far the shared level stands from where it is expected.
    """
    # Counts far above their expectation would make a plain Newton step overshoot.
    curvature = scores.information + np.maximum(scores.slope, 0) / 2
    working, kept = curvature * old + scores.slope, 1 / (1 + variance * curvature)
    design = np.vstack([np.ones(len(old)), features])
    precision = np.diag([LEVEL_PRECISION] + [_FEATURE_PRECISION] * len(features))
    coefficients = np.linalg.solve(
        np.einsum("iu,ju->ij", design * (kept * curvature), design) + precision,
        np.einsum("iu,u->i", design, kept * working) - precision[0] * level,
    )
    expected, shift = np.einsum("iu,i->u", design, coefficients), float(coefficients[0])
    own = variance * kept * (working - curvature * expected)
    certainty = 1 - 1 / (1 + variance * scores.clarity * scores.information)
    excess = np.sum(own**2 - certainty * variance) / 2  # halved, as the other side moves in the same round
    return Step(
        Effects(expected - shift + own, certainty), moved_variance(variance, excess, certainty), shift
    )


def moved_variance(variance: float, excess: float, certainty: Floats) -> float:
    """A bounded step toward the variance at which the estimates scatter no more than expected."""
    step = np.clip(excess / (np.sum(certainty**2) + 1e-9), -variance / 2, variance)
    known = np.sum(certainty)
    return float(np.clip(variance + step * known / (known + _UNITS_TO_TRUST), *_VARIANCE_BOUNDS))
