"""The default model: delays, backgrounds and a learned prior around the independent cascade."""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple, Self

import msgspec
import numpy as np
from scipy.special import gammaincinv

from swaygraph.core.arrays import Floats, Ints, Longs
from swaygraph.core.cascades.posterior import Evidence, Gammas, Posterior, chance_of_any, infer
from swaygraph.core.cascades.prior import Ends, Prior, SharedPrior, link_ends
from swaygraph.core.cascades.timing import Timing
from swaygraph.core.cascades.traces import Traces
from swaygraph.core.network import LinkEstimates, Network

INTERVAL = (0.05, 0.95)

_LOG_SHAPES = np.linspace(-8, 14, 2201)
_NEGLIGIBLE = 1e-4
"""A lower bound under this share of the weight is reported as 0."""


class RobustShared(msgspec.Struct, frozen=True, tag="robust"):
    timing: Timing
    timed: SharedPrior
    plain: SharedPrior
    trust: float
    blend: float


@dataclass(frozen=True)
class Model:
    """Two readings of the same adoptions.

    The timed one credits a link only with what a friend adds to a stranger, and decides what is published.
    The plain one credits links with every adoption after a friend's. Where a site herds the two lie far
    apart and the data cannot choose, so weights are a blend and intervals widen.
    """

    timing: Timing
    timed: Prior
    plain: Prior
    trust: float
    """The share of adoptions after a friend's that the timed reading credits to links."""
    blend: float
    """The plain reading's part in the weights."""

    def stored(self) -> tuple[RobustShared, Floats]:
        (timed, timed_terms), (plain, plain_terms) = self.timed.stored(), self.plain.stored()
        return RobustShared(self.timing, timed, plain, self.trust, self.blend), np.hstack(
            (timed_terms, plain_terms)
        )

    @classmethod
    def restored(cls, shared: RobustShared, user_terms: Floats, network: Network) -> Self:
        timed_terms, plain_terms = np.hsplit(user_terms, 2)
        timed = Prior.restored(shared.timed, timed_terms, network)
        plain = Prior.restored(shared.plain, plain_terms, network)
        return cls(shared.timing, timed, plain, shared.trust, shared.blend)

    def batch(self, network: Network, traces: Traces, clock: float, targets: Ints) -> "Batch":
        seen = self.timing.observe(network, traces, targets, self.timing.ruler(traces, clock))
        links, evidence = network.links_into(targets), self.timing.weigh(seen)
        ends, tried = link_ends(network, links), np.searchsorted(links, seen.tries.links)
        timed, plain = _Reading.of(evidence, self.timed, ends, tried), None
        if self.blend:
            plain = _Reading.of(evidence.plain(seen.tries.attempts), self.plain, ends, tried)
        attempts = np.zeros(len(links), np.int32)
        attempts[tried] = seen.tries.attempts
        return Batch(timed, plain, attempts, self.trust, self.blend)


class _Reading(NamedTuple):
    evidence: Evidence
    prior: Gammas
    """Of the causes in the evidence."""
    tried: Longs
    """Where the links of the evidence stand among all the batch's links."""
    link_prior: Gammas
    doubt: Floats

    @classmethod
    def of(cls, evidence: Evidence, prior: Prior, ends: Ends, tried: Longs) -> Self:
        causes = prior.gammas([side[tried] for side in ends], evidence.target_count)
        return cls(evidence, causes, tried, prior.gammas(ends, 0), prior.doubt(ends))

    def on_all_links(self, by_cause: Floats, untried: Floats | float) -> Floats:
        values = np.full(len(self.doubt), untried)
        values[self.tried] = self.evidence.by_cause(by_cause)[0]
        return values

    def moments(self, posterior: Posterior) -> tuple[Floats, Floats]:
        """The mean and the variance of each link's rate."""
        mean = self.on_all_links(posterior.rates.mean, self.link_prior.mean)
        shape = self.on_all_links(posterior.rates.shape, self.link_prior.shape)
        # Doubt about the prior counts as far as the link leans on it.
        leaning = self.link_prior.rate / (
            self.link_prior.rate + self.on_all_links(self.evidence.exposure, 0.0)
        )
        return mean, mean**2 * (1 / shape + leaning**2 * self.doubt)


class Batch(NamedTuple):
    """All that is needed to estimate the links into some targets."""

    timed: _Reading
    plain: _Reading | None
    attempts: Ints
    trust: float
    blend: float

    def estimate(self, least_confidence: float) -> LinkEstimates:
        timed, plain, attempts, trust, blend = self
        posterior = infer(timed.evidence, timed.prior)
        confidence = timed.on_all_links(chance_of_any(timed.evidence, timed.prior, posterior, trust), 0.0)
        mean, variance = timed.moments(posterior)
        if plain:
            plain_mean, plain_variance = plain.moments(infer(plain.evidence, plain.prior))
            gap = plain_mean - mean
            mean = mean + blend * gap
            variance = (1 - blend) * variance + blend * plain_variance + blend * (1 - blend) * gap**2
        weight, low, high = _probabilities(mean, mean**2 / variance)
        return LinkEstimates(weight, low, high, confidence, attempts, confidence > least_confidence)


def _probabilities(mean: Floats, shape: Floats) -> tuple[Floats, Floats, Floats]:
    """The mean and the interval of p = 1 - exp(-rate), for a gamma rate. The interval holds the mean."""
    weight, log_shape = -np.expm1(-shape * np.log1p(mean / shape)), np.log(shape)
    low, high = (
        -np.expm1(-mean * np.interp(log_shape, _LOG_SHAPES, _unit_quantiles(level))) for level in INTERVAL
    )
    return weight, np.where(low < _NEGLIGIBLE * weight, 0, np.minimum(low, weight)), np.maximum(high, weight)


@cache
def _unit_quantiles(level: float) -> Floats:
    """That quantile of gammas with mean 1. The exact inverse would take most of a large fit's time."""
    quantiles: Floats = gammaincinv(np.exp(_LOG_SHAPES), level) / np.exp(_LOG_SHAPES)
    return quantiles
