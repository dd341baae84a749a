"""The arrays that the sampler works in.

A *row* holds one number for each day, padded to whole vectors, and then one for each self effect α.
The predictor is such a row: the log rate on each day, and each α in units of its prior spread. Every
move adds a multiple of some row to it, so the prior of α is paid for without any book-keeping.
"""

from typing import Any, NamedTuple

import numpy as np

from swaygraph.core.arrays import Floats, Floats32, Ints
from swaygraph.core.logins.activity import LAG_DAYS
from swaygraph.core.logins.lanes import LANES, aligned_zeros, padded

MOST_DAILY_LOGINS = 1000
"""The robust model scales down an ego who has more, which keeps float32 sums exact enough."""
BATCHES = 8
"""A run is cut into this many parts, and their disagreement measures its error."""

IN, OUT, ROOT, EFFECT = range(4)
"""What is summed for each friend: P(influential), P(not), √β if influential and β if influential."""

_STATE = np.dtype(
    [
        ("random", np.uint64),
        ("fit", np.float64),  # log_fit of the predictor as it stands
        ("log_decay", np.float64),
        ("log_dispersion", np.float64),
        ("dispersion", np.float64),  # zero for Poisson counts
        ("highest_count", np.int64),
        ("sweeps", np.int64),
    ]
)


class Ego(NamedTuple):
    counts: Floats32
    openness: Floats32
    """How strongly friends act on each day. It is 0 on days that are no evidence."""
    design: Floats32
    """A row for each self effect, the intercept first."""


class Chain(NamedTuple):
    """Where the sampler stands."""

    state: Any
    predictor: Floats32
    metric: Floats32
    """The Fisher information of each entry of a row, at a point near the posterior's centre."""
    basis: Floats32
    """Rows that span the self effects and are orthonormal under the metric."""
    move: Floats32
    weighted: Floats32
    loadings: Floats32
    days_above: Floats32
    """For each count from 0 up, the number of days that exceed it."""


class Friends(NamedTuple):
    """The ego's friends and their classes. Class 0 has no influence."""

    series: Floats32
    """Transformed counts on all days of the window, shared by the egos of a batch."""
    rows: Ints
    """Where each friend is in `series`."""
    directions: Floats32
    """For each friend, the row by which one unit of their effect moves the predictor."""
    classes: Ints
    members: Ints
    effects: Floats
    log_pull: Floats
    """The log prior weight of joining class 0, or another, by the number of members that it has."""
    lag_weights: Floats32
    pooled: Floats32


class Tally(NamedTuple):
    """Each friend's conditional distribution at their latest visit, and sums of these."""

    log_odds: Floats32
    root_effects: Floats32
    hurdles: Floats32
    """Logarithms of uniform numbers, for one sweep's decisions."""
    round_sums: Floats32
    batch_sums: Floats
    rests: Ints
    """A friend is visited once in this many sweeps, a power of two. Unlikely friends rest longer."""
    visits: Ints
    rivals: Ints
    """For a likely influencer, the friend with the most similar series. Else -1."""


def new_chain(design: Floats32) -> Chain:
    terms, width = design.shape[-2:]
    return Chain(
        state=np.zeros(1, _STATE)[0],
        predictor=aligned_zeros(width),
        metric=aligned_zeros(width),
        basis=aligned_zeros(terms, width),
        move=aligned_zeros(width),
        weighted=aligned_zeros(width),
        loadings=aligned_zeros(terms),
        days_above=aligned_zeros(padded(MOST_DAILY_LOGINS) + LANES),
    )


def new_friends(series: Floats32, rows: Ints, *, most: int, width: int, classes: int) -> Friends:
    return Friends(
        series=series,
        rows=rows,
        directions=aligned_zeros(most, width),
        classes=np.zeros(most, np.int32),
        members=np.zeros(classes, np.int32),
        effects=np.zeros(classes),
        log_pull=np.zeros((2, most + 1)),
        lag_weights=aligned_zeros(LAG_DAYS),
        pooled=aligned_zeros(series.shape[1]),
    )


def new_tally(most: int) -> Tally:
    return Tally(
        log_odds=aligned_zeros(padded(most)),
        root_effects=aligned_zeros(padded(most)),
        hurdles=aligned_zeros(padded(most)),
        round_sums=aligned_zeros(4, padded(most)),
        batch_sums=np.zeros((most, BATCHES)),
        rests=np.zeros(most, np.int32),
        visits=np.zeros(most, np.int32),
        rivals=np.zeros(most, np.int32),
    )
