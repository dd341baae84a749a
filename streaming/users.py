"""Turns opaque ids into the positions that core works with."""

from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import Self

import numpy as np
import polars as pl

from swaygraph.core.arrays import Digests, Ints
from swaygraph.core.lookup import HashTable
from swaygraph.core.network import OUTSIDER, Network
from swaygraph.core.randomness import digest_texts
from swaygraph.streaming.window_options import DirectionOptions

_ROWS_IN_CACHE = 200_000


@dataclass(frozen=True, eq=False)
class Users:
    """Ids as text, sorted, so that the order of any two never depends on who else is there."""

    ids: pl.Series

    @classmethod
    def named_in(cls, *columns: pl.Series) -> Self:
        return cls(_distinct(pl.concat(map(_distinct, columns))).sort().rename("user"))

    def positions(self, ids: pl.Series) -> Ints:
        """Each id's position, or OUTSIDER."""
        return self._index.rows_of(ids)

    @cached_property
    def _index(self) -> "_Index":
        return _Index(self.ids)


class _Index:
    """Finds ids by their hashes, ten times as fast as a join. Each match is checked against the text."""

    def __init__(self, ids: pl.Series) -> None:
        self._ids = ids.rechunk()
        for seed in count():  # until no two different ids share a hash
            self._seed, self._table = seed, HashTable.of(_hashes(ids, seed))
            self.first_rows = self.rows_of(ids)
            if OUTSIDER not in self.first_rows:
                break

    def rows_of(self, ids: pl.Series) -> Ints:
        rows = np.full(len(ids), OUTSIDER, np.int32)
        for start in range(0, len(ids) if len(self._ids) else 0, _ROWS_IN_CACHE):
            part = ids.slice(start, _ROWS_IN_CACHE)
            found = self._table.find(_hashes(part, self._seed))
            same = self._ids.gather(found.clip(0)).eq_missing(part).to_numpy()
            np.copyto(rows[start : start + len(part)], found, where=same)
        return rows


def _hashes(ids: pl.Series, seed: int) -> Digests:
    return ids.hash(seed).to_numpy(writable=True)


def _distinct(ids: pl.Series) -> pl.Series:
    return ids.filter(_Index(ids).first_rows == np.arange(len(ids), dtype=np.int32))


def digests_of(ids: pl.Series) -> Digests:
    text = np.frombuffer(ids.str.join("").item().encode(), np.uint8)
    return digest_texts(text, np.cumsum(ids.str.len_bytes().to_numpy(), dtype=np.int64))


def index_network(edges: pl.DataFrame, direction: DirectionOptions) -> tuple[Users, Network]:
    """The links that influence could take, from text columns `source`, `target` and perhaps `group`."""
    users = Users.named_in(edges["source"], edges["target"])
    sources, targets = users.positions(edges["source"]), users.positions(edges["target"])
    groups = None
    if "group" in edges.columns:
        groups = (edges["group"].fill_null("").rank("dense") - 1).cast(pl.Int32).to_numpy()
    if direction.follows:
        sources, targets = targets, sources
    elif not direction.directed:
        sources, targets = np.concatenate((sources, targets)), np.concatenate((targets, sources))
        groups = None if groups is None else np.tile(groups, 2)
    return users, Network.from_links(digests_of(users.ids), sources, targets, groups)
