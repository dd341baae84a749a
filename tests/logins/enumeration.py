"""One ego's posterior the slow way: every assignment of classes, grids over β, ρ and κ, and Laplace for α."""

from itertools import product
from typing import NamedTuple

import numpy as np
from scipy import stats
from scipy.special import gammaln, logsumexp


class Grid(NamedTuple):
    points: np.ndarray
    masses: np.ndarray


class Problem(NamedTuple):
    counts: np.ndarray
    design: np.ndarray
    """Days by self effects, the intercept first."""
    spreads: np.ndarray
    series: np.ndarray
    """Friends by days, with seven more days in front."""
    openness: np.ndarray
    concentrations: np.ndarray
    effects: Grid
    decays: Grid
    dispersions: Grid


def grid(distribution, lowest, highest, count):
    edges = np.geomspace(lowest, highest, count + 1)
    return Grid(np.sqrt(edges[1:] * edges[:-1]), np.diff(distribution.cdf(edges)))


def published_problem(ego, friends, classes=2, effect_points=50):
    """As in the paper, for a window that starts on a Thursday."""
    days = np.arange(7, len(ego))
    design = np.column_stack([np.ones(len(days)), *((days + 3) % 7 == day for day in range(1, 7)), ego[6:-1]])
    return Problem(
        counts=ego[7:],
        design=design,
        spreads=np.full(8, 10.0),
        series=friends,
        openness=np.ones(len(days)),
        concentrations=np.ones(classes),
        effects=grid(stats.halfnorm(scale=10), 1e-3, 1.0, effect_points),
        decays=grid(stats.uniform(0.01, 4.99), 0.01, 5, 10),
        dispersions=Grid(np.array([1e-7]), np.ones(1)),
    )


def posterior(problem):
    """For each friend, the probability of influence and the mean of βγ."""
    friends, classes = len(problem.series), len(problem.concentrations)
    log_masses, effects = [], []
    for assignment in map(np.array, product(range(classes), repeat=friends)):
        members = np.bincount(assignment, minlength=classes)
        used = [level for level in range(1, classes) if members[level]]
        choices = np.array(list(product(range(len(problem.effects.points)), repeat=len(used))), int)
        levels = np.zeros((len(choices), classes))
        levels[:, used] = problem.effects.points[choices]
        log_prior = gammaln(members + problem.concentrations).sum() + np.log(
            problem.effects.masses[choices]
        ).sum(1)
        effects.append(levels[:, assignment])
        log_masses.append(log_prior + _log_evidence(problem, effects[-1]))
    log_masses, effects = np.concatenate(log_masses), np.concatenate(effects)
    masses = np.exp(log_masses - logsumexp(log_masses))
    return masses @ (effects > 0), masses @ effects


def _log_evidence(problem, effects):
    terms = []
    for decay, decay_mass in zip(*problem.decays, strict=True):
        weights = np.exp(-decay * np.arange(1, 8))
        smoothed = [np.convolve(series, weights / weights.sum(), "valid")[:-1] for series in problem.series]
        offsets = effects @ smoothed * problem.openness
        for dispersion, mass in zip(*problem.dispersions, strict=True):
            terms.append(np.log(decay_mass * mass) + _laplace(problem, offsets, dispersion))
    return logsumexp(terms, axis=0)


def _laplace(problem, offsets, dispersion):
    counts, design, precision = problem.counts, problem.design, problem.spreads**-2.0
    pairs = (design[:, :, None] * design[:, None, :]).reshape(len(counts), -1)
    alpha = np.zeros((len(offsets), design.shape[1]))
    alpha[:, 0] = np.log(counts.sum()) - logsumexp(offsets, axis=1)
    for _ in range(8):
        rate = np.exp(offsets + alpha @ design.T)
        curvature = rate * (1 + dispersion * counts) / (1 + dispersion * rate) ** 2
        hessian = (curvature @ pairs).reshape(-1, *precision.shape * 2) + np.diag(precision)
        gradient = (counts - rate) / (1 + dispersion * rate) @ design - precision * alpha
        step = np.linalg.solve(hessian, gradient[..., None])[..., 0]
        alpha += step / np.maximum(np.abs(step).max(axis=1, keepdims=True), 1)
    rate = np.exp(offsets + alpha @ design.T)
    fit = stats.nbinom.logpmf(counts, 1 / dispersion, 1 / (1 + dispersion * rate)).sum(axis=1)
    return fit - alpha**2 @ precision / 2 - np.linalg.slogdet(hessian)[1] / 2
