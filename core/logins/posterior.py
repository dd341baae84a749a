"""The posterior of a batch of egos."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from swaygraph.core.arrays import Floats, Ints
from swaygraph.core.logins.chain import EFFECT, IN, OUT, ROOT, new_chain, new_friends, new_tally
from swaygraph.core.logins.lanes import aligned_zeros
from swaygraph.core.logins.preparation import Prepared
from swaygraph.core.logins.priors import Model
from swaygraph.core.logins.sampler import DRAW, Plan, Samples, sample


class Posterior(NamedTuple):
    """Arrays over `prepared.links` or `prepared.fitted`. Effects are on the scale of raw counts."""

    prepared: Prepared
    confidence: Floats
    effect: Floats
    """The mean of β, given that the friend is influential."""
    root_effect: Floats
    """The mean of √β, likewise."""
    draws: NDArray[Any]
    log_rates: Floats
    rounds: Ints
    errors: Floats


def posterior_of(prepared: Prepared, model: Model, plan: Plan) -> Posterior:
    egos, count = prepared.egos, len(prepared.fitted)
    most, width = int(np.diff(egos.offsets).max()), egos.stacked.design.shape[2]
    friends = new_friends(prepared.series, prepared.rows, most=most, width=width, classes=model.classes)
    samples = Samples(
        sums=np.zeros((len(prepared.rows), 4)),
        draws=np.zeros((count, plan.shortest), DRAW),
        predictors=aligned_zeros(count, width),
        rounds=np.zeros(count, np.int32),
        errors=np.zeros(count),
    )
    sample(egos, model.priors, plan, (new_chain(egos.stacked.design), friends, new_tally(most)), samples)
    sums = samples.sums[prepared.candidates].T + np.finfo(np.float64).tiny
    twins = np.bincount(prepared.candidates)[prepared.candidates]
    return Posterior(
        prepared=prepared,
        confidence=sums[IN] / (sums[IN] + sums[OUT]) / twins,
        effect=sums[EFFECT] / sums[IN] * prepared.slopes,
        root_effect=sums[ROOT] / sums[IN] * np.sqrt(prepared.slopes),
        draws=samples.draws,
        log_rates=samples.predictors[:, : egos.stacked.counts.shape[1]] / samples.rounds[:, None],
        rounds=samples.rounds,
        errors=samples.errors,
    )
