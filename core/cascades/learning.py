"""Learns what the default model shares across the site."""

from typing import NamedTuple

import numpy as np

from swaygraph.core.arrays import Floats, Ints, Longs
from swaygraph.core.cascades.forecast import Tilt, Trials, learn_tilt
from swaygraph.core.cascades.posterior import Evidence, Gammas, Posterior, infer
from swaygraph.core.cascades.prior import (
    FAINT_BACKGROUND,
    Clarity,
    Outcomes,
    Prior,
    Spreads,
    link_ends,
    user_features,
)
from swaygraph.core.cascades.robust import Model
from swaygraph.core.cascades.timing import Observations, Timing
from swaygraph.core.cascades.traces import Traces
from swaygraph.core.cascades.tries import batches_of
from swaygraph.core.executors import Executor
from swaygraph.core.network import Network

_FIRST_ROUNDS = 20
_LATER_ROUNDS = 10
_WHOLE_SITE_ROUNDS = 3


class Lesson(NamedTuple):
    model: Model
    prompted: int
    """Adoptions that have a parent."""
    credited: float
    """Adoptions that the model credits to links."""


class _Findings(NamedTuple):
    """A posterior without its candidates."""

    link_exposure: Floats
    link_shape: Floats
    link_rate: Floats
    user_exposure: Floats
    user_shape: Floats
    user_rate: Floats
    credit: Floats
    """Three sums over adoptions: of the links' shares, of their squares, and of the square of their sum."""


def learn_from_sample(
    network: Network, traces: Traces, clock: float, sample: Ints, start: Model | None
) -> Lesson:
    """Learn the curves and the prior together, on as many targets as memory holds with ease."""
    timing = start.timing.measured_on(traces, clock) if start else Timing.flat(traces, clock)
    seen = timing.observe(network, traces, sample, timing.ruler(traces, clock))
    prior = start.prior if start else _first_prior(network, seen, timing.weigh(seen))
    ends, features = link_ends(network, seen.tries.links), user_features(network, traces)
    rounds = (_LATER_ROUNDS if start else _FIRST_ROUNDS) if seen.tries.attempts.any() else 0
    for _ in range(rounds):
        evidence = timing.weigh(seen)
        posterior = infer(evidence, prior.gammas(ends, len(sample)))
        timing = timing.improved(seen, evidence, posterior, traces.stepwise)
        prior = _improved(prior, ends, _summarised(evidence, posterior), features)
    findings = _find((timing.weigh(seen), prior.gammas(ends, len(sample))))
    return _concluded(timing, prior, Trials.of(seen.tries), ends, findings, traces)


def learn_from_all(
    network: Network, traces: Traces, clock: float, start: Model, executor: Executor
) -> Lesson:
    """Keep the curves, and learn the effects of the users whom the sample left out."""
    timing, prior, ruler = start.timing, start.prior, start.timing.ruler(traces, clock)
    batches = batches_of(network, traces, network.users)
    links: list[Longs] = []
    trials, evidence = [], []
    for batch in batches:
        seen = timing.observe(network, traces, batch, ruler)
        links.append(seen.tries.links)
        trials.append(Trials.of(seen.tries))
        evidence.append(timing.weigh(seen))
    ends, features = link_ends(network, np.concatenate(links)), user_features(network, traces)

    def find_all() -> _Findings:
        priors = (
            prior.gammas(link_ends(network, own), len(batch))
            for own, batch in zip(links, batches, strict=True)
        )
        work = zip(evidence, priors, strict=True)
        parts = executor.map(_find, work, task="Learning from cascades", total=len(batches))
        return _Findings._make(map(np.concatenate, zip(*parts, strict=True)))

    for _ in range(_WHOLE_SITE_ROUNDS):
        prior = _improved(prior, ends, find_all(), features)
    return _concluded(timing, prior, Trials.joined(trials), ends, find_all(), traces)


def _first_prior(network: Network, seen: Observations, evidence: Evidence) -> Prior:
    """Start the background at the adoptions that only it can explain, and the links at the rest."""
    link_exposure, user_exposure = np.split(evidence.exposure, [len(seen.tries.links)])
    unprompted = np.count_nonzero(evidence.densities[evidence.candidate_offsets[:-1]]) - seen.tries.prompted
    level = np.log((seen.tries.prompted + 0.2) / (link_exposure.sum() + 1))
    background = (unprompted + FAINT_BACKGROUND) / (user_exposure.sum() + 1)
    return Prior.flat(network, Spreads(level=float(level), background=float(background)))


def _find(work: tuple[Evidence, Gammas]) -> _Findings:
    return _summarised(work[0], infer(*work))


def _summarised(evidence: Evidence, posterior: Posterior) -> _Findings:
    links = len(evidence.exposure) - (len(evidence.event_offsets) - 1)
    firsts = evidence.candidate_offsets[:-1]
    shares = np.delete(posterior.shares, firsts)
    together = (1 - posterior.shares[firsts])[np.diff(evidence.candidate_offsets) > 1]
    return _Findings(
        evidence.exposure[:links],
        *posterior.rates.take(slice(links)),
        evidence.exposure[links:],
        *posterior.rates.take(slice(links, None)),
        np.array([[shares.sum(), np.sum(shares**2), np.sum(together**2)]]),
    )


def _improved(prior: Prior, ends: list[Ints], findings: _Findings, features: Floats) -> Prior:
    credited, *squares = findings.credit.sum(axis=0) + 1e-9
    links = Outcomes(findings.link_exposure, Gammas(findings.link_shape, findings.link_rate))
    users = Outcomes(findings.user_exposure, Gammas(findings.user_shape, findings.user_rate))
    return prior.improved(ends, links, users, features, Clarity(*np.divide(squares, credited)))


def _concluded(
    timing: Timing, prior: Prior, trials: Trials, ends: list[Ints], findings: _Findings, traces: Traces
) -> Lesson:
    if traces.stepwise:  # one step is the only delay, so the model already forecasts without a clock
        tilt = Tilt(np.zeros(traces.size), np.zeros(traces.size), 0.0)
    else:
        tilt = learn_tilt(trials, findings.link_shape / findings.link_rate, ends, traces.size)
    return Lesson(Model(timing, prior, tilt), trials.successes, float(findings.credit[:, 0].sum()))
