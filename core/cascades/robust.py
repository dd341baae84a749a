"""The default model: delays, backgrounds and a learned prior around the independent cascade."""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple, Self

import msgspec
import numpy as np
from scipy.special import gammaincinv

from swaygraph.core.arrays import Floats, Ints, Longs
from swaygraph.core.cascades.posterior import Evidence, Gammas, Posterior, Silence, infer
from swaygraph.core.cascades.prior import Ends, Prior, SharedPrior, link_ends
from swaygraph.core.cascades.timing import Timing
from swaygraph.core.cascades.traces import Traces
from swaygraph.core.network import LinkEstimates, Network

INTERVAL = (0.05, 0.95)

_LOG_SHAPES = np.linspace(-8, 14, 2201)
_NEGLIGIBLE = 1e-4
_LOW_TRUST = 0.25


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

    def belief(self, posterior: Posterior) -> "_Belief":
        mean = self.on_all_links(posterior.rates.mean, self.link_prior.mean)
        shape = self.on_all_links(posterior.rates.shape, self.link_prior.shape)
        exposure = self.on_all_links(self.evidence.exposure, 0.0)
        leaning_on_prior = self.link_prior.rate / (self.link_prior.rate + exposure)
        variance = mean**2 * (1 / shape + leaning_on_prior**2 * self.doubt)
        return _Belief(-np.expm1(-shape * np.log1p(mean / shape)), mean, variance)


class _Belief(NamedTuple):
    weight: Floats
    """The mean of p = 1 - exp(-rate)."""
    mean: Floats
    variance: Floats
    """Both of the rate."""

    def mixed(self, other: "_Belief", share: Floats | float) -> "_Belief":
        """A mixture in which the other has this share."""
        rest = 1 - share
        weight, mean, variance = (rest * own + share * its for own, its in zip(self, other, strict=True))
        return _Belief(weight, mean, variance + share * rest * (other.mean - self.mean) ** 2)

    def quantile(self, level: float) -> Floats:
        """Of p, for a gamma rate."""
        log_shape = np.log(self.mean**2 / self.variance)
        return -np.expm1(-self.mean * np.interp(log_shape, _LOG_SHAPES, _unit_quantiles(level)))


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
        silence, belief = Silence.of(timed.evidence, timed.prior, posterior), timed.belief(posterior)
        # Without the first factor, a tiny rate times very many attempts would make any link likely.
        confidence = timed.on_all_links(silence.chance_alive(trust) * (1 - silence.after), 0.0)
        if plain:
            belief = belief.mixed(plain.belief(infer(plain.evidence, plain.prior)), blend)
        if trust < _LOW_TRUST:  # what is left of the rates is mostly noise
            hope = (trust / _LOW_TRUST) ** 2
            alive = np.maximum(timed.on_all_links(silence.chance_alive(hope), hope), _NEGLIGIBLE)
            belief = _Belief(*np.zeros((3, len(alive)))).mixed(belief, alive)
        weight, (low, high) = belief.weight, map(belief.quantile, INTERVAL)
        low, high = np.where(low < _NEGLIGIBLE * weight, 0, np.minimum(low, weight)), np.maximum(high, weight)
        return LinkEstimates(weight, low, high, confidence, attempts, confidence > least_confidence)


@cache
def _unit_quantiles(level: float) -> Floats:
    """That quantile of gammas with mean 1. The exact inverse would take most of a large fit's time."""
    quantiles: Floats = gammaincinv(np.exp(_LOG_SHAPES), level) / np.exp(_LOG_SHAPES)
    return quantiles
