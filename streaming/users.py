"""Turns opaque ids into the positions that core works with."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from swaygraph.core.arrays import Digests, Ints
from swaygraph.core.network import OUTSIDER, Network
from swaygraph.core.randomness import digest_texts
from swaygraph.streaming.window_options import DirectionOptions


@dataclass(frozen=True, eq=False)
class Users:
    """Ids as text, sorted, so that the order of any two never depends on who else is there."""

    ids: pl.Series

    @classmethod
    def named_in(cls, *columns: pl.Series) -> Self:
        return cls(pl.concat([column.unique() for column in columns]).unique().sort().rename("user"))

    def positions(self, ids: pl.Series) -> Ints:
        """Each id's position, or OUTSIDER."""
        known = self.ids.to_frame().with_columns(position=pl.int_range(pl.len(), dtype=pl.Int32))
        found = ids.to_frame("user").join(known, on="user", how="left", maintain_order="left")
        return found["position"].fill_null(OUTSIDER).to_numpy(writable=True)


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
