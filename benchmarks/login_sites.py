"""Sites on which the truth about log-in influence is known."""

from datetime import date
from typing import NamedTuple

import numpy as np
import polars as pl

from swaygraph.core.executors import SERIAL
from swaygraph.core.logins.activity import LAG_DAYS, Activity
from swaygraph.core.logins.fit import fit_egos, learn_site
from swaygraph.core.logins.options import LoginOptions
from swaygraph.core.network import Network

MEAN_LOGINS = 2.48
"""The daily mean in the paper's simulations."""

WINDOW_ENDS = {"email-eu": date(1971, 6, 14), "manufacturing": date(2010, 9, 30)}


class KnownSite(NamedTuple):
    network: Network
    activity: Activity
    weights: np.ndarray
    """For each link, the true log-ins per log-in."""


def known_site(counts, sources, targets, weights):
    """The links must be sorted by target and then by source."""
    digests = np.random.default_rng(0).integers(0, 2**64, len(counts), np.uint64)
    network = Network.from_links(digests, np.int32(sources), np.int32(targets))
    totals = counts.sum(axis=0, dtype=np.float64)
    activity = Activity(np.asarray(counts, np.float32), totals, 0, np.zeros((0, len(totals))))
    return KnownSite(network, activity, np.asarray(weights, float))


def fitted(site, executor=SERIAL, **settings):
    """What was learned about the site, and the estimates for all users."""
    options = LoginOptions(**settings)
    learned = learn_site(site.network, site.activity, options, executor)
    return learned, fit_egos(site.network, site.activity, learned, site.network.users, options, executor)


def lagged(counts, decay):
    """The paper's smoothed series, for the days after the lag days."""
    weights = np.exp(-decay * np.arange(LAG_DAYS))
    days = counts.shape[-1] - LAG_DAYS
    shifted = (counts[..., LAG_DAYS - 1 - lag :][..., :days] for lag in range(LAG_DAYS))
    return sum(weight * series for weight, series in zip(weights / weights.sum(), shifted, strict=True))


def wandering_counts(rng, users, days):
    """Users whose rates differ, and drift from day to day."""
    drift = np.empty((days, users), np.float32)
    drift[0] = rng.normal(0, 0.5, users)
    for day in range(1, days):
        drift[day] = 0.6 * drift[day - 1] + rng.normal(0, 0.4, users)
    rates = MEAN_LOGINS * rng.lognormal(-0.18, 0.6, (users, 1))
    return rng.poisson(rates * np.exp(drift.T - 0.125))


def influenced_counts(rng, friends, effects, decay):
    """An ego drawn from the published model, scaled to the usual mean."""
    log_rate = effects @ lagged(friends, decay)
    log_rate += 0.1 * (np.arange(len(log_rate)) % 7 >= 5)
    rate = np.exp(log_rate - log_rate.max())
    return rng.poisson(MEAN_LOGINS * np.concatenate((np.ones(LAG_DAYS), rate / rate.mean())))


def model_site(rng, effects, days=85):
    """One ego for each row of effects, then their friends, who are nobody else's."""
    egos, friends = effects.shape
    others = wandering_counts(rng, egos * friends, days + LAG_DAYS)
    circles = zip(np.split(others, egos), effects, strict=True)
    own = np.array([influenced_counts(rng, *circle, rng.choice([0.25, 2.2])) for circle in circles])
    targets = np.repeat(np.arange(egos), friends)
    return known_site(
        np.vstack((own, others)), egos + np.arange(len(others)), targets, MEAN_LOGINS * effects.ravel()
    )


def shared_effects(rng, egos, friends, share, effect):
    chosen = np.tile(np.arange(friends) < round(share * friends), (egos, 1))
    return effect * rng.permuted(chosen, axis=1)


def bursty_counts(rng, users=1000, days=91):
    """Nobody influences anybody, but the site grows eightfold, and users burst, drift, join and leave."""
    day = np.arange(days)
    site = 8 ** (day / days) * np.where(day % 7 >= 5, 0.4, 1.0) * rng.lognormal(0, 0.25, days)
    mood = np.cumsum(rng.normal(0, 0.12, (users, days)), axis=1)
    present = (day >= rng.integers(-3 * days, days, (users, 1))) & (
        day < rng.integers(0, 6 * days, (users, 1))
    )
    rate = rng.lognormal(-0.5, 1, (users, 1)) * site ** rng.uniform(0.3, 1.5, (users, 1)) * np.exp(mood)
    return rng.poisson(rate * present * rng.gamma(0.4, 1 / 0.4, (users, days)))


def real_counts(folder, name, days=91):
    """Each user's daily counts in a window of a data set."""
    events = pl.read_csv(folder / name / "logins.csv.gz")
    times = (
        pl.from_epoch("time")
        if events["time"].dtype.is_numeric()
        else pl.col("time").str.to_datetime(time_zone="UTC")
    )
    day = (times.dt.date() - WINDOW_ENDS[name]).dt.total_days() + days
    user, day = events.select(pl.col("user").rank("dense") - 1, day=day).filter(
        pl.col("day").is_between(0, days - 1)
    )
    counts = np.zeros((user.max() + 1, days))
    np.add.at(counts, (user.to_numpy(), day.to_numpy()), 1)
    return counts


def stranger_site(rng, counts, *, planted=0, copies=1, strangers=20, active_days=15):
    """Copies of the active users, each linked to random others.

    The first `planted` of those each add half of the ego's mean, following their own lagged series.
    """
    counts = counts[np.count_nonzero(counts, axis=1) >= active_days]
    originals = np.tile(np.arange(len(counts)), copies)
    egos, sources, weights = counts[originals].astype(float), [], []
    for ego, original in zip(egos, originals, strict=True):
        chosen = rng.choice(np.delete(np.arange(len(counts)), original), strangers, replace=False)
        series = lagged(counts[chosen], 2.2)
        weight = (np.arange(strangers) < planted) * ego.mean() / 2 / series.mean(axis=1)
        ego[LAG_DAYS:] += rng.poisson(weight @ series)
        sources.append(np.sort(chosen))
        weights.append(weight[np.argsort(chosen)])
    targets = len(counts) + np.repeat(np.arange(len(egos)), strangers)
    return known_site(np.vstack((counts, egos)), np.concatenate(sources), targets, np.concatenate(weights))
