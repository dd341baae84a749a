"""A network's links in the form that walks read."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from swaygraph.core.arrays import Floats, Floats32, Ints, Longs
from swaygraph.core.network import Network

Indices = NDArray[np.uint32]
"""Unsigned, so that Numba does not check each one for a negative index."""

Chances = NDArray[np.uint32]
"""Probabilities as whole numbers, of which CERTAIN stands for 1."""

CERTAIN = 2**31


class Links(NamedTuple):
    """For each user, the neighbours to whom a walk may pass, and its chance of doing so."""

    offsets: Longs
    neighbours: Indices
    chances: Chances
    highest_chance: Chances
    load: Floats32
    """What expanding a user adds to a lane's load: one, and the neighbours that it expects to gain."""

    @classmethod
    def against(cls, network: Network, probabilities: Floats) -> Self:
        """From each user to those who may influence them."""
        return cls._of(network.offsets, network.sources, _chances(probabilities))

    @classmethod
    def along(cls, network: Network, probabilities: Floats) -> Self:
        """From each user to those whom they may influence."""
        order = network.out_links
        return cls._of(network.out_offsets, network.targets[order], _chances(probabilities)[order])

    @classmethod
    def _of(cls, offsets: Longs, neighbours: Ints, chances: Chances) -> Self:
        linked = np.diff(offsets) > 0
        starts = offsets[:-1][linked]
        highest, load = np.zeros(len(linked), np.uint32), np.ones(len(linked), np.float32)
        highest[linked] = np.maximum.reduceat(chances, starts)
        load[linked] += np.add.reduceat(chances, starts, dtype=np.float32) / CERTAIN
        return cls(offsets, neighbours.astype(np.uint32), chances, highest, load)

    @property
    def size(self) -> int:
        return len(self.load)


def _chances(probabilities: Floats) -> Chances:
    scaled = probabilities * CERTAIN
    return np.rint(scaled, out=scaled).astype(np.uint32)
