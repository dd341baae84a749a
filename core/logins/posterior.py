"""The posterior of a batch of egos."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from swaygraph.core.arrays import Bools, Floats, Floats32, Ints, Longs, offsets_of
from swaygraph.core.logins.activity import LAG_DAYS
from swaygraph.core.logins.batches import Batch
from swaygraph.core.logins.chain import EFFECT, IN, OUT, ROOT, new_chain, new_friends, new_tally
from swaygraph.core.logins.evidence import active_enough, ego_rows, friend_series, observed_days
from swaygraph.core.logins.lanes import aligned_zeros
from swaygraph.core.logins.priors import Model
from swaygraph.core.logins.sampler import DRAW, Egos, Plan, Samples, sample


class Prepared(NamedTuple):
    """The egos and links of a batch that have evidence, ready for a kernel."""

    fitted: Longs
    """Positions among the batch's egos."""
    egos: Egos
    means: Floats
    """Each fitted ego's mean daily log-ins."""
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


def prepare(batch: Batch, model: Model) -> Prepared | None:
    """None if no link of the batch has evidence."""
    site, published = batch.activity, model.priors.published
    if len(site.totals) <= LAG_DAYS:
        return None
    observed = observed_days(site.counts[batch.egos], site.totals, published)
    owners = batch.owners
    links = np.flatnonzero(
        observed.any(axis=1)[owners] & can_influence(site.counts, published)[batch.friends]
    )
    if not len(links):
        return None
    fitted, owners = np.unique(owners[links], return_inverse=True)
    users, rows = np.unique(batch.friends[links], return_inverse=True)
    series = friend_series(site.counts[users], site.totals, model.transform)
    kinds = np.arange(len(users)) if published else _kinds(site.counts[users])
    _, firsts, candidates = np.unique(owners << 32 | kinds[rows], return_index=True, return_inverse=True)
    # Candidates keep the order of the links, which does not depend on who else is in the batch.
    firsts, candidates = np.unique(firsts[candidates], return_inverse=True)
    own, observed = site.counts[batch.egos[fitted]], observed[fitted]
    counts, mask, design = ego_rows(own, observed, site, published)
    offsets = offsets_of(owners[firsts].astype(np.int32), len(fitted))
    return Prepared(
        fitted=fitted,
        egos=Egos(counts, mask, design, offsets, batch.digests[fitted]),
        means=np.mean(own[:, LAG_DAYS:], axis=1, where=observed, dtype=np.float64),
        series=series.values,
        rows=rows[firsts].astype(np.int32),
        links=links,
        candidates=candidates,
        owners=owners,
        slopes=series.slopes[rows],
    )


def can_influence(counts: Floats32, published: bool) -> Bools:
    """Whether each user's counts vary enough, on the days that precede another, to be told from the intercept."""
    causes = counts[:, :-1]
    usable: Bools = active_enough(causes, published) & (causes != causes[:, :1]).any(axis=1)
    return usable


def _kinds(counts: Floats32) -> Longs:
    """A number for each row, shared by rows that are equal but for the last day, which causes nothing."""
    multipliers = np.random.default_rng(0).integers(0, 2**64, counts.shape[1] - 1, np.uint64)
    return np.unique(counts[:, :-1].astype(np.uint64) @ multipliers, return_inverse=True)[1]


def posterior_of(prepared: Prepared, model: Model, plan: Plan) -> Posterior:
    egos, count = prepared.egos, len(prepared.fitted)
    most, width = int(np.diff(egos.offsets).max()), egos.design.shape[2]
    friends = new_friends(prepared.series, prepared.rows, most=most, width=width, classes=model.classes)
    samples = Samples(
        sums=np.zeros((len(prepared.rows), 4)),
        draws=np.zeros((count, plan.shortest), DRAW),
        predictors=aligned_zeros(count, width),
        rounds=np.zeros(count, np.int32),
        errors=np.zeros(count),
    )
    sample(egos, model.priors, plan, (new_chain(egos.design), friends, new_tally(most)), samples)
    sums = samples.sums[prepared.candidates].T + np.finfo(np.float64).tiny
    twins = np.bincount(prepared.candidates)[prepared.candidates]
    return Posterior(
        prepared=prepared,
        confidence=sums[IN] / (sums[IN] + sums[OUT]) / twins,
        effect=sums[EFFECT] / sums[IN] * prepared.slopes,
        root_effect=sums[ROOT] / sums[IN] * np.sqrt(prepared.slopes),
        draws=samples.draws,
        log_rates=samples.predictors[:, : egos.counts.shape[1]] / samples.rounds[:, None],
        rounds=samples.rounds,
        errors=samples.errors,
    )
