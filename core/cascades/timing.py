"""How long influence takes, and how the background runs: curves over the bins of `tries`."""

from typing import NamedTuple, Self

import msgspec
import numpy as np
from msgspec.structs import replace

from swaygraph.core.arrays import Floats, Ints, Longs
from swaygraph.core.cascades.posterior import BACKGROUNDS, Evidence, Posterior
from swaygraph.core.cascades.traces import Traces
from swaygraph.core.cascades.tries import (
    Ruler,
    Surroundings,
    Tries,
    find_surroundings,
    find_tries,
    whole_background,
)
from swaygraph.core.network import Network

_TICKS_A_SECOND = 1000
_BINS_WITHOUT_DATA = 20
_LEAST_REACH = 0.05
"""A bin that few spells reached counts as if this share had, so that it cannot take much of the curve."""


class Observations(NamedTuple):
    """All that the default model needs to know about some targets."""

    tries: Tries
    surroundings: Surroundings
    background: Floats
    """The spells of background of a user who never adopts."""

    @property
    def target_count(self) -> int:
        return len(self.tries.event_offsets) - 1

    @property
    def event_owners(self) -> Longs:
        return np.repeat(np.arange(self.target_count), np.diff(self.tries.event_offsets))


class Timing(msgspec.Struct, frozen=True):
    tick: float
    """The resolution of the traces' times."""
    delays: list[float]
    """The part of a link's attempt that falls in each bin of delay. It sums to 1."""
    background: list[list[float]]
    """The same for each kind of background."""
    background_per_event: list[list[float]]
    """`whole_background` over the number of events, so that a refit need not read all cascades."""

    @classmethod
    def flat(cls, traces: Traces, clock: float) -> Self:
        """A first guess, with bins that reach as far as any cascade did."""
        ages = traces.by_cascade.when - np.repeat(traces.starts.when, np.diff(traces.cascade_offsets))
        tick = 1.0 if traces.stepwise else _resolution(ages)
        longest = ages.max(initial=0) / tick
        bins = int(np.ceil(np.log2(longest))) + 1 if longest >= 1 else _BINS_WITHOUT_DATA
        delays = np.eye(bins)[0] if traces.stepwise else np.full(bins, 1 / bins)
        matured = np.tile(np.eye(bins + 1)[-1], (BACKGROUNDS, 1))
        timing = cls(tick, delays.tolist(), np.full((BACKGROUNDS, bins), 1 / bins).tolist(), matured.tolist())
        return timing.measured_on(traces, clock)

    def measured_on(self, traces: Traces, clock: float) -> Self:
        spells = whole_background(traces, self.ruler(traces, clock))
        if not spells[:, 1:].any():
            return self
        return replace(self, background_per_event=(spells / len(traces.by_cascade.when)).tolist())

    def ruler(self, traces: Traces, clock: float) -> Ruler:
        """With steps, or no clock, the last event on record is now: tries made then have not run out."""
        if traces.stepwise or np.isnan(clock):
            clock = traces.by_cascade.when.max(initial=-np.inf)
        return Ruler(self.tick, len(self.delays), float(clock), traces.stepwise)

    def observe(self, network: Network, traces: Traces, targets: Ints, ruler: Ruler) -> Observations:
        background = np.array(self.background_per_event) * len(traces.by_cascade.when)
        tries = find_tries(network, traces, targets, ruler)
        return Observations(tries, find_surroundings(traces, targets, ruler), background)

    def weigh(self, seen: Observations) -> Evidence:
        """Apply the curves. Sums use einsum, as BLAS may round a row by its place in the batch."""
        tries, delays, background = seen.tries, np.array(self.delays), np.array(self.background)
        link_exposure = np.einsum("lb,b->l", tries.waits, _cumulative(delays))
        whole = np.tile(np.sum(seen.background * _cumulative(background), axis=1), seen.target_count)
        missed = np.einsum("ekb,kb->ek", seen.surroundings.missed, _cumulative(background))
        prompts = np.einsum("ekb,kb->ek", seen.surroundings.prompts, _per_tick(background))
        backgrounds = (BACKGROUNDS * seen.event_owners[:, None] + np.arange(BACKGROUNDS)).ravel()
        # Between full passes `whole` is an estimate, but a user did wait for half of each adoption's tick.
        least = np.bincount(backgrounds, prompts.ravel() / 2, len(whole))
        sat_through = np.maximum(whole - np.bincount(backgrounds, missed.ravel(), len(whole)), least)
        places = np.repeat(tries.parent_offsets[:-1], BACKGROUNDS)
        return Evidence(
            exposure=np.concatenate((link_exposure, sat_through)),
            event_offsets=tries.event_offsets,
            candidate_offsets=tries.parent_offsets + BACKGROUNDS * np.arange(len(tries.parent_offsets)),
            causes=np.insert(tries.parents, places, len(tries.links) + backgrounds),
            densities=np.insert(_per_tick(delays)[tries.delay_bins], places, prompts.ravel()),
        )

    def improved(self, seen: Observations, evidence: Evidence, posterior: Posterior, stepwise: bool) -> Self:
        """One EM step: in each bin, the adoptions credited to it over the exposure that reached it."""
        link_rates, user_rates = evidence.by_cause(posterior.rates.mean)
        link_shares, background_shares = evidence.by_candidate(posterior.shares)
        delays, background = np.array(self.delays), np.array(self.background)
        if not stepwise:
            credited = np.bincount(seen.tries.delay_bins, link_shares, len(delays)).astype(np.float64)
            delays = _curve(credited, np.einsum("lb,l->b", seen.tries.waits, link_rates))

        per_prompt = background_shares / np.maximum(evidence.by_candidate(evidence.densities)[1], 1e-300)
        credited = np.einsum("ekb,ek->kb", seen.surroundings.prompts, per_prompt) * _per_tick(background)
        missed = np.einsum("ekb,ek->kb", seen.surroundings.missed, user_rates[seen.event_owners])
        background = _curve(credited[:, :-1], seen.background * user_rates.sum(axis=0)[:, None] - missed)
        return replace(self, delays=delays.tolist(), background=background.tolist())

    @property
    def median_delay(self) -> float:
        edges = np.append(0, 2.0 ** np.arange(len(self.delays)))
        return self.tick * float(np.interp(0.5, _cumulative(np.array(self.delays)), edges))


def _resolution(ages: Floats) -> float:
    """The longest time that divides all ages, such as a day where events have only dates."""
    return float(np.gcd.reduce(np.rint(ages * _TICKS_A_SECOND).astype(np.int64)) / _TICKS_A_SECOND or 1)


def _cumulative(curve: Floats) -> Floats:
    return np.insert(np.cumsum(curve, axis=-1), 0, 0, axis=-1)


def _per_tick(curve: Floats) -> Floats:
    """With a last column of zeros, to match rows of spells."""
    bins = curve.shape[-1]
    return np.insert(curve / 2.0 ** np.maximum(np.arange(bins) - 1, 0), bins, 0, axis=-1)


def _curve(credited: Floats, spells: Floats) -> Floats:
    """One imagined adoption is spread over the bins, so that no delay is impossible."""
    reached = np.cumsum(spells[..., :0:-1], axis=-1)[..., ::-1]
    most = np.maximum(reached.max(axis=-1, keepdims=True), 1e-12)
    reached = np.maximum(reached, _LEAST_REACH * most)
    heights = credited / reached + 1 / (most * credited.shape[-1])
    curve: Floats = heights / heights.sum(axis=-1, keepdims=True)
    return curve
