"""What is assumed about an ego before their own days are seen."""

import math
from typing import NamedTuple

PUBLISHED_SPREAD = 10.0
"""The published priors of α and β are normal with this standard deviation."""
PUBLISHED_DECAYS = (0.01, 5.0)

_SPREAD_OF_CLASSES = 0.7
"""The prior of β is learned with one class of influence. Several need room to differ."""


class LogNormal(NamedTuple):
    """The mean and standard deviation of a quantity's logarithm."""

    mean: float
    spread: float


class Priors(NamedTuple):
    published: bool
    """Take the paper's model. Its chains merely start at the medians of the log-normals."""
    influential: float
    ignored: float
    """The share of an ego's friends that are influential is Beta(influential, ignored)."""
    effect: LogNormal
    """β, the change in the ego's log rate for one unit of an influential friend's series."""
    decay: LogNormal
    """ρ, the smoothing parameter: each day multiplies the effect of a log-in by exp(-ρ)."""
    dispersion: LogNormal
    """κ, by which counts of mean μ have the variance μ + κμ²."""

    @property
    def share(self) -> float:
        return self.influential / (self.influential + self.ignored)


class Transform(NamedTuple):
    """A friend's count y enters the robust model as knee · log1p(y / knee) / unit."""

    knee: float
    relative: bool
    """Whether y is first divided by the friend's own mean."""
    additive: bool = False
    """Whether friends add as many log-ins on an ego's quiet weekdays as on busy ones."""
    unit: float = 1.0
    """The spread of a typical friend's series, which puts β on one scale for all transforms and sites."""


class Model(NamedTuple):
    priors: Priors
    transform: Transform | None
    """None leaves the counts as they are."""
    classes: int

    def with_classes(self, classes: int) -> "Model":
        priors = self.priors
        if priors.published:  # class shares are Dirichlet(1, ..., 1)
            priors = priors._replace(influential=classes - 1.0)
        elif classes > 2:
            spread = max(priors.effect.spread, _SPREAD_OF_CLASSES)
            priors = priors._replace(effect=priors.effect._replace(spread=spread))
        return Model(priors, self.transform, classes)


STARTING_PRIORS = Priors(
    published=False,
    influential=1.0,
    ignored=12.0,
    effect=LogNormal(math.log(0.25), 0.5),
    decay=LogNormal(math.log(1.2), 1.0),
    dispersion=LogNormal(math.log(0.1), 2.0),
)
"""Where learning starts, and what a site with few users stays close to."""

STARTING_TRANSFORM = Transform(knee=4.0, relative=False)


def published_model(classes: int) -> Model:
    effect = LogNormal(math.log(0.1), 1.0)
    priors = STARTING_PRIORS._replace(published=True, ignored=1.0, effect=effect)
    return Model(priors, None, classes).with_classes(classes)
