"""The list of forgotten users, as keyed hashes, and the sweep that makes a table obey it."""

import hashlib
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import msgspec
import polars as pl

from swaygraph.streaming import upkeep
from swaygraph.streaming.ledger import Ledger
from swaygraph.streaming.schemas import DIGEST, EVENT, REJECTED
from swaygraph.streaming.table import Edit, Table

_OUTSIDE_WORDS = re.compile(r"\W")
_TIME = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:[+-]\d\d:\d\d)?)?")
_ESCAPES = re.compile(r'(?:\\u[0-9a-fA-F]{4}|\\["\\/bfnrt])+')
_ESCAPE_DEPTH = 2  # JSON inside a JSON string


@dataclass(frozen=True)
class Suppression:
    revision: int
    key: bytes
    entries: Mapping[bytes, int]
    """Each digest with the length of its id, which says where to look for the id in a text."""

    def digest(self, user: str) -> bytes:
        return hashlib.blake2b(user.encode(), key=self.key, digest_size=16).digest()

    def covers(self, users: pl.Series) -> pl.Series:
        """For each id, whether it is on the list."""
        listed = (
            [user for user in users.unique() if self.digest(user) in self.entries] if self.entries else []
        )
        return users.is_in(listed)

    def mentioned_in(self, message: str | None) -> bool:
        """Whether a listed id stands in a message, which need not be valid JSON, other than inside a word."""
        if not message or not self.entries:
            return False
        readings = {message}
        for _ in range(_ESCAPE_DEPTH):
            readings.add(message := _ESCAPES.sub(_unescaped, message))
        phrases = {phrase for text in readings for phrase in _phrases(text, self._lengths)}
        return any(self.digest(phrase) in self.entries for phrase in phrases)

    def without_mentions(self, rejected: pl.DataFrame) -> pl.DataFrame:
        return rejected.remove(pl.Series(map(self.mentioned_in, rejected["message"]), dtype=pl.Boolean))

    @cached_property
    def _lengths(self) -> set[int]:
        return set(self.entries.values())


def read_suppression(table: Table, key: bytes) -> Suppression:
    return Suppression(table.refresh().suppression, key, _entries(table))


def amend_suppression(table: Table, key: bytes, users: Iterable[str], *, listed: bool) -> None:
    named = {Suppression(0, key, {}).digest(user): len(user) for user in users}

    def decide(ledger: Ledger) -> Edit | None:
        before = _entries(table)
        after = before | named if listed else {digest: before[digest] for digest in before.keys() - named}
        if after == before:
            return None
        ledger.suppression += 1
        rows = pl.DataFrame(sorted(after.items()), table.kinds[DIGEST], orient="row")
        return Edit(table.write(DIGEST, rows), table.files(DIGEST))

    table.commit(decide)


def sweep(table: Table, suppression: Suppression) -> None:
    """Remove all rows of listed users. A sweep that is cut short is taken up by the next."""

    def fence(ledger: Ledger) -> Edit:
        ledger.suppression = max(ledger.suppression, suppression.revision)
        return Edit()

    def finish(ledger: Ledger) -> Edit:
        ledger.swept = max(ledger.swept, suppression.revision)
        return Edit()

    if table.refresh().swept >= suppression.revision:
        return
    table.commit(fence)  # first, so that no consumer can add rows that it buffered before
    table.refresh()
    users = table.collect(table.scan(EVENT, table.files(EVENT)).select("user").unique())["user"]
    if listed := users.filter(suppression.covers(users)).to_list():
        upkeep.delete(table, EVENT, pl.col("user").is_in(listed))
    upkeep.rewrite(table, REJECTED, suppression.without_mentions)
    table.commit(finish)


def _entries(table: Table) -> dict[bytes, int]:
    return dict(table.read(DIGEST).iter_rows())


def _unescaped(escapes: re.Match[str]) -> str:
    try:
        return msgspec.json.decode(f'"{escapes[0]}"', type=str)
    except msgspec.DecodeError:
        return " "  # half of a surrogate pair


def _phrases(text: str, lengths: set[int]) -> Iterator[str]:
    """The stretches of these lengths that cut no word and no time, whose parts look like numeric ids."""
    inside_times = {at for time in _TIME.finditer(text) for at in range(*time.span())}
    breaks = {-1, len(text), *(found.start() for found in _OUTSIDE_WORDS.finditer(text))} - inside_times
    return (
        text[at + 1 : at + 1 + length] for at in breaks for length in lengths if at + 1 + length in breaks
    )
