"""Who could influence whom, and what was estimated for each such link."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from swaygraph.core.arrays import Bools, Digests, Floats, Ints, Longs, offsets_of, spans
from swaygraph.core.kernels import kernel

OUTSIDER = -1
"""Stands for a user who has events but is not in the network."""


@dataclass(frozen=True, eq=False)
class Network:
    """Directed links between users 0 to size - 1, sorted by target and then by source.

    The links into user u are `offsets[u]:offsets[u + 1]`. Every per-link array follows this order.
    """

    digests: Digests
    """A stable digest of each user's id, from which their randomness derives."""
    offsets: Longs
    sources: Ints
    groups: Ints | None = None
    """For each link, the group whose probability it may share."""

    @classmethod
    def from_links(cls, digests: Digests, sources: Ints, targets: Ints, groups: Ints | None = None) -> Self:
        """Sort the links, and drop self-loops and repeats. A repeated link takes its lowest group.

        >>> sources, targets = np.int32([2, 0, 2, 1]), np.int32([1, 1, 1, 1])
        >>> Network.from_links(np.arange(3, dtype=np.uint64), sources, targets).sources
        array([0, 2], dtype=int32)
        """
        keep = sources != targets
        keys = link_keys(sources[keep], targets[keep])
        if groups is None:
            keys.sort()
        else:
            order = np.lexsort((groups[keep], keys))
            keys, groups = keys[order], groups[keep][order]
        first = np.diff(keys, prepend=-1) != 0
        keys = keys[first]
        offsets = np.searchsorted(keys, np.arange(len(digests) + 1) << 32)
        return cls(digests, offsets, keys.astype(np.int32), None if groups is None else groups[first])

    @property
    def size(self) -> int:
        return len(self.digests)

    @property
    def users(self) -> Ints:
        return np.arange(self.size, dtype=np.int32)

    @cached_property
    def targets(self) -> Ints:
        return np.repeat(self.users, np.diff(self.offsets))

    @cached_property
    def out_offsets(self) -> Longs:
        """The links out of user u are `out_links[out_offsets[u]:out_offsets[u + 1]]`."""
        return offsets_of(self.sources, self.size)

    @cached_property
    def out_links(self) -> Ints:
        return _order_by_row(self.sources, self.out_offsets)

    def has_links_of(self, other: "Network") -> bool:
        parts = ("offsets", "sources", "groups")
        return all(np.array_equal(getattr(self, part), getattr(other, part)) for part in parts)

    def links_into(self, users: Ints) -> Longs:
        return spans(self.offsets, users)

    def audience(self, users: Ints) -> Ints:
        """These users and all who can see them, sorted."""
        member = np.zeros(self.size, np.bool_)
        member[users] = True
        member[self.targets[self.out_links[spans(self.out_offsets, users)]]] = True
        return np.flatnonzero(member).astype(np.int32)


class LinkEstimates(NamedTuple):
    """One basis's estimate for each of some links. A link with no evidence stands at its prior."""

    weight: Floats
    low: Floats
    high: Floats
    confidence: Floats
    evidence: Ints
    published: Bools

    @classmethod
    def zeros(cls, count: int) -> Self:
        weight, low, high, confidence = (np.zeros(count) for _ in range(4))
        return cls(weight, low, high, confidence, np.zeros(count, np.int32), np.zeros(count, np.bool_))

    def take(self, links: Longs) -> "LinkEstimates":
        return LinkEstimates(*(column[links] for column in self._asdict().values()))

    def put(self, links: Longs | slice, estimates: "LinkEstimates") -> None:
        for name, values in estimates._asdict().items():
            getattr(self, name)[links] = values


def link_keys(sources: Ints, targets: Ints) -> Longs:
    """One integer for each link, which sorts as a network does."""
    keys: Longs = targets.astype(np.int64) << 32 | sources
    return keys


@kernel
def _order_by_row(rows: Ints, offsets: Longs) -> Ints:
    order = np.empty(len(rows), np.int32)
    free = offsets.copy()
    for item in range(len(rows)):
        order[free[rows[item]]] = item
        free[rows[item]] += 1
    return order
