"""Metropolis moves on one ego's posterior, with the class shares integrated out.

A friend's direction is their smoothed series less what the self effects can explain. So each move of
a friend, of β or of ρ carries the matching change of α with it, which is why these chains mix.
"""

import math
from typing import Any

from swaygraph.core.arrays import Floats32
from swaygraph.core.kernels import bare_helper
from swaygraph.core.logins.activity import LAG_DAYS
from swaygraph.core.logins.chain import Chain, Ego, Friends, Tally
from swaygraph.core.logins.lanes import (
    EXP_LIMIT,
    LANES,
    add_scaled,
    clear,
    load,
    log,
    repeat,
    store,
)
from swaygraph.core.logins.priors import PUBLISHED_DECAYS, PUBLISHED_SPREAD, LogNormal, Priors
from swaygraph.core.logins.regression import information, log_fit, log_normaliser, project_out
from swaygraph.core.randomness import next_uniform

LEAST_DISPERSION = 0.002
"""Below this, float32 cannot tell 1 + κμ from 1 well enough."""

_JUMP_LOG_EFFECTS = (math.log(1e-5), 0.0)


@bare_helper
def uniform(state: Any) -> float:
    state.random, number = next_uniform(state.random)
    return number


@bare_helper
def _shift(counts: Floats32, chain: Chain, step: float, row: Floats32, log_prior_ratio: float) -> bool:
    """Add step · row to the predictor, if Metropolis's rule allows."""
    state = chain.state
    hurdle = math.log(uniform(state)) - log_prior_ratio
    fit = log_fit(counts, chain.predictor, step, row, state.dispersion)
    if not fit - state.fit > hurdle:
        return False
    add_scaled(chain.predictor, step, row)
    state.fit = fit
    return True


@bare_helper
def _log_bell(value: float, prior: LogNormal) -> float:
    distance = (value - prior.mean) / prior.spread
    return -0.5 * distance * distance


@bare_helper
def _log_effect_prior(effect: float, priors: Priors) -> float:
    """The log density of log β. The published one is normalised, as `jump_modes` needs."""
    if not priors.published:
        return _log_bell(math.log(effect), priors.effect)
    scaled = effect / PUBLISHED_SPREAD
    return math.log(scaled * math.sqrt(2 / math.pi)) - 0.5 * scaled * scaled


@bare_helper
def _log_decay_prior(log_decay: float, priors: Priors) -> float:
    if not priors.published:
        return _log_bell(log_decay, priors.decay)
    return log_decay if PUBLISHED_DECAYS[0] < math.exp(log_decay) < PUBLISHED_DECAYS[1] else -math.inf


@bare_helper
def add_lag_weights(weights: Floats32, sign: float, log_decay: float) -> None:
    """Add or subtract weights that fall by exp(-ρ) a day and sum to 1."""
    ratio = math.exp(-math.exp(log_decay))
    series = 0.0
    for _ in range(LAG_DAYS):
        series = 1 + ratio * series
    weight = sign / series
    for lag in range(LAG_DAYS):
        weights[lag] += weight if abs(weight) > 1e-12 else 0.0  # subnormal numbers are slow
        weight *= ratio


@bare_helper
def smooth(series: Floats32, lag_weights: Floats32, openness: Floats32, row: Floats32) -> None:
    """Write the weighted sum of the days before each day."""
    for day in range(0, len(openness), LANES):
        sums = repeat(0.0)
        for lag in range(LAG_DAYS):
            sums += lag_weights[lag] * load(series, day + LAG_DAYS - 1 - lag)
        store(row, day, sums * load(openness, day))
    for term in range(len(openness), len(row), LANES):
        store(row, term, repeat(0.0))


@bare_helper
def aim_friends(ego: Ego, chain: Chain, friends: Friends) -> None:
    """Work out each friend's direction, for the present ρ and basis."""
    for lag in range(LAG_DAYS):
        friends.lag_weights[lag] = 0
    add_lag_weights(friends.lag_weights, 1.0, chain.state.log_decay)
    for friend in range(len(friends.rows)):
        direction = friends.directions[friend]
        smooth(friends.series[friends.rows[friend]], friends.lag_weights, ego.openness, direction)
        project_out(chain, direction, len(chain.basis))


