"""Shares each adoption among its possible causes, and gives each cause's rate a posterior.

A cause is a link or one of a user's backgrounds. It fires as a Poisson process with a gamma prior on its
rate, so only the question of who caused what stands in the way of an exact answer. Expectation propagation
settles that: an adoption is judged by what the *other* adoptions say of each cause. Plain EM lets an
adoption vouch for its own cause, which is how one coincidence becomes a certainty.
"""

import math
from typing import NamedTuple, Self

import numpy as np

from swaygraph.core.arrays import Floats, Ints, Longs
from swaygraph.core.kernels import helper, kernel

_MOST_SWEEPS = 100
_SETTLED = 1e-3
_TINY = 1e-300
BACKGROUNDS = 2
"""How many causes each user has besides links."""


class Evidence(NamedTuple):
    """Causes are numbered links first, then each target's backgrounds."""

    exposure: Floats
    """For each cause, how many whole attempts its spells amount to."""
    event_offsets: Longs
    """Where each target's events start."""
    candidate_offsets: Longs
    """Where each event's candidates start: its backgrounds, then its parents."""
    causes: Ints
    densities: Floats
    """For each candidate, the part of an attempt that fell in the tick of the event."""

    @property
    def target_count(self) -> int:
        return len(self.event_offsets) - 1

    def by_cause(self, values: Floats) -> tuple[Floats, Floats]:
        """One value a cause, parted into [links] and [targets, backgrounds]."""
        links = len(self.exposure) - BACKGROUNDS * self.target_count
        return values[:links], values[links:].reshape(-1, BACKGROUNDS)

    def by_candidate(self, values: Floats) -> tuple[Floats, Floats]:
        """One value a candidate, parted into [parents] and [events, backgrounds]."""
        backgrounds = self.candidate_offsets[:-1, None] + np.arange(BACKGROUNDS)
        return np.delete(values, backgrounds.ravel()), values[backgrounds]

    def plain(self, attempts: Ints) -> "Evidence":
        """The same adoptions with no clock and no background: any earlier friend is as likely a cause."""
        from_link = self.causes < len(attempts)
        exposure = np.zeros(len(self.exposure))
        exposure[: len(attempts)] = attempts - np.bincount(self.causes[from_link], None, len(attempts)) / 2
        return self._replace(exposure=exposure, densities=from_link.astype(np.float64))


class Gammas(NamedTuple):
    shape: Floats
    rate: Floats

    @property
    def mean(self) -> Floats:
        return self.shape / self.rate


class _Beliefs(NamedTuple):
    """A cause's rate is gamma with this `shape`, and a rate parameter of `base` times `kept`."""

    shape: Floats
    base: Floats
    """The prior's rate parameter plus the exposure."""
    kept: Floats


class _Messages(NamedTuple):
    """What each event has added to the beliefs."""

    shape: Floats
    kept: Floats
    """Both for each candidate."""
    earliness: Floats
    """For each event."""


class Posterior(NamedTuple):
    shares: Floats
    """For each candidate, the probability that it caused its event."""
    beliefs: _Beliefs
    messages: _Messages

    @property
    def rates(self) -> Gammas:
        return Gammas(self.beliefs.shape, self.beliefs.base * self.beliefs.kept)


def infer(evidence: Evidence, prior: Gammas) -> Posterior:
    shares, shape, kept = np.zeros((3, len(evidence.causes)))
    beliefs = _Beliefs(prior.shape.copy(), prior.rate + evidence.exposure, np.ones(len(prior.shape)))
    posterior = Posterior(shares, beliefs, _Messages(shape, kept, np.zeros(len(evidence.candidate_offsets))))
    _propagate(evidence, *posterior)
    return posterior


