"""The Gibbs sampler of Trusov, Bodapati and Bucklin as they describe it, compiled with Numba."""

import numpy as np
from numba import njit

LAGS = 7
PRIOR_PRECISION = 1 / 100
compiled = njit(cache=True, fastmath=True, error_model="numpy")


def self_effects(ego):
    """The intercept, six weekdays and yesterday's log-ins."""
    days = np.arange(LAGS, len(ego))
    weekdays = ((days + 3) % 7 == weekday for weekday in range(1, 7))
    return np.column_stack([np.ones(len(days)), *weekdays, ego[LAGS - 1 : -1]])


@compiled
def smoothed(friends, decay):
    weights = np.exp(-decay * np.arange(LAGS))
    weights /= weights.sum()
    series = np.zeros((len(friends), friends.shape[1] - LAGS))
    for friend in range(len(friends)):
        for lag in range(LAGS):
            for day in range(series.shape[1]):
                series[friend, day] += weights[lag] * friends[friend, day + LAGS - 1 - lag]
    return series


@compiled
def log_likelihood(counts, log_rates, step, change):
    total = 0.0
    for day in range(len(counts)):
        log_rate = log_rates[day] + step * change[day]
        total += counts[day] * log_rate - np.exp(log_rate)
    return total


@compiled
def draw_coefficients(counts, design, coefficients):
    """Independence Metropolis-Hastings from a normal at the conditional mode. The last one is β."""
    mode = coefficients.copy()
    for _ in range(20):
        rates = np.exp(design @ mode)
        hessian = (design.T * rates) @ design + PRIOR_PRECISION * np.eye(len(mode))
        step = np.linalg.solve(hessian, (counts - rates) @ design - PRIOR_PRECISION * mode)
        mode += step / max(1.0, np.abs(step).max())
        if np.abs(step).max() < 1e-3:
            break
    proposed = mode + np.linalg.solve(np.linalg.cholesky(hessian).T, np.random.randn(len(mode)))
    log_ratio = 0.0
    for sign, point in ((1, proposed), (-1, coefficients)):
        log_posterior = (
            log_likelihood(counts, design @ point, 0.0, counts) - PRIOR_PRECISION * point @ point / 2
        )
        log_ratio += sign * (log_posterior + (point - mode) @ hessian @ (point - mode) / 2)
    return proposed if proposed[-1] > 0 and np.log(np.random.rand()) < log_ratio else coefficients


@compiled
def draw_inclusions(counts, log_rates, effect, series, included, share):
    fit = log_likelihood(counts, log_rates, 0.0, counts)
    for friend in np.random.permutation(len(series)):
        sign = 1 - 2 * included[friend]
        flipped = log_likelihood(counts, log_rates, sign * effect, series[friend])
        if np.random.rand() < 1 / (1 + np.exp(fit - flipped - sign * np.log(share / (1 - share)))):
            included[friend] += sign
            log_rates += sign * effect * series[friend]
            fit = flipped
    return fit


@compiled
def inclusion_probabilities(counts, terms, friends, iterations, seed):
    """Four fifths of the iterations are burnt, as in the paper's simulations."""
    np.random.seed(seed)
    burnt, design = iterations * 4 // 5, np.hstack((terms, np.zeros((len(counts), 1))))
    coefficients, included, sums = np.zeros(design.shape[1]), np.zeros(len(friends)), np.zeros(len(friends))
    coefficients[0], coefficients[-1] = np.log(counts.mean()), 0.05
    share, decay, stride, accepted = 0.1, 1.0, 0.5, 0
    series = smoothed(friends, decay)
    for iteration in range(iterations):
        design[:, -1] = included @ series
        coefficients = draw_coefficients(counts, design, coefficients)
        fit = draw_inclusions(counts, design @ coefficients, coefficients[-1], series, included, share)
        share = np.random.beta(1 + included.sum(), 1 + len(friends) - included.sum())
        proposed = decay + stride * np.random.randn()
        if 0.01 < proposed < 5:
            pooled = smoothed((included @ friends).reshape(1, -1), proposed)[0]
            gain = log_likelihood(counts, terms @ coefficients[:-1], coefficients[-1], pooled) - fit
            if np.log(np.random.rand()) < gain:
                decay, series, accepted = proposed, smoothed(friends, proposed), accepted + 1
        if iteration >= burnt:
            sums += included
        elif iteration % 100 == 99:
            stride *= 1.3 if accepted > 45 else 0.75 if accepted < 25 else 1.0
            accepted = 0
    return sums / (iterations - burnt)
