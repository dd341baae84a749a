"""Runs each ego's chain until its own error is small."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from swaygraph.core.arrays import Digests, Floats, Floats32, Ints, Longs
from swaygraph.core.kernels import bare_helper, bare_kernel
from swaygraph.core.logins import moves
from swaygraph.core.logins.chain import BATCHES, EFFECT, IN, OUT, ROOT, Chain, Ego, Friends, Tally
from swaygraph.core.logins.lanes import (
    EXP_LIMIT,
    LANES,
    add_scaled,
    clear,
    clip,
    dot,
    exp,
    load,
    multiply,
    store,
)
from swaygraph.core.logins.priors import Priors
from swaygraph.core.logins.regression import (
    climb,
    count_days_above,
    information,
    log_normaliser,
    start_at_mean,
)
from swaygraph.core.randomness import stream

SWEEPS_PER_ROUND = 8
CROWD = 250
"""In the robust model, the expected number of influential friends stops growing at this many friends."""
WORST_TO_RMS = 3.0
"""No single confidence may have an error above this multiple of the RMS error asked for."""

DRAW = np.dtype(
    [(name, np.float64) for name in ("influential", "effect", "decay", "dispersion", "log_likelihood")]
)
"""One draw for an ego: the number of influential friends, then the logarithms of β, ρ and κ."""

_STARTING_DISPERSION = 0.3
_LIKELY = 0.25
_RESTLESS = 0.04


class Plan(NamedTuple):
    """How to sample. Lengths are in rounds, and a run doubles from `shortest` while its error is large."""

    seed: int
    warm_up: int
    shortest: int
    longest: int
    error: float
    self_moves: int = 2
    """Self effects moved in a sweep. Confidences hardly depend on them, but the deviance does."""
    everyone: bool = False
    """Hold all friends influential."""


class Egos(NamedTuple):
    stacked: Ego
    """Each array has a first axis for the ego."""
    offsets: Longs
    """The friends of ego e are `offsets[e]:offsets[e + 1]`."""
    digests: Digests


class Samples(NamedTuple):
    sums: Floats
    """For each friend of each ego, the sums over sweeps that `IN`, `OUT`, `ROOT` and `EFFECT` name."""
    draws: NDArray[Any]
    """For each ego, a draw from each of the last rounds."""
    predictors: Floats32
    """For each ego, the sum of the predictor over rounds."""
    rounds: Ints
    errors: Floats


@bare_kernel
def sample(
    egos: Egos, priors: Priors, plan: Plan, workspace: tuple[Chain, Friends, Tally], samples: Samples
) -> None:
    """Fill `samples`, which starts as zeros. The workspace's friends hold the rows of all egos."""
    chain, pool, tally = workspace
    for index in range(len(egos.digests)):
        ego = ego_at(egos.stacked, index)
        first, end = egos.offsets[index], egos.offsets[index + 1]
        friends = Friends(pool.series, pool.rows[first:end], *pool[2:])
        sums = samples.sums[first:end]
        chain.state.random = stream(plan.seed, egos.digests[index])
        _start_chain(ego, chain, priors)
        _start_friends(friends, tally, priors, plan.everyone)

        done, goal = -plan.warm_up, plan.shortest
        while done < goal:
            if done <= 0:
                climb(ego, chain)
            _run_round(ego, chain, friends, tally, priors, plan)
            if done >= 0:
                _bank(tally, sums, done * BATCHES // goal)
                _record(ego, chain, friends, samples.draws[index, done % plan.shortest])
                add_scaled(samples.predictors[index], 1.0, chain.predictor)
            done += 1
            if done == goal:
                samples.errors[index] = _error(tally.batch_sums[: end - first], done)
                if samples.errors[index] > plan.error and goal < plan.longest:
                    goal *= 2
                    _halve_batches(tally.batch_sums[: end - first])
            if done == 0 or 2 * done == goal:
                _find_rivals(chain, friends, tally)
                if not priors.published:
                    _set_rests(tally, sums, done)
        samples.rounds[index] = done


@bare_helper
def ego_at(stacked: Ego, index: int) -> Ego:
    return Ego(stacked.counts[index], stacked.openness[index], stacked.design[index])


@bare_helper
def _start_chain(ego: Ego, chain: Chain, priors: Priors) -> None:
    state = chain.state
    state.sweeps = state.highest_count = 0
    state.log_decay = priors.decay.mean
    state.log_dispersion = math.log(_STARTING_DISPERSION)
    state.dispersion = 0.0 if priors.published else moves.LEAST_DISPERSION + _STARTING_DISPERSION
    if not priors.published:
        count_days_above(ego, chain)
    start_at_mean(ego, chain)


@bare_helper
def _start_friends(friends: Friends, tally: Tally, priors: Priors, everyone: bool) -> None:
    size, levels = len(friends.rows), len(friends.effects)
    for level in range(levels):
        friends.members[level] = size if level == everyone else 0
        friends.effects[level] = math.exp(priors.effect.mean) * level * 2 / levels
    if everyone:
        friends.effects[1] = 1e-6  # the predictor starts without them
    ignored = priors.ignored if priors.published else priors.ignored * max(1.0, size / CROWD)
    for friend in range(size):
        friends.classes[friend] = everyone
        friends.log_pull[0, friend] = math.log(friend + ignored)
        friends.log_pull[1, friend] = math.log(friend + priors.influential / (levels - 1))
        tally.rests[friend], tally.rivals[friend] = 1, -1
        for batch in range(BATCHES):
            tally.batch_sums[friend, batch] = 0


@bare_helper
def _run_round(ego: Ego, chain: Chain, friends: Friends, tally: Tally, priors: Priors, plan: Plan) -> None:
    """A few sweeps at one ρ, as a new ρ means new directions for all friends."""
    moves.move_decay(ego, chain, friends, priors)
    moves.aim_friends(ego, chain, friends)
    for kind in range(len(tally.round_sums)):
        clear(tally.round_sums[kind, : len(friends.rows)])
    for _ in range(SWEEPS_PER_ROUND):
        chain.state.sweeps += 1
        if not priors.published:
            moves.move_dispersion(ego.counts, chain, priors)
        if not plan.everyone:
            moves.move_classes(ego.counts, chain, friends, tally)
            _add_conditionals(tally, len(friends.rows))
            moves.swap_rivals(ego.counts, chain, friends, tally)
            if priors.published:
                moves.jump_modes(ego.counts, chain, friends, priors)
        moves.move_effects(ego.counts, chain, friends, priors)
        moves.move_self_effects(ego.counts, chain, plan.self_moves)


@bare_helper
def _add_conditionals(tally: Tally, size: int) -> None:
    """Sum probabilities instead of draws. Both are kept, so that either stays exact when tiny."""
    sums = tally.round_sums
    for start in range(0, size, LANES):
        odds = exp(clip(load(tally.log_odds, start), -EXP_LIMIT, EXP_LIMIT))
        ignored = 1.0 / (1.0 + odds)
        influential, root = odds * ignored, load(tally.root_effects, start)
        store(sums[IN], start, load(sums[IN], start) + influential)
        store(sums[OUT], start, load(sums[OUT], start) + ignored)
        store(sums[ROOT], start, load(sums[ROOT], start) + influential * root)
        store(sums[EFFECT], start, load(sums[EFFECT], start) + influential * root * root)


@bare_helper
def _bank(tally: Tally, sums: Floats, batch: int) -> None:
    for friend in range(len(sums)):
        tally.batch_sums[friend, batch] += tally.round_sums[IN, friend]
        for kind in range(len(tally.round_sums)):
            sums[friend, kind] += tally.round_sums[kind, friend]


@bare_helper
def _set_rests(tally: Tally, sums: Floats, rounds: int) -> None:
    """Rests change only when a run doubles, since following the present state would bias the chain."""
    for friend in range(len(sums)):
        influential = sums[friend, IN] / rounds if rounds > 0 else tally.round_sums[IN, friend]
        rest = 1
        while rest < SWEEPS_PER_ROUND and rest * rest * influential < _RESTLESS * SWEEPS_PER_ROUND:
            rest *= 2
        tally.rests[friend] = rest


@bare_helper
def _record(ego: Ego, chain: Chain, friends: Friends, draw: Any) -> None:
    state, coefficients = chain.state, chain.predictor[len(ego.counts) :]
    draw.influential = len(friends.rows) - friends.members[0]
    draw.effect = math.log(friends.effects[1])
    draw.decay = state.log_decay
    draw.dispersion = state.log_dispersion
    log_prior = -0.5 * dot(coefficients, coefficients)
    draw.log_likelihood = state.fit - log_prior + log_normaliser(chain, state.dispersion)


@bare_helper
def _error(batch_sums: Floats, rounds: int) -> float:
    """The Monte Carlo error of the confidences, from batch means: the RMS, unless one friend is far worse."""
    summed = worst = 0.0
    for friend in range(len(batch_sums)):
        linear = square = 0.0
        for batch in range(BATCHES):
            mean = batch_sums[friend, batch] * BATCHES / (rounds * SWEEPS_PER_ROUND)
            linear += mean
            square += mean * mean
        variance = (square - linear * linear / BATCHES) / (BATCHES * (BATCHES - 1))
        summed += variance / len(batch_sums)
        worst = max(worst, variance)
    return math.sqrt(max(summed, worst / (WORST_TO_RMS * WORST_TO_RMS)))


@bare_helper
def _halve_batches(batch_sums: Floats) -> None:
    for friend in range(len(batch_sums)):
        sums = batch_sums[friend]
        for batch in range(BATCHES):
            sums[batch] = sums[2 * batch] + sums[2 * batch + 1] if 2 * batch < BATCHES else 0.0


@bare_helper
def _find_rivals(chain: Chain, friends: Friends, tally: Tally) -> None:
    """Pair each friend who was likely in the last round with the one whose direction is nearest."""
    size, searches = len(friends.rows), 0
    for friend in range(size):
        if tally.rivals[friend] >= 0 or tally.round_sums[IN, friend] < _LIKELY * SWEEPS_PER_ROUND:
            continue
        if searches == 0:
            for other in range(size):
                tally.hurdles[other] = information(chain, friends.directions[other])
        searches += 1
        if searches > CROWD:
            return
        multiply(chain.move, friends.directions[friend], chain.metric)
        nearest = math.inf
        for other in range(size):
            distance = tally.hurdles[other] - 2 * dot(chain.move, friends.directions[other])
            if other != friend and distance < nearest:
                nearest, tally.rivals[friend] = distance, other
