"""What to expect of a link before its own attempts are counted.

A link's rate is gamma around exp(level + sender's effect + receiver's effect + group's effect). A user's
effects are normal around a regression on a few features. How widely each of these varies is learned too.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import msgspec
import numpy as np

from swaygraph.core.arrays import Floats, Ints, Longs
from swaygraph.core.cascades.posterior import Gammas
from swaygraph.core.cascades.traces import Traces
from swaygraph.core.network import OUTSIDER, Network

SENDER, RECEIVER, GROUP = 0, 1, 2
FAINT_BACKGROUND = 0.01
"""The adoptions that the background is granted on a site where friends could explain them all."""

_USUAL_LEVEL = np.log(0.2)
_LEVEL_PRECISION = 0.3
_FEATURE_PRECISION = 4.0
_HIGHEST_MEAN = 5.0
_RECENT_SHARE = 0.1
_VARIANCE_BOUNDS = (1e-3, 30.0)


class Spreads(msgspec.Struct, frozen=True):
    """The parts of the prior that belong to no user. Variances are relative to the squared mean."""

    level: float
    background: float
    """The mean rate of a user's background."""
    link_variance: float = 1.0
    background_variance: float = 0.5
    effect_variances: tuple[float, ...] = (0.1, 0.1, 0.3)
    """By side: sender, receiver, group."""
    level_variance: float = 1 / _LEVEL_PRECISION


class Effects(NamedTuple):
    """For each sender, receiver or group. Zeros mean that nothing is known."""

    log_factor: Floats
    certainty: Floats
    """The share of the effect's variance that its data have removed."""


class Outcomes(NamedTuple):
    """What the posterior says of some causes."""

    exposure: Floats
    rates: Gammas


class Clarity(NamedTuple):
    """The share of a known cause's information that is left when causes are uncertain."""

    of_link: float
    of_any_link: float


@dataclass(frozen=True)
class Prior:
    spreads: Spreads
    effects: tuple[Effects, ...]
    """By side."""

    @classmethod
    def flat(cls, network: Network, spreads: Spreads) -> Self:
        groups = 0 if network.groups is None else network.groups.max(initial=0) + 1
        return cls(
            spreads, tuple(Effects(*np.zeros((2, count))) for count in (network.size, network.size, groups))
        )

    def link_means(self, ends: list[Ints]) -> Floats:
        exponent = self.spreads.level + sum(
            self.effects[side].log_factor[owners] for side, owners in enumerate(ends)
        )
        means: Floats = np.minimum(np.exp(exponent), _HIGHEST_MEAN)
        return means

    def doubt(self, ends: list[Ints]) -> Floats:
        """The variance of the logarithm of each link's prior mean."""
        doubt = np.full(len(ends[SENDER]), self.spreads.level_variance)
        for side, owners in enumerate(ends):
            doubt += self.spreads.effect_variances[side] * (1 - self.effects[side].certainty[owners])
        return doubt

    def gammas(self, ends: list[Ints], targets: int) -> Gammas:
        """For these links, and then for the backgrounds of that many targets."""
        means = np.append(self.link_means(ends), np.full(targets, self.spreads.background))
        shapes = np.repeat(
            [1 / self.spreads.link_variance, 1 / self.spreads.background_variance],
            [len(ends[SENDER]), targets],
        )
        return Gammas(shapes, shapes / means)

    def improved(
        self, ends: list[Ints], links: Outcomes, users: Outcomes, features: Floats, clarity: Clarity
    ) -> Self:
        """One round of Fisher scoring on the marginal likelihood, one side after another."""
        spreads, effects, variances = self.spreads, list(self.effects), list(self.spreads.effect_variances)
        shape, level, means = 1 / spreads.link_variance, spreads.level, self.link_means(ends)
        link_variance = _rescored_variance(spreads.link_variance, means, links, clarity.of_link)
        credited = links.rates.mean * (shape / means + links.exposure)  # adoptions, the prior's included
        for side, owners in enumerate(ends):
            weight = shape / (shape + means * links.exposure)
            old = effects[side].log_factor
            step = regress(
                old,
                Scores.summed(owners, len(old), weight * credited - shape, weight * means * links.exposure),
                features=features if side != GROUP else np.empty((len(old), 0)),
                variance=variances[side],
                clarity=clarity.of_any_link if side == RECEIVER else clarity.of_link,
                level=level - _USUAL_LEVEL,
            )
            means = means * np.exp(step.shift + step.effects.log_factor - old)[owners]
            effects[side], variances[side], level = step.effects, step.variance, level + step.shift

        information = clarity.of_any_link * np.sum(weight * means * links.exposure)
        background = np.full(len(users.exposure), spreads.background)
        improved = Spreads(
            level=level,
            background=_rescored_mean(spreads.background, 1 / spreads.background_variance, users),
            link_variance=link_variance,
            background_variance=_rescored_variance(spreads.background_variance, background, users, 1.0),
            effect_variances=tuple(variances),
            level_variance=float(1 / (information + _LEVEL_PRECISION)),
        )
        return type(self)(improved, tuple(effects))


