"""A hash table for millions of look-ups at once, which spend their time waiting for memory."""

from typing import NamedTuple, Self

import numpy as np

from swaygraph.core.arrays import Digests, Ints
from swaygraph.core.instructions import prefetch
from swaygraph.core.kernels import bare_helper, bare_kernel
from swaygraph.core.network import OUTSIDER

_LOOK_AHEAD = 16


class HashTable(NamedTuple):
    """Where each of some well-mixed hashes first stands among them.

    >>> HashTable.of(np.uint64([7, 9, 7])).find(np.uint64([9, 8, 7]))
    array([ 1, -1,  0], dtype=int32)
    """

    hashes: Digests
    slots: Ints
    """Rows of `hashes`. Their number is a power of two, and at least half are OUTSIDER."""

    @classmethod
    def of(cls, hashes: Digests) -> Self:
        table = cls(hashes, np.full(2 << len(hashes).bit_length(), OUTSIDER, np.int32))
        _probe(table, hashes, True, np.empty(len(hashes), np.int32))
        return table

    def find(self, hashes: Digests) -> Ints:
        rows = np.empty(len(hashes), np.int32)
        _probe(self, hashes, False, rows)
        return rows


@bare_kernel
def _probe(table: HashTable, wanted: Digests, inserts: bool, rows: Ints) -> None:
    last = len(wanted) - 1
    for index in range(len(wanted)):
        prefetch(table.slots, _home(table, wanted[min(index + 2 * _LOOK_AHEAD, last)]))
        prefetch(table.hashes, table.slots[_home(table, wanted[min(index + _LOOK_AHEAD, last)])])
        slot = _home(table, wanted[index])
        while table.slots[slot] != OUTSIDER and table.hashes[table.slots[slot]] != wanted[index]:
            slot = (slot + 1) & (len(table.slots) - 1)
        if inserts and table.slots[slot] == OUTSIDER:
            table.slots[slot] = index
        rows[index] = table.slots[slot]


@bare_helper
def _home(table: HashTable, hashed: np.uint64) -> int:
    return int(np.int64(hashed) & (len(table.slots) - 1))
