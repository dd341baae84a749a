"""How often the model takes strangers for influencers, and the confidence at which that is rare enough."""

import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.special import expit, logit

from swaygraph.core.arrays import Bools, Floats, Floats32, Ints, spans
from swaygraph.core.logins.batches import Batch
from swaygraph.core.logins.options import LoginOptions
from swaygraph.core.logins.survey import Survey
from swaygraph.core.network import Network, link_keys

_REPLACED_SHARE = 0.5
"""Of the friends with no influence. The rest stay, or strangers would be credited with real influence."""
_FEWEST_REPLACED = 100
_FEWEST_STRANGERS = 12_000
_MOST_STRANGERS = 20_000
_MOST_FITS = 3000
_PUBLISHED_EFFORT = 0.125
"""The published model has a fixed threshold and slower chains, so a smaller placebo serves."""
_RANK_REACHES = (8, 8, 16, 16, 32, 64)
_DOUBT_HEEDED = 0.5
"""However clean the placebo, this part of the doubt that the confidences admit counts as false edges."""
_TAIL_LINKS = 20
_SURE_LOG_ODDS = 30.0


class Placebo(NamedTuple):
    batch: Batch
    strangers: Bools
    """Which of the batch's links lead to a stranger."""


def placebo_of(network: Network, survey: Survey, confidence: Floats, options: LoginOptions) -> Placebo:
    """The sampled egos, over and over, each time with some friends replaced by strangers of like activity."""
    rng, sample = np.random.default_rng(options.seed), survey.sample
    effort = _PUBLISHED_EFFORT if options.model == "paper" else 1
    wanted = np.clip(len(sample.friends), _FEWEST_STRANGERS, _MOST_STRANGERS) / _REPLACED_SHARE
    fits = math.ceil(effort * min(len(sample.egos) * wanted / len(sample.friends), _MOST_FITS))
    copies = np.arange(fits, dtype=np.int32) % len(sample.egos)
    links = spans(sample.offsets, copies)
    batch = sample._replace(
        egos=sample.egos[copies],
        digests=rng.integers(0, 2**64, fits, np.uint64),
        offsets=np.concatenate(([0], np.cumsum(np.diff(sample.offsets)[copies]))),
        friends=sample.friends[links],
    )
    replaced = rng.random(len(links)) < _REPLACED_SHARE * (1 - confidence[links])
    if replaced.sum() < _FEWEST_REPLACED:  # nearly every friend is influential
        replaced = rng.random(len(links)) < _REPLACED_SHARE
    strangers, found = _find_strangers(network, survey, batch, replaced, rng)
    batch.friends[replaced] = strangers
    batch = batch.part(0, fits)

    unmatched, counts = np.flatnonzero(replaced)[~found], batch.activity.counts
    stand_ins = _weeks_later(counts[batch.friends[unmatched]], rng)
    batch.friends[unmatched] = len(counts) + np.arange(len(unmatched))
    activity = batch.activity._replace(counts=np.concatenate((counts, stand_ins)))
    return Placebo(batch._replace(activity=activity), replaced)


def _find_strangers(
    network: Network, survey: Survey, batch: Batch, replaced: Bools, rng: Generator
) -> tuple[Ints, Bools]:
    """A stranger for each replaced friend, and whether one was found. If not, the friend is returned."""
    counts, owners, chosen = batch.activity.counts, batch.owners[replaced], batch.friends[replaced]
    totals = counts[survey.strangers].sum(axis=1)
    order = np.argsort(totals, kind="stable")
    own_totals = counts[chosen].sum(axis=1)
    below, up_to = (np.searchsorted(totals[order], own_totals, side) for side in ("left", "right"))
    ranks = rng.integers(below, up_to, endpoint=True)
    known = Batch.of(network, batch.activity, survey.sample.egos)
    acquainted = np.concatenate(
        (link_keys(known.friends, known.egos[known.owners]), link_keys(known.egos, known.egos))
    )
    found = np.zeros(len(chosen), np.bool_)
    for reach in _RANK_REACHES:
        nearby = np.clip(ranks + rng.integers(-reach, reach + 1, len(ranks)), 0, len(order) - 1)
        chosen_now = np.where(found, chosen, survey.strangers[order[nearby]])
        _, which, repeats = np.unique(link_keys(chosen_now, owners), return_inverse=True, return_counts=True)
        suits = (repeats[which] == 1) & ~np.isin(link_keys(chosen_now, batch.egos[owners]), acquainted)
        chosen, found = np.where(suits, chosen_now, chosen), found | suits
    return chosen, found


def _weeks_later(counts: Floats32, rng: Generator) -> Floats32:
    """Stand-ins for where everyone knows everyone: the friend's own series, rotated by whole weeks."""
    days = counts.shape[1]
    shifts = 7 * rng.integers(2, max(days // 7 - 1, 3), len(counts))
    return np.take_along_axis(counts, (np.arange(days) - shifts[:, None]) % days, axis=1)


class Confidences(NamedTuple):
    friends: Floats
    """Of the sampled real links."""
    strangers: Floats
    site_links: int

    def false_share(self, thresholds: Floats) -> Floats:
        """The estimated share of false edges among those above each threshold, on the whole site."""
        ranked = np.sort(self.friends)[::-1]
        passing = np.searchsorted(-ranked, -thresholds)
        # Where no sampled link passes, assume that just one link of the site does.
        edge_rate = np.maximum(passing / len(ranked), 1 / self.site_links)
        by_placebo = self.stranger_rate(thresholds) * (1 - ranked.mean()) / edge_rate
        doubt = np.where(
            passing > 0, np.cumsum(1 - ranked)[passing - 1] / np.maximum(passing, 1), 1 - thresholds
        )
        share: Floats = np.clip(by_placebo, _DOUBT_HEEDED * doubt, 1)
        return share

    def stranger_rate(self, thresholds: Floats) -> Floats:
        """The share of strangers above each threshold, plus half its standard error.

        Beyond the few highest, log odds get an exponential tail, so that a lone strong edge can be judged.
        """
        ranked, levels = np.sort(_log_odds(self.strangers))[::-1], _log_odds(thresholds)
        counted = np.searchsorted(-ranked, -levels)
        tail = ranked[: _TAIL_LINKS + 1]
        scale = max(float(np.mean(tail - tail[-1])), 1.0)
        smoothed = len(tail) * np.exp(np.minimum(tail[-1] - levels, 0) / scale)
        expected = np.maximum(counted, smoothed)
        rate: Floats = (expected + np.minimum(np.sqrt(expected), expected) / 2) / len(ranked)
        return rate

    def threshold(self, false_share: float) -> float:
        """The lowest confidence from 0.5 up that keeps false edges within this share, or else 1."""
        thresholds = expit(np.arange(0, _SURE_LOG_ODDS, 0.05))
        return float(thresholds[self.false_share(thresholds) <= false_share].min(initial=1.0))


def _log_odds(confidence: Floats) -> Floats:
    odds: Floats = np.clip(logit(confidence), -_SURE_LOG_ODDS, _SURE_LOG_ODDS)
    return odds