class Silence(NamedTuple):
    """For each cause, the probability that it caused no adoption, before and after seeing the events."""

    before: Floats
    after: Floats

    @classmethod
    def of(cls, evidence: Evidence, prior: Gammas, posterior: Posterior) -> Self:
        after = np.ones(len(evidence.exposure))
        running = _Beliefs(prior.shape.copy(), posterior.beliefs.base, np.ones(len(after)))
        _chance_of_none(evidence, posterior.beliefs, posterior.messages, running, after)
        return cls((prior.rate / posterior.beliefs.base) ** prior.shape, after)

    def chance_alive(self, trust: float) -> Floats:
        """That the cause works at all, if that had the chance `trust`. The Bayes factor is before / after."""
        alive = trust * self.before + _TINY
        chances: Floats = alive / (alive + (1 - trust) * self.after)
        return chances


@kernel
def _propagate(evidence: Evidence, shares: Floats, beliefs: _Beliefs, messages: _Messages) -> None:
    for target in range(len(evidence.event_offsets) - 1):
        for _ in range(_MOST_SWEEPS):
            moved = 0.0
            for event in range(evidence.event_offsets[target], evidence.event_offsets[target + 1]):
                candidates = range(evidence.candidate_offsets[event], evidence.candidate_offsets[event + 1])
                total = 0.0
                for candidate in candidates:
                    total += _intensity(evidence, beliefs, messages, candidate)
                if total == 0:  # nothing could have caused it, as at the start of a cascade
                    continue
                earlier = _earliness(total) - messages.earliness[event]
                messages.earliness[event] += earlier
                for candidate in candidates:
                    cause = evidence.causes[candidate]
                    share = _intensity(evidence, beliefs, messages, candidate) / total
                    shape = beliefs.shape[cause] - messages.shape[candidate]
                    kept = beliefs.kept[cause] - messages.kept[candidate]
                    beliefs.shape[cause], beliefs.kept[cause] = _credited(shape, kept, share)
                    messages.shape[candidate] = beliefs.shape[cause] - shape
                    messages.kept[candidate] = beliefs.kept[cause] - kept
                    beliefs.base[cause] -= earlier * evidence.densities[candidate]
                    moved = max(moved, abs(share - shares[candidate]), abs(earlier))
                    shares[candidate] = share
            if moved < _SETTLED:
                break


@kernel
def _chance_of_none(
    evidence: Evidence, beliefs: _Beliefs, messages: _Messages, running: _Beliefs, none: Floats
) -> None:
    """By the chain rule: each event in turn, against its settled rivals, given the events before it."""
    for event in range(len(evidence.candidate_offsets) - 1):
        candidates = range(evidence.candidate_offsets[event], evidence.candidate_offsets[event + 1])
        total = 0.0
        for candidate in candidates:
            total += _intensity(evidence, beliefs, messages, candidate)
        if total == 0:
            continue
        for candidate in candidates:
            cause = evidence.causes[candidate]
            shape, kept = running.shape[cause], running.kept[cause]
            own = evidence.densities[candidate] * shape / (running.base[cause] * kept)
            share = own / (own + max(total - _intensity(evidence, beliefs, messages, candidate), 0.0))
            none[cause] *= 1 - share
            running.shape[cause], running.kept[cause] = _credited(shape, kept, share)


@helper
def _intensity(evidence: Evidence, beliefs: _Beliefs, messages: _Messages, candidate: int) -> float:
    """How strongly this candidate was pushing at its event, judged by all other events."""
    cause = evidence.causes[candidate]
    shape, kept = (
        beliefs.shape[cause] - messages.shape[candidate],
        beliefs.kept[cause] - messages.kept[candidate],
    )
    intensity: float = evidence.densities[candidate] * shape / (beliefs.base[cause] * kept)
    return intensity


@helper
def _credited(shape: float, rate: float, share: float) -> tuple[float, float]:
    """The gamma with the mean and variance of one that gains an adoption with probability `share`."""
    factor = (shape + share) / (shape + share * (2 - share))
    return (shape + share) * factor, rate * factor


@helper
def _earliness(intensity: float) -> float:
    """How far before the middle of its tick an adoption came, on average. Coarse ticks need this."""
    return intensity / 12 if intensity < 0.1 else 0.5 - 1 / intensity + 1 / math.expm1(intensity)
