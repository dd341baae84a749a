"""The paper's univariate baseline: one Poisson regression for each friend, with the self effects."""

import math
from typing import NamedTuple

import numpy as np

from swaygraph.core.arrays import Bools, Floats, Floats32, Ints
from swaygraph.core.executors import Executor
from swaygraph.core.kernels import bare_kernel
from swaygraph.core.logins.activity import LAG_DAYS
from swaygraph.core.logins.batches import Batch, map_parts
from swaygraph.core.logins.chain import Chain, new_chain
from swaygraph.core.logins.moves import add_lag_weights, smooth
from swaygraph.core.logins.preparation import prepare
from swaygraph.core.logins.priors import PUBLISHED_SPREAD, published_model
from swaygraph.core.logins.regression import climb, start_at_mean
from swaygraph.core.logins.sampler import Egos, ego_at

BASELINE_DECAY = 1.0
_SIGNIFICANT = 1.96


class Baseline(NamedTuple):
    """For each link. Both are 0 where there is no evidence."""

    weight: Floats
    t_value: Floats

    @property
    def influential(self) -> Bools:
        return self.t_value >= _SIGNIFICANT


def fit_baseline(batch: Batch, executor: Executor) -> Baseline:
    baseline = Baseline(*np.zeros((2, len(batch.friends))))
    for _, links, part in map_parts(_fit_part, batch, executor, "Fitting the baseline"):
        baseline.weight[links], baseline.t_value[links] = part
    return baseline


def _fit_part(batch: Batch) -> Baseline:
    baseline = Baseline(*np.zeros((2, len(batch.friends))))
    prepared = prepare(batch, published_model(classes=2), spare_terms=1)
    if prepared is not None:
        found = Baseline(*np.zeros((2, len(prepared.rows))))
        chain = new_chain(prepared.egos.stacked.design)
        _regress(prepared.egos, prepared.series, prepared.rows, chain, np.zeros(LAG_DAYS, np.float32), found)
        baseline.weight[prepared.links] = found.weight * prepared.means[prepared.owners]
        baseline.t_value[prepared.links] = found.t_value
    return baseline


@bare_kernel
def _regress(egos: Egos, series: Floats32, rows: Ints, chain: Chain, lags: Floats32, found: Baseline) -> None:
    """Put each friend in the design's last row. The weights found are β itself."""
    add_lag_weights(lags, 1.0, math.log(BASELINE_DECAY))
    for index in range(len(egos.digests)):
        ego = ego_at(egos.stacked, index)
        last = len(ego.design) - 1
        slot = len(ego.counts) + last
        for link in range(egos.offsets[index], egos.offsets[index + 1]):
            smooth(series[rows[link]], lags, ego.openness, ego.design[last])
            ego.design[last, slot] = 1 / PUBLISHED_SPREAD
            start_at_mean(ego, chain)
            climb(ego, chain)
            # Only the last row of the basis moves β, and one unit of it is one standard error.
            found.t_value[link] = chain.predictor[slot] / chain.basis[last, slot]
            found.weight[link] = chain.predictor[slot] * PUBLISHED_SPREAD
