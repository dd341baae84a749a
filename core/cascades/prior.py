"""What to expect of a link before its own attempts are counted.

A link's rate is gamma around exp(level + sender's effect + receiver's effect + group's effect). A user's
effects are normal around a regression on a few features. How widely each of these varies is learned too.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, Self

import msgspec
import numpy as np

from swaygraph.core.arrays import Floats, Ints, Longs
from swaygraph.core.cascades.effects import LEVEL_PRECISION, Effects, Scores, moved_variance, regress
from swaygraph.core.cascades.posterior import BACKGROUNDS, Evidence, Gammas, Posterior
from swaygraph.core.cascades.traces import Adoptions, Traces, stacked
from swaygraph.core.kernels import bare_kernel
from swaygraph.core.network import Network

SENDER, RECEIVER = 0, 1
Ends = list[Ints]
"""By side, the sender, receiver and (if links have groups) group of each of some links."""

FAINT_BACKGROUND = 0.01
"""The adoptions that a background is granted on a site where friends could explain them all."""

_USUAL_LEVEL = float(np.log(0.2))
_HIGHEST_MEAN = 5.0
_RECENT_SHARE = 0.1
_MISFIT = 0.25
"""Real rates are not gamma. With this much more variance, intervals hold for flat and skewed ones alike."""


class Spreads(msgspec.Struct, frozen=True):
    """The parts of the prior that belong to no user. Variances are relative to the squared mean."""

    level: float
    background_means: tuple[float, ...]
    background_variances: tuple[float, ...] = (0.5, 0.5)
    link_variance: float = 1.0
    effect_variances: tuple[float, ...] = (0.1, 0.1, 0.3)
    """By side: sender, receiver, group."""
    level_variance: float = 1 / LEVEL_PRECISION


class SharedPrior(msgspec.Struct, frozen=True):
    spreads: Spreads
    group_effects: list[list[float]]


class Outcomes(NamedTuple):
    """What the posterior says of the rates of some causes."""

    exposure: Floats
    mean: Floats
    shape: Floats


class Credit(NamedTuple):
    """Sums over adoptions of the shares that links have in them."""

    total: float
    squares: float
    joint_squares: float
    """Of the share of all an adoption's parents together."""

    def clarity(self, side: int) -> float:
        """How much of the information in known causes is left. A receiver's links can err only together."""
        return (self.joint_squares if side == RECEIVER else self.squares) / max(self.total, 1e-9)


class Findings(NamedTuple):
    links: Outcomes
    backgrounds: Outcomes
    """[targets, backgrounds]"""
    credit: Credit

    @classmethod
    def of(cls, evidence: Evidence, posterior: Posterior) -> Self:
        columns = map(evidence.by_cause, (evidence.exposure, posterior.rates.mean, posterior.rates.shape))
        links, backgrounds = map(Outcomes._make, zip(*columns, strict=True))
        shares, background_shares = evidence.by_candidate(posterior.shares)
        joint = 1 - background_shares[np.diff(evidence.candidate_offsets) > BACKGROUNDS].sum(axis=1)
        return cls(links, backgrounds, Credit(shares.sum(), np.sum(shares**2), np.sum(joint**2)))

    @classmethod
    def joined(cls, parts: Iterable[Self]) -> Self:
        links, backgrounds, credits = zip(*parts, strict=True)
        return cls(stacked(links), stacked(backgrounds), Credit._make(np.sum(credits, axis=0)))


