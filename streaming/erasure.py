"""The list of forgotten users, as keyed hashes, and the sweep that makes a table obey it."""

import hashlib
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

import msgspec
import polars as pl

from swaygraph.streaming import upkeep
from swaygraph.streaming.ledger import Ledger
from swaygraph.streaming.schemas import DIGEST, EVENT, REJECTED
from swaygraph.streaming.table import Edit, Table

_QUOTED = re.compile(r'"((?:[^"\\]|\\.)*+)"?')
_WORDS = re.compile(r"\w+"), re.compile(r"[\w@.+-]+"), re.compile(r"""[^\s,;=:"'\\{}\[\]]+""")
_ESCAPE_DEPTH = 3  # JSON inside a JSON string


@dataclass(frozen=True)
class Suppression:
    revision: int
    key: bytes
    digests: frozenset[bytes]

    def digest(self, user: str) -> bytes:
        return hashlib.blake2b(user.encode(), key=self.key, digest_size=16).digest()

    def covers(self, users: pl.Series) -> pl.Series:
        """For each id, whether it is on the list."""
        listed = (
            [user for user in users.unique() if self.digest(user) in self.digests] if self.digests else []
        )
        return users.is_in(listed)

    def mentioned_in(self, message: str | None) -> bool:
        """Whether a listed id stands in a message, which need not be valid JSON, as a whole string or word."""
        if not message or not self.digests:
            return False
        return any(self.digest(word) in self.digests for word in _words(message, _ESCAPE_DEPTH))

    def without_mentions(self, rejected: pl.DataFrame) -> pl.DataFrame:
        return rejected.remove(pl.Series(map(self.mentioned_in, rejected["message"]), dtype=pl.Boolean))


def read_suppression(table: Table, key: bytes) -> Suppression:
    revision = table.refresh().suppression
    digests = table.collect(table.scan(DIGEST, table.files(DIGEST)))["digest"]
    return Suppression(revision, key, frozenset(digests))


def amend_suppression(table: Table, key: bytes, users: Iterable[str], *, listed: bool) -> None:
    named = set(map(Suppression(0, key, frozenset()).digest, users))

    def decide(ledger: Ledger) -> Edit | None:
        files = table.files(DIGEST)
        before = set(table.collect(table.scan(DIGEST, files))["digest"])
        after = before | named if listed else before - named
        if after == before:
            return None
        ledger.suppression += 1
        return Edit(table.write(DIGEST, pl.DataFrame({"digest": sorted(after)}, table.kinds[DIGEST])), files)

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


def _words(text: str, depth: int) -> set[str]:
    words = {text}.union(*(pattern.findall(text) for pattern in _WORDS))
    for quoted in _QUOTED.findall(text):
        words.add(quoted)
        if "\\" in quoted and depth:
            with suppress(msgspec.DecodeError):
                words |= _words(msgspec.json.decode(f'"{quoted}"'), depth - 1)
    return words
