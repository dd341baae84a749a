"""The estimates in the store, with the bookmark that lets a restart refit nothing."""

from typing import NamedTuple

import polars as pl

from swaygraph.streaming.estimates import Estimates
from swaygraph.streaming.notes import NOTE, Notes, as_row
from swaygraph.streaming.packing import LINKS, USERS, Manifest, Packed, pack, unpack
from swaygraph.streaming.store import Store
from swaygraph.streaming.tracker import Bookmark

_KINDS = {"users": USERS, "links": LINKS, "manifest": NOTE, "bookmark": NOTE}


class Saved(NamedTuple):
    estimates: Estimates
    manifest: Manifest
    bookmark: Bookmark


class Checkpoints(Notes):
    def __init__(self, store: Store) -> None:
        super().__init__(store.table("estimates", _KINDS))

    def save(self, packed: Packed, bookmark: Bookmark) -> None:
        """In one commit, so that a bookmark never runs ahead of its estimates."""
        notes = {"manifest": as_row(packed.manifest), "bookmark": as_row(bookmark)}
        self.replace({"users": packed.users, "links": packed.links} | notes)

    def load(self) -> Saved | None:
        self.table.refresh()
        manifest, bookmark = self.note("manifest", Manifest), self.note("bookmark", Bookmark)
        if manifest is None or bookmark is None:
            return None
        users, links = (self.table.scan(kind, self.table.files(kind)) for kind in ("users", "links"))
        with self.table.location.reached():
            return Saved(unpack(users, links, manifest), manifest, bookmark)

    def erase(self, ids: pl.Series) -> None:
        """Drop these users at once. The estimator's next pass learns everything anew without them."""
        if saved := self.load():
            estimates, manifest, bookmark = saved
            self.save(pack(estimates.without(ids), manifest.options, manifest.run), bookmark)