@dataclass(frozen=True)
class Prior:
    spreads: Spreads
    effects: tuple[Effects, ...]
    """By side."""

    @classmethod
    def flat(cls, network: Network, spreads: Spreads) -> Self:
        counts = (network.size, network.size, group_count(network))
        return cls(spreads, tuple(Effects(*np.zeros((2, count))) for count in counts))

    @classmethod
    def restored(cls, shared: SharedPrior, user_terms: Floats, network: Network) -> Self:
        """Groups that are new since the prior was learned are unknown."""
        new_groups = max(group_count(network) - len(shared.group_effects[0]), 0)
        groups = np.pad(shared.group_effects, ((0, 0), (0, new_groups)))
        return cls(shared.spreads, tuple(map(Effects._make, (*np.split(user_terms.T, 2), groups))))

    def stored(self) -> tuple[SharedPrior, Floats]:
        """What belongs to the site, and a row for each user."""
        senders, receivers, groups = self.effects
        return SharedPrior(self.spreads, np.array(groups).tolist()), np.column_stack([*senders, *receivers])

    def link_means(self, ends: Ends) -> Floats:
        effects = sum(self.effects[side].log_factor[owners] for side, owners in enumerate(ends))
        means: Floats = np.minimum(np.exp(self.spreads.level + effects), _HIGHEST_MEAN)
        return means

    def doubt(self, ends: Ends) -> Floats:
        """For each link, the relative variance that comes of the prior being an estimate."""
        doubt = np.full(len(ends[SENDER]), self.spreads.level_variance + _MISFIT * self.spreads.link_variance)
        for side, owners in enumerate(ends):
            doubt += self.spreads.effect_variances[side] * (1 - self.effects[side].certainty[owners])
        return doubt

    def gammas(self, ends: Ends, targets: int) -> Gammas:
        """For these links, and then for the backgrounds of that many targets."""
        spreads, link_means = self.spreads, self.link_means(ends)
        means = np.append(link_means, np.tile(spreads.background_means, targets))
        link_variances = np.full(len(link_means), spreads.link_variance)
        shapes = 1 / np.append(link_variances, np.tile(spreads.background_variances, targets))
        return Gammas(shapes, shapes / means)

    def improved(self, ends: Ends, findings: Findings, features: list[Floats]) -> Self:
        """One round of Fisher scoring on the marginal likelihood, one side after another."""
        spreads, (links, backgrounds, credit) = self.spreads, findings
        effects, variances = list(self.effects), list(spreads.effect_variances)
        shape, level, means = 1 / spreads.link_variance, spreads.level, self.link_means(ends)
        link_variance = _rescored_variance(spreads.link_variance, means, links, credit.clarity(SENDER))
        counts = links.mean * (shape / means + links.exposure)  # adoptions, with the prior's imagined ones
        for side, owners in enumerate(ends):
            old = effects[side].log_factor
            scores = Scores(np.zeros(len(old)), np.zeros(len(old)), float(credit.clarity(side)))
            _add_scores(owners, means, links.exposure, counts, shape, scores)
            step = regress(old, scores, features[side], variances[side], level - _USUAL_LEVEL)
            means *= np.exp(step.shift + step.effects.log_factor - old)[owners]
            effects[side], variances[side], level = step.effects, step.variance, level + step.shift

        kinds = [Outcomes._make(column[:, kind] for column in backgrounds) for kind in range(BACKGROUNDS)]
        rescored = map(_rescored_background, spreads.background_means, spreads.background_variances, kinds)
        background_means, background_variances = zip(*rescored, strict=True)
        level_variance = float(1 / (credit.clarity(RECEIVER) * scores.information.sum() + LEVEL_PRECISION))
        spreads = Spreads(
            level, background_means, background_variances, link_variance, tuple(variances), level_variance
        )
        return type(self)(spreads, tuple(effects))


@bare_kernel
def _add_scores(
    owners: Ints, means: Floats, exposure: Floats, counts: Floats, shape: float, scores: Scores
) -> None:
    for link, owner in enumerate(owners):
        expected = means[link] * exposure[link]
        weight = shape / (shape + expected)
        scores.slope[owner] += weight * counts[link] - shape
        scores.information[owner] += weight * expected


def group_count(network: Network) -> int:
    return 0 if network.groups is None else int(network.groups.max(initial=0)) + 1


def link_ends(network: Network, links: Longs) -> Ends:
    columns = (network.sources, network.targets, network.groups)
    return [column[links] for column in columns if column is not None]


def features_by_side(network: Network, traces: Traces, unprompted: Longs) -> list[Floats]:
    """A receiver is described by these rows of `by_user` alone, as the others are what is being predicted."""
    senders = _user_features(network, traces.by_user, traces.stepwise)
    receivers = _user_features(network, traces.by_user.take(unprompted), traces.stepwise)
    return [senders, receivers, np.empty((0, group_count(network)))]


def _user_features(network: Network, events: Adoptions, stepwise: bool) -> Floats:
    """Standardised logarithms of the audience, the friends, and the user's share of the latest events."""
    recent = events.users[:0]
    if len(events.when) and not stepwise:
        recent = events.users[events.when > np.quantile(events.when, 1 - _RECENT_SHARE)]
    counts = np.diff(network.out_offsets), np.diff(network.offsets), np.bincount(recent, None, network.size)
    features = np.log1p(np.vstack(counts))
    standardised: Floats = (features - features.mean(axis=1, keepdims=True)) / (
        features.std(axis=1, keepdims=True) + 1e-6
    )
    return standardised


def _rescored_background(mean: float, variance: float, outcomes: Outcomes) -> tuple[float, float]:
    """A background forfeits one adoption, so that links win on a tiny site where either would do."""
    expected = np.sum(mean * outcomes.exposure / (1 + variance * mean * outcomes.exposure))
    credited = expected + np.sum(outcomes.mean / mean - 1) / variance
    growth = np.clip(max(credited - 1, FAINT_BACKGROUND) / max(expected, FAINT_BACKGROUND), 0.2, 5)
    return float(mean * growth), _rescored_variance(variance, mean, outcomes, 1.0)


def _rescored_variance(variance: float, means: Floats | float, outcomes: Outcomes, clarity: float) -> float:
    ratio = outcomes.mean / means
    excess = np.sum((ratio - 1) ** 2 + ratio**2 / outcomes.shape - variance)
    return moved_variance(variance, excess, 1 - 1 / (1 + variance * clarity * means * outcomes.exposure))