@bare_helper
def _plan_visits(state: Any, tally: Tally, size: int) -> int:
    """List the friends whose rest is over, draw a hurdle for each, and return their number."""
    due = 0
    for friend in range(size):
        tally.visits[due] = friend
        due += (state.sweeps + friend) & (tally.rests[friend] - 1) == 0
    for visit in range(due):
        tally.hurdles[visit] = uniform(state)
    for start in range(0, due, LANES):
        store(tally.hurdles, start, log(load(tally.hurdles, start)))
    return due


@bare_helper
def move_classes(counts: Floats32, chain: Chain, friends: Friends, tally: Tally) -> None:
    """Offer friends another class, and note the odds of influence given that pair of classes."""
    state, members, effects = chain.state, friends.members, friends.effects
    for visit in range(_plan_visits(state, tally, len(friends.rows))):
        friend = tally.visits[visit]
        old = friends.classes[friend]
        new = 0 if len(effects) == 2 else int(uniform(state) * (len(effects) - 1))
        new += new >= old
        step = effects[new] - effects[old]
        fit = log_fit(counts, chain.predictor, step, friends.directions[friend], state.dispersion)
        pull = friends.log_pull[min(new, 1), members[new]] - friends.log_pull[min(old, 1), members[old] - 1]
        log_ratio = fit - state.fit + pull
        tally.log_odds[friend] = log_ratio if old == 0 else -log_ratio if new == 0 else EXP_LIMIT
        tally.root_effects[friend] = math.sqrt(effects[new if old == 0 else old])
        if log_ratio > tally.hurdles[visit]:
            add_scaled(chain.predictor, step, friends.directions[friend])
            state.fit = fit
            friends.classes[friend] = new
            members[old] -= 1
            members[new] += 1


@bare_helper
def swap_rivals(counts: Floats32, chain: Chain, friends: Friends, tally: Tally) -> None:
    """Let look-alikes trade classes, since either one blocks the other from coming in alone."""
    for friend in range(len(friends.rows)):
        rival = tally.rivals[friend]
        if rival < 0 or friends.classes[friend] == friends.classes[rival] or uniform(chain.state) < 0.5:
            continue
        own, other = friends.classes[friend], friends.classes[rival]
        for start in range(0, len(chain.move), LANES):
            difference = load(friends.directions[rival], start) - load(friends.directions[friend], start)
            store(chain.move, start, difference)
        if _shift(counts, chain, friends.effects[own] - friends.effects[other], chain.move, 0.0):
            friends.classes[friend], friends.classes[rival] = other, own


@bare_helper
def move_effects(counts: Floats32, chain: Chain, friends: Friends, priors: Priors) -> None:
    """Move each class's β by a step that suits the prior, and by one that suits the likelihood."""
    for level in range(1, len(friends.effects)):
        clear(chain.move)
        for friend in range(len(friends.rows)):
            if friends.classes[friend] == level:
                add_scaled(chain.move, 1.0, friends.directions[friend])
        for additive in range(2 if friends.members[level] else 1):
            old, noise = friends.effects[level], 5 * (uniform(chain.state) - 0.5)
            if additive:
                new = old + 1.5 * noise / math.sqrt(information(chain, chain.move) + 1)
            else:
                new = old * math.exp(noise * priors.effect.spread)
            if new > 0:
                log_ratio = _log_effect_prior(new, priors) - _log_effect_prior(old, priors)
                log_ratio += math.log(old / new) if additive else 0.0
                if _shift(counts, chain, new - old, chain.move, log_ratio):
                    friends.effects[level] = new


@bare_helper
def move_self_effects(counts: Floats32, chain: Chain, others: int) -> None:
    """Move the intercept, and some of the other terms in turn."""
    for turn in range(1 + others):
        term = 1 + (others * chain.state.sweeps + turn) % (len(chain.basis) - 1) if turn else 0
        _shift(counts, chain, 6 * (uniform(chain.state) - 0.5), chain.basis[term], 0.0)


