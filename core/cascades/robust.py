"""The default model: delays, a background, and a learned prior around the independent cascade."""

from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple, Self

import msgspec
import numpy as np
from scipy.special import gammaincinv

from swaygraph.core.arrays import Floats, Ints, Longs
from swaygraph.core.cascades.forecast import Tilt
from swaygraph.core.cascades.posterior import Evidence, Gammas, chance_of_any, infer
from swaygraph.core.cascades.prior import GROUP, RECEIVER, SENDER, Effects, Prior, Spreads, link_ends
from swaygraph.core.cascades.timing import Timing
from swaygraph.core.cascades.traces import Traces
from swaygraph.core.cascades.tries import batches_of
from swaygraph.core.executors import Executor
from swaygraph.core.network import LinkEstimates, Network

INTERVAL = (0.05, 0.95)

_LOG_SHAPES = np.linspace(-6, 14, 2001)
_NEGLIGIBLE = 1e-9


class RobustShared(msgspec.Struct, frozen=True, tag="robust"):
    timing: Timing
    spreads: Spreads
    group_effects: list[list[float]]
    tilt_level: float


@dataclass(frozen=True)
class Model:
    timing: Timing
    prior: Prior
    tilt: Tilt

    def stored(self) -> tuple[RobustShared, Floats]:
        """What belongs to the site, and a row for each user."""
        senders, receivers, groups = self.prior.effects
        shared = RobustShared(self.timing, self.prior.spreads, np.array(groups).tolist(), self.tilt.level)
        return shared, np.column_stack([*senders, *receivers, self.tilt.senders, self.tilt.receivers])

    @classmethod
    def restored(cls, shared: RobustShared, user_terms: Floats, network: Network) -> Self:
        columns = user_terms.T
        groups = np.array(shared.group_effects)
        if network.groups is not None:  # a group that is new since the last full pass is unknown
            groups = np.pad(
                groups, ((0, 0), (0, max(network.groups.max(initial=0) + 1 - groups.shape[1], 0)))
            )
        prior = Prior(shared.spreads, (Effects(*columns[0:2]), Effects(*columns[2:4]), Effects(*groups)))
        return cls(shared.timing, prior, Tilt(columns[4], columns[5], shared.tilt_level))


class _Batch(NamedTuple):
    evidence: Evidence
    prior: Gammas
    tried: Longs
    """Where the links of the evidence stand among all the batch's links."""
    attempts: Ints
    link_prior: Gammas
    doubt: Floats
    factors: Floats
    least_confidence: float


def estimate_links(
    network: Network,
    traces: Traces,
    clock: float,
    model: Model,
    targets: Ints,
    least_confidence: float,
    executor: Executor,
) -> list[LinkEstimates]:
    """The links into these targets, batch after batch."""
    ruler = model.timing.ruler(traces, clock)

    def prepared(batch: Ints) -> _Batch:
        seen = model.timing.observe(network, traces, batch, ruler)
        links = network.links_into(batch)
        ends = link_ends(network, links)
        return _Batch(
            evidence=model.timing.weigh(seen),
            prior=model.prior.gammas(link_ends(network, seen.tries.links), len(batch)),
            tried=np.searchsorted(links, seen.tries.links),
            attempts=seen.tries.attempts,
            link_prior=model.prior.gammas(ends, 0),
            doubt=model.prior.doubt(ends),
            factors=model.tilt.factors(ends),
            least_confidence=least_confidence,
        )

    batches = batches_of(network, traces, targets)
    return list(
        executor.map(_estimate, map(prepared, batches), task="Fitting cascade links", total=len(batches))
    )


def _estimate(batch: _Batch) -> LinkEstimates:
    posterior, count = infer(batch.evidence, batch.prior), len(batch.tried)
    shape, rate, exposure = (
        batch.link_prior.shape.copy(),
        batch.link_prior.rate.copy(),
        np.zeros(len(batch.doubt)),
    )
    shape[batch.tried], rate[batch.tried] = posterior.rates.take(slice(count))
    exposure[batch.tried] = batch.evidence.exposure[:count]
    mean = batch.factors * shape / rate
    # The prior's mean is an estimate too. Its doubt counts as far as the link leans on the prior.
    leaning = batch.link_prior.rate / (batch.link_prior.rate + exposure)
    shape = 1 / (1 / shape + leaning**2 * batch.doubt)

    confidence, attempts = np.zeros(len(mean)), np.zeros(len(mean), np.int32)
    confidence[batch.tried] = chance_of_any(batch.evidence, batch.prior, posterior)[:count]
    attempts[batch.tried] = batch.attempts
    weight = -np.expm1(-shape * np.log1p(mean / shape))
    log_shape = np.log(shape)
    low, high = (
        -np.expm1(-mean * np.interp(log_shape, _LOG_SHAPES, _unit_quantiles(level))) for level in INTERVAL
    )
    low = np.where(low < _NEGLIGIBLE, 0, np.minimum(low, weight))
    return LinkEstimates(
        weight, low, np.maximum(high, weight), confidence, attempts, confidence > batch.least_confidence
    )


@cache
def _unit_quantiles(level: float) -> Floats:
    """That quantile of gammas with mean 1. The exact inverse would take most of a large fit's time."""
    quantiles: Floats = gammaincinv(np.exp(_LOG_SHAPES), level) / np.exp(_LOG_SHAPES)
    return quantiles