def link_ends(network: Network, links: Longs) -> list[Ints]:
    """For each side, the sender, receiver or group of each link."""
    columns = (network.sources, network.targets, network.groups)
    return [column[links] for column in columns if column is not None]


def user_features(network: Network, traces: Traces) -> Floats:
    """Standardised: audience, friends, recent adoptions, and how late in cascades the user tends to come."""
    inside = traces.by_cascade.users != OUTSIDER
    users, when, lateness = (
        traces.by_cascade.users[inside],
        traces.by_cascade.when[inside],
        np.log1p(traces.ages[inside]),
    )
    recent = (
        when > np.quantile(when, 1 - _RECENT_SHARE) if len(when) and not traces.stepwise else when < -np.inf
    )
    counts = (
        np.diff(network.out_offsets),
        np.diff(network.offsets),
        np.bincount(users[recent], minlength=network.size),
    )
    lateness -= lateness.sum() / max(len(lateness), 1)
    usual_lateness = np.bincount(users, lateness, network.size) / (1 + np.diff(traces.user_offsets))
    features = np.column_stack([*np.log1p(counts), usual_lateness])
    standardised: Floats = (features - features.mean(axis=0)) / (features.std(axis=0) + 1e-6)
    return standardised


class Scores(NamedTuple):
    """The slope and the curvature of the log-likelihood in each effect."""

    slope: Floats
    information: Floats

    @classmethod
    def summed(cls, owners: Ints, count: int, slope: Floats, information: Floats) -> Self:
        return cls(np.bincount(owners, slope, count), np.bincount(owners, information, count))


class Step(NamedTuple):
    effects: Effects
    variance: float
    shift: float
    """What to add to the level."""


def regress(
    old: Floats, scores: Scores, *, features: Floats, variance: float, clarity: float, level: float
) -> Step:
    """A Newton step for effects that are normal around a regression (Fay and Herriot's estimator)."""
    # Counts far above their expectation would make a plain Newton step overshoot.
    curvature = scores.information + np.maximum(scores.slope, 0) / 2
    working, kept = curvature * old + scores.slope, 1 / (1 + variance * curvature)
    design = np.column_stack([np.ones(len(old)), features])
    precision = np.diag([_LEVEL_PRECISION] + [_FEATURE_PRECISION] * features.shape[1])
    coefficients = np.linalg.solve(
        np.einsum("ui,uj->ij", design * (kept * curvature)[:, None], design) + precision,
        np.einsum("ui,u->i", design, kept * working) - precision[0] * level,
    )
    expected = np.einsum("ui,i->u", design, coefficients)
    own = variance * kept * (working - curvature * expected)
    certainty = 1 - 1 / (1 + variance * clarity * scores.information)
    excess = np.sum(own**2 - certainty * variance)
    shift = float(coefficients[0])
    return Step(Effects(expected - shift + own, certainty), _moved(variance, excess / 2, certainty), shift)


def _rescored_mean(mean: float, shape: float, outcomes: Outcomes) -> float:
    slope = np.sum(shape * (outcomes.rates.mean / mean - 1))
    expected = np.sum(shape / (shape + mean * outcomes.exposure) * mean * outcomes.exposure)
    return float(
        mean * np.clip((expected + slope + FAINT_BACKGROUND) / (expected + FAINT_BACKGROUND), 0.2, 5)
    )


def _rescored_variance(variance: float, means: Floats, outcomes: Outcomes, clarity: float) -> float:
    ratio = outcomes.rates.mean / means
    excess = np.sum((ratio - 1) ** 2 + ratio**2 / outcomes.rates.shape - variance)
    return _moved(variance, excess, 1 - 1 / (1 + variance * clarity * means * outcomes.exposure))


def _moved(variance: float, excess: float, certainty: Floats) -> float:
    """A bounded step toward the variance at which effects scatter as much as expected. Few data move it little."""
    step = excess / (np.sum(certainty**2) + 1e-9)
    information = np.sum(certainty)
    step = np.clip(step, -variance / 2, variance) * information / (information + 20)
    return float(np.clip(variance + step, *_VARIANCE_BOUNDS))
