"""Learns what the default model shares across the site."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from swaygraph.core.arrays import Floats, Ints, Longs, spans
from swaygraph.core.cascades.posterior import BACKGROUNDS, Evidence, infer
from swaygraph.core.cascades.prior import (
    FAINT_BACKGROUND,
    Ends,
    Findings,
    Prior,
    Spreads,
    features_by_side,
    link_ends,
)
from swaygraph.core.cascades.robust import Model
from swaygraph.core.cascades.timing import Observations, Timing
from swaygraph.core.cascades.traces import Traces
from swaygraph.core.cascades.tries import CROWD, batches_of
from swaygraph.core.executors import SERIAL, Executor
from swaygraph.core.network import Network

_FIRST_ROUNDS = 20
_LATER_ROUNDS = 10
_WHOLE_SITE_ROUNDS = 3
_HERDING_SPAN = (0.15, 0.25)
_UNEVENNESS_SPAN = (1.0, 2.0)


class Lesson(NamedTuple):
    model: Model
    prompted: int
    """Adoptions that have a parent."""
    credited: float
    """Adoptions that the model credits to links."""


class _Part(NamedTuple):
    """What is kept of some targets once the curves are fixed."""

    ends: Ends
    evidence: Evidence
    attempts: Ints
    unprompted: Longs
    """Rows of `by_user` that have no parent."""

    @classmethod
    def of(cls, network: Network, traces: Traces, targets: Ints, timing: Timing, seen: Observations) -> Self:
        unprompted = spans(traces.user_offsets, targets)[~seen.tries.prompted]
        return cls(link_ends(network, seen.tries.links), timing.weigh(seen), seen.tries.attempts, unprompted)


def learn_from_sample(
    network: Network, traces: Traces, clock: float, sample: Ints, start: Model | None
) -> Lesson:
    """Learn the curves and the prior together, on as many targets as memory holds with ease."""
    timing = start.timing.measured_on(traces, clock) if start else Timing.flat(traces, clock)
    seen = timing.observe(network, traces, sample, timing.ruler(traces, clock))
    part = _Part.of(network, traces, sample, timing, seen)
    prior = start.timed if start else _first_prior(network, seen, part.evidence)
    features = features_by_side(network, traces, part.unprompted)
    rounds = _LATER_ROUNDS if start else _FIRST_ROUNDS
    for _ in range(rounds if part.attempts.any() else 0):
        posterior = infer(part.evidence, prior.gammas(part.ends, len(sample)))
        timing = timing.improved(seen, part.evidence, posterior, traces.stepwise)
        prior = prior.improved(part.ends, Findings.of(part.evidence, posterior), features)
        part = part._replace(evidence=timing.weigh(seen))
    model = Model(timing, prior, start.plain if start and start.blend else prior, 1.0, 0.0)
    return _concluded(model, [part], features, rounds // 2, SERIAL)


def learn_from_all(
    network: Network, traces: Traces, clock: float, start: Model, executor: Executor
) -> Lesson:
    """Keep the curves, and learn the effects of the users whom the sample left out."""
    timing, ruler = start.timing, start.timing.ruler(traces, clock)

    def part_of(run: Ints) -> _Part:
        return _Part.of(network, traces, run, timing, timing.observe(network, traces, run, ruler))

    runs = batches_of(network, traces, network.users)
    parts = list(executor.map(part_of, runs, task="Reading cascades", total=len(runs)))
    features = features_by_side(network, traces, np.concatenate([part.unprompted for part in parts]))
    prior = _improved(start.timed, parts, features, _WHOLE_SITE_ROUNDS, executor)
    return _concluded(replace(start, timed=prior), parts, features, _WHOLE_SITE_ROUNDS, executor)


def _first_prior(network: Network, seen: Observations, evidence: Evidence) -> Prior:
    """Start the backgrounds at the adoptions that only they can explain, and the links at the rest."""
    link_exposure, background_exposure = evidence.by_cause(evidence.exposure)
    followers, prompted = seen.surroundings.prompts.any(axis=(1, 2)).sum(), seen.tries.prompted.sum()
    means = ((followers - prompted) / BACKGROUNDS + FAINT_BACKGROUND) / (background_exposure.sum(axis=0) + 1)
    # With no attempts at all, a user is expected to win 0.2 adopters, however large the usual audience is.
    level = np.log((prompted + 0.2) / (link_exposure.sum() + max(len(network.sources) / network.size, 1)))
    return Prior.flat(network, Spreads(float(level), tuple(means.tolist())))


def _concluded(
    model: Model, parts: Sequence[_Part], features: list[Floats], rounds: int, executor: Executor
) -> Lesson:
    """Measure how much the site herds, and learn the plain reading if that gives it a say."""
    findings = _findings(model.timed, parts, executor)
    prompted = sum(int(part.evidence.event_offsets[-1]) - len(part.unprompted) for part in parts)
    credited = float(findings.credit.total)
    trust = min((credited + 1) / (prompted + 1), 1.0)
    blend = _blend(trust, findings, model.timed.spreads)
    plain = model.timed
    if blend:
        plain_parts = [part._replace(evidence=part.evidence.plain(part.attempts)) for part in parts]
        plain = _improved(model.plain, plain_parts, features, rounds, executor)
    return Lesson(replace(model, plain=plain, trust=trust, blend=blend), prompted, credited)


def _blend(trust: float, findings: Findings, spreads: Spreads) -> float:
    """The plain reading's say: up to a half, and only where the timed one is in doubt.

    That is where the crowd takes many of the adoptions after a friend's, and takes them from the keenest
    users, whose friends then get no credit. Where nearly all is coincidence, nothing is in doubt.
    """
    by_background = np.sum(findings.backgrounds.mean * findings.backgrounds.exposure, axis=0) + 1e-9
    herding = np.interp((1 - trust) * by_background[CROWD] / by_background.sum(), _HERDING_SPAN, (0, 1))
    unevenness = np.interp(spreads.background_variances[CROWD], _UNEVENNESS_SPAN, (0, 1))
    return float(min(herding * unevenness, (2 * trust) ** 2) / 2)


def _improved(
    prior: Prior, parts: Sequence[_Part], features: list[Floats], rounds: int, executor: Executor
) -> Prior:
    ends = [np.concatenate(side) for side in zip(*(part.ends for part in parts), strict=True)]
    for _ in range(rounds):
        prior = prior.improved(ends, _findings(prior, parts, executor), features)
    return prior


def _findings(prior: Prior, parts: Sequence[_Part], executor: Executor) -> Findings:
    def find(part: _Part) -> Findings:
        return Findings.of(
            part.evidence, infer(part.evidence, prior.gammas(part.ends, part.evidence.target_count))
        )

    return Findings.joined(executor.map(find, parts, task="Learning from cascades", total=len(parts)))
