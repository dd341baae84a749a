"""The record of the estimator's last pass, which `status` reads."""

from datetime import datetime

import msgspec

from swaygraph.streaming.notes import NOTE, Notes, as_row
from swaygraph.streaming.store import Store


class Pass(msgspec.Struct, rename="camel"):
    finished_at: datetime
    seconds: float
    full: list[str]
    """The bases that were learned anew."""
    refitted: dict[str, dict[str, int]]
    """By basis, how many `users` and `links`."""
    verdicts: dict[str, str]
    """By basis, how far to trust its edges."""
    written: dict[str, int]
    unmatched_users: int
    """Users who have events but no node in Neo4j."""


class Passes(Notes):
    def __init__(self, store: Store) -> None:
        super().__init__(store.table("passes", {"pass": NOTE}))

    def record(self, finished: Pass) -> None:
        self.replace({"pass": as_row(finished)})

    def last(self) -> Pass | None:
        self.table.refresh()
        return self.note("pass", Pass)
