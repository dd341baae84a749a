"""Shares each adoption among its possible causes, and gives each cause's rate a posterior.

A cause is a link or a user's background. It fires as a Poisson process with a gamma prior on its rate,
so only the question of who caused what stands in the way of an exact answer. Expectation propagation
settles that (Minka, 2001): an adoption is judged by what the *other* adoptions say of each cause. Plain
EM lets an adoption vouch for its own cause, which is how one coincidence becomes a certainty.
"""

import math
from typing import NamedTuple

import numpy as np

from swaygraph.core.arrays import Floats, Ints, Longs
from swaygraph.core.kernels import helper, kernel

_MOST_SWEEPS = 100
_SETTLED = 1e-3


class Evidence(NamedTuple):
    """Causes are numbered links first, then one background for each target."""

    exposure: Floats
    """For each cause, how many whole attempts its spells amount to."""
    event_offsets: Longs
    """Where each target's events start."""
    candidate_offsets: Longs
    """Where each event's candidates start. The first is the background."""
    causes: Ints
    densities: Floats
    """For each candidate, the part of an attempt that fell in the tick of the event."""


class Gammas(NamedTuple):
    shape: Floats
    rate: Floats

    @property
    def mean(self) -> Floats:
        return self.shape / self.rate

    def take(self, causes: slice) -> "Gammas":
        return Gammas(self.shape[causes], self.rate[causes])


class Posterior(NamedTuple):
    rates: Gammas
    shares: Floats
    """For each candidate, the probability that it caused its event."""
    messages: Gammas
    """For each candidate, what its event has added to its cause's shape and rate."""


def infer(evidence: Evidence, prior: Gammas) -> Posterior:
    shares, *messages = np.zeros((3, len(evidence.causes)))
    posterior = Posterior(_without_adoptions(evidence, prior), shares, Gammas(*messages))
    _propagate(evidence, *posterior)
    return posterior


def chance_of_any(evidence: Evidence, prior: Gammas, posterior: Posterior) -> Floats:
    """For each cause, the probability that it caused at least one adoption."""
    none = np.ones(len(evidence.exposure))
    _chance_of_none(evidence, posterior.rates, posterior.messages, _without_adoptions(evidence, prior), none)
    return 1 - none


def _without_adoptions(evidence: Evidence, prior: Gammas) -> Gammas:
    return Gammas(prior.shape.copy(), prior.rate + evidence.exposure)


@kernel
def _propagate(evidence: Evidence, rates: Gammas, shares: Floats, messages: Gammas) -> None:
    for target in range(len(evidence.event_offsets) - 1):
        for _ in range(_MOST_SWEEPS):
            moved = 0.0
            for event in range(evidence.event_offsets[target], evidence.event_offsets[target + 1]):
                candidates = range(evidence.candidate_offsets[event], evidence.candidate_offsets[event + 1])
                total = 0.0
                for candidate in candidates:
                    total += _intensity(evidence, rates, messages, candidate)
                if total == 0:  # the event started its cascade
                    continue
                early = _earliness(total)
                for candidate in candidates:
                    cause = evidence.causes[candidate]
                    share = _intensity(evidence, rates, messages, candidate) / total
                    shape = rates.shape[cause] - messages.shape[candidate]
                    rate = rates.rate[cause] - messages.rate[candidate]
                    shortened = max(rate - early * evidence.densities[candidate], rate / 10)
                    rates.shape[cause], rates.rate[cause] = _credited(shape, shortened, share)
                    messages.shape[candidate] = rates.shape[cause] - shape
                    messages.rate[candidate] = rates.rate[cause] - rate
                    moved = max(moved, abs(share - shares[candidate]))
                    shares[candidate] = share
            if moved < _SETTLED:
                break


@kernel
def _chance_of_none(
    evidence: Evidence, rates: Gammas, messages: Gammas, running: Gammas, none: Floats
) -> None:
    """By the chain rule: each event in turn, against its settled rivals, given the events before it."""
    for event in range(len(evidence.candidate_offsets) - 1):
        candidates = range(evidence.candidate_offsets[event], evidence.candidate_offsets[event + 1])
        total = 0.0
        for candidate in candidates:
            total += _intensity(evidence, rates, messages, candidate)
        if total == 0:
            continue
        for candidate in candidates:
            cause = evidence.causes[candidate]
            rivals = max(total - _intensity(evidence, rates, messages, candidate), 0.0)
            own = evidence.densities[candidate] * running.shape[cause] / running.rate[cause]
            share = own / (own + rivals)
            none[cause] *= 1 - share
            running.shape[cause], running.rate[cause] = _credited(
                running.shape[cause], running.rate[cause], share
            )


@helper
def _intensity(evidence: Evidence, rates: Gammas, messages: Gammas, candidate: int) -> float:
    """How strongly this candidate was pushing at its event, judged by all other events."""
    cause = evidence.causes[candidate]
    shape, rate = rates.shape[cause] - messages.shape[candidate], rates.rate[cause] - messages.rate[candidate]
    intensity: float = evidence.densities[candidate] * shape / rate
    return intensity


@helper
def _credited(shape: float, rate: float, share: float) -> tuple[float, float]:
    """The gamma with the mean and variance of one that gains an adoption with probability `share`."""
    kept = (shape + share) / (shape + share * (2 - share))
    return (shape + share) * kept, rate * kept


@helper
def _earliness(intensity: float) -> float:
    """How far before the middle of its tick an adoption came, on average. It matters when ticks are coarse."""
    return intensity / 12 if intensity < 0.1 else 0.5 - 1 / intensity + 1 / math.expm1(intensity)