@bare_helper
def move_dispersion(counts: Floats32, chain: Chain, priors: Priors) -> None:
    state = chain.state
    proposed = state.log_dispersion + (uniform(state) - 0.5) * (1.5 if uniform(state) < 0.5 else 6.0)
    dispersion = LEAST_DISPERSION + math.exp(min(proposed, 10.0))
    fit = log_fit(counts, chain.predictor, 0.0, chain.predictor, dispersion)
    gain = fit + log_normaliser(chain, dispersion) - state.fit - log_normaliser(chain, state.dispersion)
    gain += _log_bell(proposed, priors.dispersion) - _log_bell(state.log_dispersion, priors.dispersion)
    if gain > math.log(uniform(state)):
        state.log_dispersion, state.dispersion, state.fit = proposed, dispersion, fit


@bare_helper
def move_decay(ego: Ego, chain: Chain, friends: Friends, priors: Priors) -> None:
    """Move ρ on the pooled series of the influential friends. The directions are stale afterwards."""
    state = chain.state
    clear(friends.pooled)
    for friend in range(len(friends.rows)):
        level = friends.classes[friend]
        if level > 0:
            add_scaled(friends.pooled, friends.effects[level], friends.series[friends.rows[friend]])
    for width in (5.0, 2.0, 0.5):
        proposed = state.log_decay + width * (uniform(state) - 0.5)
        for lag in range(LAG_DAYS):
            friends.lag_weights[lag] = 0
        add_lag_weights(friends.lag_weights, 1.0, proposed)
        add_lag_weights(friends.lag_weights, -1.0, state.log_decay)
        smooth(friends.pooled, friends.lag_weights, ego.openness, chain.move)
        project_out(chain, chain.move, len(chain.basis))
        log_ratio = _log_decay_prior(proposed, priors) - _log_decay_prior(state.log_decay, priors)
        if _shift(ego.counts, chain, 1.0, chain.move, log_ratio):
            state.log_decay = proposed


@bare_helper
def jump_modes(counts: Floats32, chain: Chain, friends: Friends, priors: Priors) -> None:
    """Cross between the published posterior's two modes: nobody matters, or anybody does with β near 0.

    From nobody, classes are drawn from their prior and each β log-uniformly. Back, each β is from its prior.
    """
    state, size, levels = chain.state, len(friends.rows), len(friends.effects)
    entering = friends.members[0] == size
    if entering:
        _draw_crowd(state, friends)
    log_ratio = math.lgamma(size + levels) - math.lgamma(size + 1) - math.lgamma(levels)  # 1 / P(nobody)
    lowest, highest = _JUMP_LOG_EFFECTS
    for level in range(1, levels):
        reachable = lowest < math.log(friends.effects[level]) < highest
        log_density = -math.log(highest - lowest) if reachable else -math.inf
        log_ratio += _log_effect_prior(friends.effects[level], priors) - log_density
    clear(chain.move)
    for friend in range(size):
        level = friends.classes[friend]
        if level > 0:
            add_scaled(chain.move, friends.effects[level], friends.directions[friend])
    sign = 1.0 if entering else -1.0
    jumped = friends.members[0] < size and _shift(counts, chain, sign, chain.move, sign * log_ratio)
    if jumped != entering:
        _draw_nobody(state, friends)


@bare_helper
def _draw_crowd(state: Any, friends: Friends) -> None:
    levels = len(friends.effects)
    lowest, highest = _JUMP_LOG_EFFECTS
    friends.members[0] = 0
    for level in range(1, levels):
        friends.effects[level] = math.exp(lowest + (highest - lowest) * uniform(state))
    for friend in range(len(friends.rows)):  # Pólya's urn
        ball = int(uniform(state) * (levels + friend))
        level = ball if ball < levels else friends.classes[ball - levels]
        friends.classes[friend] = level
        friends.members[level] += 1


@bare_helper
def _draw_nobody(state: Any, friends: Friends) -> None:
    for friend in range(len(friends.rows)):
        friends.classes[friend] = 0
    friends.members[0] = len(friends.rows)
    for level in range(1, len(friends.effects)):
        radius = math.sqrt(-2 * math.log(uniform(state)))
        friends.effects[level] = PUBLISHED_SPREAD * radius * math.cos(math.pi / 2 * uniform(state))
        friends.members[level] = 0
