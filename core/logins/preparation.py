"""Lays out a batch for the kernels, with only the egos and links that have evidence."""

from typing import NamedTuple

import numpy as np

from swaygraph.core.arrays import Bools, Floats, Floats32, Ints, Longs, offsets_of
from swaygraph.core.logins.activity import LAG_DAYS, Activity
from swaygraph.core.logins.batches import Batch
from swaygraph.core.logins.chain import MOST_DAILY_LOGINS, Ego
from swaygraph.core.logins.evidence import can_influence, friend_series, observed_days, without_spikes
from swaygraph.core.logins.lanes import aligned_zeros, padded
from swaygraph.core.logins.priors import Model
from swaygraph.core.logins.sampler import Egos
from swaygraph.core.logins.self_effects import Week, additive_openness, published_terms, robust_terms


class Prepared(NamedTuple):
    fitted: Ints
    """Positions among the batch's egos."""
    egos: Egos
    means: Floats
    """Each fitted ego's mean daily log-ins, weighted by their openness."""
    series: Floats32
    rows: Ints
    """The series of each candidate. In the robust model, an ego's identical friends are one candidate."""
    links: Longs
    """Positions among the batch's links."""
    candidates: Longs
    """The candidate of each of those links."""
    owners: Longs
    """The fitted ego of each of those links."""
    slopes: Floats32


def prepare(batch: Batch, model: Model, spare_terms: int = 0) -> Prepared | None:
    """None if no link of the batch has evidence. Spare terms are empty rows at the end of each design."""
    site, published = batch.activity, model.priors.published
    if len(site.totals) <= LAG_DAYS:
        return None
    observed = observed_days(site.counts[batch.egos], site.totals, published)
    fittable = np.count_nonzero(observed, axis=1) > 0
    links = np.flatnonzero(fittable[batch.owners] & can_influence(site.counts, published)[batch.friends])
    if not len(links):
        return None
    fitted, owners = np.unique(batch.owners[links], return_inverse=True)
    users, rows = np.unique(batch.friends[links], return_inverse=True)
    counts = site.counts[users]
    series = friend_series(counts, site.totals, model.transform)
    kinds = np.arange(len(users)) if published else _kinds(counts)
    _, firsts, candidates = np.unique(owners << 32 | kinds[rows], return_index=True, return_inverse=True)
    # Candidates keep the order of the links, which does not depend on who else is in the batch.
    firsts, candidates = np.unique(firsts[candidates], return_inverse=True)
    stacked, means = _stacked(site.counts[batch.egos[fitted]], observed[fitted], site, model, spare_terms)
    egos = Egos(stacked, offsets_of(owners[firsts].astype(np.int32), len(fitted)), batch.digests[fitted])
    return Prepared(
        fitted,
        egos,
        means,
        series.values,
        rows[firsts].astype(np.int32),
        links,
        candidates,
        owners,
        series.slopes[rows],
    )


def _kinds(counts: Floats32) -> Longs:
    """A number for each row, shared by rows that are equal but for the last day, which causes nothing."""
    multipliers = np.random.default_rng(0).integers(0, 2**64, counts.shape[1] - 1, np.uint64)
    return np.unique(counts[:, :-1].astype(np.uint64) @ multipliers, return_inverse=True)[1]


def _stacked(
    counts: Floats32, observed: Bools, site: Activity, model: Model, spare_terms: int
) -> tuple[Ego, Floats]:
    week, (egos, days) = Week.of(site, observed), observed.shape
    terms = (published_terms if model.priors.published else robust_terms)(counts, week, site)
    width, rows = padded(days), len(terms) + spare_terms
    design = aligned_zeros(egos, rows, width + padded(rows))
    ego = Ego(aligned_zeros(egos, width), aligned_zeros(egos, width), design)
    for index, term in enumerate(terms):
        ego.design[:, index, :days] = term.values * week.observed
        ego.design[:, index, width + index] = 1 / term.spread
    outcome, openness = counts[:, LAG_DAYS:] * week.observed, week.observed
    scale = np.ones((egos, 1), np.float32)
    if model.transform is not None:
        outcome = without_spikes(outcome)
        scale = np.maximum(outcome.max(axis=1, keepdims=True) / MOST_DAILY_LOGINS, scale)
        if model.transform.additive:
            openness = openness * additive_openness(outcome, week)
    ego.counts[:, :days] = np.rint(outcome / scale)
    ego.openness[:, :days] = openness
    return ego, np.vecdot(outcome, openness) / observed.sum(axis=1)
