"""Egos with their friends, cut into parts of about equal work."""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from swaygraph.core.arrays import Digests, Ints, Longs
from swaygraph.core.executors import Executor, Outcome
from swaygraph.core.logins.activity import Activity
from swaygraph.core.network import Network

_MOST_CELLS = 1_000_000
_MOST_CELLS_ON_A_CLUSTER = 6_000_000  # where each task costs some milliseconds
_PARTS_PER_WORKER = 8
_EGO_COST_IN_LINKS = 10
_LEAST_COST = 1500


class Batch(NamedTuple):
    """Some egos with all that their fit needs. Egos and friends are rows of the activity."""

    activity: Activity
    egos: Ints
    digests: Digests
    offsets: Longs
    """The friends of ego e are `friends[offsets[e]:offsets[e + 1]]`."""
    friends: Ints

    @classmethod
    def of(cls, network: Network, activity: Activity, egos: Ints) -> Self:
        offsets = np.concatenate(([0], np.cumsum(network.offsets[egos + 1] - network.offsets[egos])))
        return cls(activity, egos, network.digests[egos], offsets, network.sources[network.links_into(egos)])

    @property
    def owners(self) -> Ints:
        """For each link, the position of its ego."""
        return np.repeat(np.arange(len(self.egos), dtype=np.int32), np.diff(self.offsets))

    def part(self, start: int, end: int) -> "Batch":
        """These egos, with a copy of only the counts that they need."""
        offsets = self.offsets[start : end + 1]
        needed = np.concatenate((self.egos[start:end], self.friends[offsets[0] : offsets[-1]]))
        users, rows = np.unique(needed, return_inverse=True)
        egos, friends = np.split(rows.astype(np.int32), [end - start])
        activity = self.activity._replace(counts=self.activity.counts[users])
        return Batch(activity, egos, self.digests[start:end], offsets - offsets[0], friends)


def map_parts(
    function: Callable[[Batch], Outcome], batch: Batch, executor: Executor, task: str
) -> Iterator[tuple[slice, slice, Outcome]]:
    """For each part of the batch: its egos, its links and the function's outcome."""
    cost = batch.offsets + _EGO_COST_IN_LINKS * np.arange(len(batch.offsets))
    even_share = max(cost[-1] // (_PARTS_PER_WORKER * executor.workers), _LEAST_COST)
    most_cells = _MOST_CELLS if executor is executor.local else _MOST_CELLS_ON_A_CLUSTER
    size = min(even_share, most_cells // (len(batch.activity.totals) + 1))
    cuts = np.union1d(np.searchsorted(cost, np.arange(0, cost[-1], size)), len(batch.egos)).tolist()
    parts = (batch.part(start, end) for start, end in pairwise(cuts))
    outcomes = executor.map(function, parts, task=task, total=len(cuts) - 1)
    for (start, end), outcome in zip(pairwise(cuts), outcomes, strict=True):
        yield slice(start, end), slice(batch.offsets[start], batch.offsets[end]), outcome
