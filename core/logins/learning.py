"""Empirical Bayes: the priors and the transform that suit a site, from a sample of its egos."""

import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaln, rel_entr

from swaygraph.core.arrays import Floats, Longs
from swaygraph.core.executors import Executor
from swaygraph.core.logins.batches import Batch, map_parts
from swaygraph.core.logins.evidence import friend_series
from swaygraph.core.logins.posterior import posterior_of
from swaygraph.core.logins.preparation import prepare
from swaygraph.core.logins.priors import (
    STARTING_PRIORS,
    STARTING_TRANSFORM,
    LogNormal,
    Model,
    Priors,
    Transform,
)
from swaygraph.core.logins.sampler import CROWD, DRAW, Plan

TRANSFORMS = (
    STARTING_TRANSFORM,
    Transform(knee=64.0, relative=False),
    Transform(knee=1.0, relative=False),
    Transform(knee=2.0, relative=True),
    Transform(knee=16.0, relative=False, additive=True),
    Transform(knee=3.0, relative=True, additive=True),
)

_MOST_EGOS = 400
_MOST_LINKS = 9000
_REWEIGHTINGS = 12
_PRIOR_EGOS = 4
"""The starting priors count as much as this many egos whose parameters are known."""
_LEAST_EFFECT = math.log(0.1)
"""With smaller effects, influence could not be told from its absence, and the share would be arbitrary."""
_LEAST_SPREADS = {"effect": 0.2, "decay": 0.7, "dispersion": 1.5}
_SHARES = np.geomspace(0.001, 0.5, 40)
_SHAPES = np.array([0.5, 1.0, 3.0, 9.0])


class _Trial(NamedTuple):
    """Each sampled ego's posterior under one model."""

    draws: NDArray[Any]
    friends: Longs
    scores: Floats
    """The log marginal likelihood, roughly and up to a constant."""


def learn_model(sample: Batch, seed: int, executor: Executor) -> Model:
    """Monte Carlo EM. Each pass is reweighted many times, so a few passes are enough."""
    count = min(_MOST_EGOS, int(np.searchsorted(sample.offsets, _MOST_LINKS, side="right")) - 1)
    sample = sample.part(0, count)

    def tried(model: Model, rounds: int) -> _Trial:
        plan = Plan(seed, warm_up=3, shortest=rounds, longest=rounds, error=0.0)
        parts = map_parts(partial(_trial, model, plan), sample, executor, "Learning the site's log-ins")
        return _Trial(*map(np.concatenate, zip(*(trial for _, _, trial in parts), strict=True)))

    def improved(model: Model) -> Model:
        return model._replace(priors=_improved(model.priors, tried(model, 16)))

    transforms = [_standardised(transform, sample) for transform in TRANSFORMS]
    model = improved(Model(STARTING_PRIORS, transforms[0], classes=2))
    rivals = (model._replace(transform=transform) for transform in transforms)
    model = max(rivals, key=lambda rival: float(tried(rival, 8).scores.sum()))
    return improved(improved(model))


def _standardised(transform: Transform, sample: Batch) -> Transform:
    series = friend_series(sample.activity.counts, sample.activity.totals, transform)
    spreads = series.values[:, : len(sample.activity.totals)].std(axis=1)
    return transform._replace(unit=max(float(np.median(spreads[sample.friends])), 0.01))


def _trial(model: Model, plan: Plan, batch: Batch) -> _Trial:
    prepared = prepare(batch, model)
    if prepared is None:
        return _Trial(np.zeros((0, plan.shortest), DRAW), np.zeros(0, np.int64), np.zeros(0))
    posterior = posterior_of(prepared, model, plan)
    confidence, share = posterior.confidence, model.priors.share
    surprise = np.bincount(prepared.owners, rel_entr(confidence, share) + rel_entr(1 - confidence, 1 - share))
    scores = posterior.draws["log_likelihood"].mean(axis=1) - surprise
    return _Trial(posterior.draws, np.diff(prepared.egos.offsets), scores)


def _improved(priors: Priors, trial: _Trial) -> Priors:
    effect, decay, dispersion = (
        _refitted(trial.draws[name], getattr(priors, name), getattr(STARTING_PRIORS, name), least_spread)
        for name, least_spread in _LEAST_SPREADS.items()
    )
    effect = effect._replace(mean=max(effect.mean, _LEAST_EFFECT))
    return Priors(False, *_refitted_share(trial, priors), effect, decay, dispersion)


def _refitted(draws: Floats, used: LogNormal, start: LogNormal, least_spread: float) -> LogNormal:
    """EM for the prior of a parameter, from draws by ego that were made under the prior `used`."""
    prior = used
    for _ in range(_REWEIGHTINGS):
        log_ratios = (
            ((draws - used.mean) / used.spread) ** 2 - ((draws - prior.mean) / prior.spread) ** 2
        ) / 2
        weights = np.exp(log_ratios - log_ratios.max(axis=1, keepdims=True))
        weights /= weights.sum(axis=1, keepdims=True)
        egos = len(draws) + _PRIOR_EGOS
        mean = (np.sum(weights * draws) + _PRIOR_EGOS * start.mean) / egos
        squares = np.sum(weights * (draws - mean) ** 2) + _PRIOR_EGOS * start.spread**2
        prior = LogNormal(float(mean), max(math.sqrt(squares / egos), least_spread))
    return prior


def _refitted_share(trial: _Trial, used: Priors) -> tuple[float, float]:
    """The Beta prior on a grid that makes the draws most likely, by importance sampling."""
    cases = np.stack(np.broadcast_arrays(trial.draws["influential"], trial.friends[:, None]))
    (chosen, friends), case = np.unique(cases.reshape(2, -1), axis=1, return_inverse=True)

    def log_chance(influential: float, ignored: float) -> Floats:
        ignored_here = ignored * np.maximum(friends / CROWD, 1)
        both = influential + ignored_here
        rises = (
            gammaln(influential + chosen) + gammaln(ignored_here + friends - chosen) - gammaln(both + friends)
        )
        chance: Floats = rises - gammaln(influential) - gammaln(ignored_here) + gammaln(both)
        return chance

    before = log_chance(used.influential, used.ignored)

    def log_posterior(beta: tuple[float, float]) -> float:
        ratios = np.exp(log_chance(*beta) - before)[case].reshape(trial.draws.shape)
        distance = math.log(beta[0] / sum(beta) / STARTING_PRIORS.share)
        return float(np.log(ratios.mean(axis=1)).sum()) - distance**2 / 2 - math.log(beta[0]) ** 2 / 2

    grid = ((shape, shape * (1 - share) / share) for shape in _SHAPES.tolist() for share in _SHARES.tolist())
    return max(grid, key=log_posterior)
