"""The likelihood of an ego's counts, and the regression on their self effects."""

import math

from swaygraph.core.arrays import Floats32
from swaygraph.core.kernels import bare_helper
from swaygraph.core.logins.chain import Chain, Ego
from swaygraph.core.logins.lanes import (
    EXP_LIMIT,
    LANES,
    add_scaled,
    clear,
    clip,
    dot,
    exp,
    load,
    log,
    multiply,
    repeat,
    store,
    total,
)

_NEWTON_STEPS = 40
_SETTLED_GAIN = 0.01
_UNOBSERVED_LOG_RATE = -40.0


@bare_helper
def log_fit(counts: Floats32, predictor: Floats32, step: float, row: Floats32, dispersion: float) -> float:
    """The terms of the log posterior that depend on the predictor, at predictor + step · row.

    Counts are negative binomial, or Poisson at a dispersion of zero. Most of a run is spent here.
    """
    sums = repeat(0.0)
    shape = 1 / dispersion
    for day in range(0, len(counts), LANES):
        log_rate = clip(load(predictor, day) + step * load(row, day), -EXP_LIMIT, EXP_LIMIT)
        count, rate = load(counts, day), exp(log_rate)
        if dispersion == 0:
            sums += count * log_rate - rate
        else:
            sums += count * log_rate - (count + shape) * log(1.0 + dispersion * rate)
    for term in range(len(counts), len(predictor), LANES):
        coefficient = load(predictor, term) + step * load(row, term)
        sums -= 0.5 * coefficient * coefficient
    return total(sums)


@bare_helper
def project_out(chain: Chain, row: Floats32, terms: int) -> None:
    """Remove from the row what the first rows of the basis can explain."""
    multiply(chain.weighted, row, chain.metric)
    for term in range(terms):
        chain.loadings[term] = dot(chain.weighted, chain.basis[term])
    for start in range(0, len(row), LANES):
        rest = load(row, start)
        for term in range(terms):
            rest -= chain.loadings[term] * load(chain.basis[term], start)
        store(row, start, rest)


@bare_helper
def information(chain: Chain, row: Floats32) -> float:
    multiply(chain.weighted, row, chain.metric)
    return dot(chain.weighted, row)


@bare_helper
def rebase(ego: Ego, chain: Chain) -> None:
    """Take the metric at the present predictor, and make the basis orthonormal under it."""
    for day in range(0, len(ego.counts), LANES):
        rate = exp(clip(load(chain.predictor, day), -EXP_LIMIT, EXP_LIMIT))
        store(chain.metric, day, rate / (1.0 + chain.state.dispersion * rate))
    for term in range(len(ego.counts), len(chain.metric), LANES):
        store(chain.metric, term, repeat(1.0))
    for term in range(len(ego.design)):
        clear(chain.move)
        add_scaled(chain.move, 1.0, ego.design[term])
        for _ in range(2):  # the second pass removes the rounding error of the first
            project_out(chain, chain.move, term)
        clear(chain.basis[term])
        add_scaled(chain.basis[term], 1 / math.sqrt(information(chain, chain.move)), chain.move)


@bare_helper
def start_at_mean(ego: Ego, chain: Chain) -> None:
    """Give every observed day the ego's mean rate, and the others a rate of nothing."""
    observed = ego.design[0, : len(ego.counts)]
    log_mean = math.log(dot(ego.counts, observed) / dot(observed, observed))
    clear(chain.predictor)
    for day in range(0, len(ego.counts), LANES):
        store(chain.predictor, day, (1.0 - load(observed, day)) * _UNOBSERVED_LOG_RATE)
    add_scaled(chain.predictor, log_mean, ego.design[0])


@bare_helper
def climb(ego: Ego, chain: Chain) -> None:
    """Move the self effects to their mode, by Fisher scoring with step halving."""
    state = chain.state
    for _ in range(_NEWTON_STEPS):
        rebase(ego, chain)
        _aim_at_mode(ego, chain)
        state.fit = log_fit(ego.counts, chain.predictor, 0.0, chain.move, state.dispersion)
        step, gain = 2.0, -1.0
        while gain <= 0 and step > 1e-4:
            step /= 2
            gain = log_fit(ego.counts, chain.predictor, step, chain.move, state.dispersion) - state.fit
        if gain > 0:
            add_scaled(chain.predictor, step, chain.move)
            state.fit += gain
        if not gain > _SETTLED_GAIN:
            return


@bare_helper
def _aim_at_mode(ego: Ego, chain: Chain) -> None:
    gradient = chain.weighted
    for day in range(0, len(ego.counts), LANES):
        rate = exp(clip(load(chain.predictor, day), -EXP_LIMIT, EXP_LIMIT))
        store(gradient, day, (load(ego.counts, day) - rate) / (1.0 + chain.state.dispersion * rate))
    for term in range(len(ego.counts), len(gradient), LANES):
        store(gradient, term, 0.0 - load(chain.predictor, term))
    clear(chain.move)
    for term in range(len(chain.basis)):
        add_scaled(chain.move, dot(gradient, chain.basis[term]), chain.basis[term])


@bare_helper
def count_days_above(ego: Ego, chain: Chain) -> None:
    clear(chain.days_above)
    highest = 0
    for day in range(len(ego.counts)):
        count = int(ego.counts[day])
        highest = max(highest, count)
        if count > 0:
            chain.days_above[count - 1] += 1
    for count in range(highest - 1, 0, -1):
        chain.days_above[count - 1] += chain.days_above[count]
    chain.state.highest_count = highest


@bare_helper
def log_normaliser(chain: Chain, dispersion: float) -> float:
    """The negative binomial's terms that `log_fit` leaves out: Σ log(1 + jκ) over days and j < count."""
    sums = repeat(0.0)
    for lane in range(LANES):
        chain.weighted[lane] = lane
    for count in range(0, chain.state.highest_count, LANES):
        sums += load(chain.days_above, count) * log(1.0 + dispersion * (load(chain.weighted, 0) + count))
    return total(sums)
