"""Which model of an ego's friends predicts best, by the deviance information criterion (DIC)."""

import math
from functools import partial
from typing import NamedTuple, Self

import numpy as np
from scipy.special import gammaln

from swaygraph.core.arrays import Floats, Longs
from swaygraph.core.executors import Executor
from swaygraph.core.logins.batches import Batch, map_parts
from swaygraph.core.logins.moves import LEAST_DISPERSION
from swaygraph.core.logins.posterior import Posterior, posterior_of
from swaygraph.core.logins.preparation import prepare
from swaygraph.core.logins.priors import LogNormal, Model
from swaygraph.core.logins.sampler import Plan

MODELS = ("self effects only", "all friends", "two classes", "three classes")

_TIED_DIC = 2.0
_WARM_UP = 8
_ROUNDS = 64
_SELF_MOVES = 8
_ANY_EFFECT = LogNormal(math.log(0.02), 2.0)
"""For all friends at once, since the learned prior of β describes the chosen few."""


class Comparison(NamedTuple):
    """For each ego, or NaN for one who could not be fitted."""

    dic: Floats
    """A column for each of `MODELS`. Lower is better."""
    smoothing: Floats
    """The posterior median of ρ, with two classes."""

    @property
    def best(self) -> Longs:
        """The simplest model that is about as good as any."""
        best: Longs = np.argmax(self.dic <= self.dic.min(axis=1, keepdims=True) + _TIED_DIC, axis=1)
        return best

    @classmethod
    def unknown(cls, egos: int) -> Self:
        return cls(np.full((egos, len(MODELS)), np.nan), np.full(egos, np.nan))


def compare_models(batch: Batch, model: Model, seed: int, executor: Executor) -> Comparison:
    comparison = Comparison.unknown(len(batch.egos))
    for egos, _, part in map_parts(partial(_compare, model, seed), batch, executor, "Comparing models"):
        comparison.dic[egos], comparison.smoothing[egos] = part
    return comparison


def _compare(model: Model, seed: int, batch: Batch) -> Comparison:
    comparison = Comparison.unknown(len(batch.egos))
    prepared = prepare(batch, model)
    if prepared is None:
        return comparison
    plan = Plan(seed, _WARM_UP, _ROUNDS, _ROUNDS, error=0.0, self_moves=_SELF_MOVES)
    two = model.with_classes(2)
    friendless = prepared._replace(series=np.zeros_like(prepared.series))
    pooled = two._replace(priors=model.priors._replace(effect=_ANY_EFFECT))
    posteriors = (
        posterior_of(friendless, pooled, plan._replace(everyone=True)),
        posterior_of(prepared, pooled, plan._replace(everyone=True)),
        selected := posterior_of(prepared, two, plan),
        posterior_of(prepared, model.with_classes(3), plan),
    )
    comparison.dic[prepared.fitted] = np.transpose(
        [_dic(each, model.priors.published) for each in posteriors]
    )
    comparison.smoothing[prepared.fitted] = np.exp(np.median(selected.draws["decay"], axis=1))
    return comparison


def _dic(posterior: Posterior, published: bool) -> Floats:
    """Twice the mean deviance, less the deviance at the mean log rates."""
    counts, log_rates = posterior.prepared.egos.stacked.counts.astype(np.float64), posterior.log_rates
    fit = counts * log_rates
    if published:
        fit -= np.exp(log_rates)
    else:
        shape = 1 / (LEAST_DISPERSION + np.exp(posterior.draws["dispersion"].mean(axis=1, keepdims=True)))
        fit += gammaln(counts + shape) - gammaln(shape) - counts * np.log(shape)
        fit -= (counts + shape) * np.log1p(np.exp(log_rates) / shape)
    mean_fit = posterior.draws["log_likelihood"].mean(axis=1)
    dic: Floats = -2 * (2 * mean_fit - fit.sum(axis=1) - gammaln(counts + 1).sum(axis=1))
    return dic
