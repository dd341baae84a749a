"""The estimates in the store, with the bookmark that lets a restart refit nothing."""

import polars as pl

from swaygraph.streaming.notes import NOTE, Notes, as_row
from swaygraph.streaming.packing import LINKS, USERS, Manifest, Packed, pack, unpack
from swaygraph.streaming.store import Store
from swaygraph.streaming.tracker import Bookmark

_KINDS = {"users": USERS, "links": LINKS, "manifest": NOTE, "bookmark": NOTE}


class Checkpoints(Notes):
    def __init__(self, store: Store) -> None:
        super().__init__(store.table("estimates", _KINDS))

    def save(self, packed: Packed, bookmark: Bookmark) -> None:
        """In one commit, so that a bookmark never runs ahead of its estimates."""
        notes = {"manifest": as_row(packed.manifest), "bookmark": as_row(bookmark)}
        self.replace({"users": packed.users, "links": packed.links} | notes)

    def load(self) -> tuple[Packed, Bookmark] | None:
        self.table.refresh()
        manifest, bookmark = self.note("manifest", Manifest), self.note("bookmark", Bookmark)
        if manifest is None or bookmark is None:
            return None
        return Packed(self.table.read("users"), self.table.read("links"), manifest), bookmark

    def erase(self, ids: pl.Series) -> None:
        """Drop these users at once. The estimator's next pass learns everything anew without them."""
        if saved := self.load():
            packed, bookmark = saved
            self.save(
                pack(unpack(packed).without(ids), packed.manifest.options, packed.manifest.run), bookmark
            )
