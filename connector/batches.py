"""Writes a frame in transactions that shrink until the server takes them."""

from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import pairwise

import polars as pl

from swaygraph.connector.database import Database, Overloaded, Transaction
from swaygraph.core.executors import Executor, Progress

Write = Callable[[Transaction, pl.DataFrame], Counter[str]]


@dataclass
class Batches:
    database: Database
    write: Write
    largest: int = 5_000
    lanes: int = 1
    """Transactions in flight. With two, the server runs one while it commits the other."""
    together: str | None = None
    """Neighbouring rows with one value in this column share a transaction, unless they alone overflow one."""
    size: int = field(init=False)

    def __post_init__(self) -> None:
        self.size = self.largest

    def send(self, rows: pl.DataFrame, task: str, progress: Progress | None = None) -> Counter[str]:
        """The sum of the counts that `write` returned in committed transactions."""
        pieces = self._cut(rows)
        threads = ThreadPoolExecutor(self.lanes)
        try:
            executor = Executor(self.lanes, threads.submit, progress)
            return sum(executor.map(self._regrow_and_commit, pieces, task=task, total=len(pieces)), Counter())
        finally:
            threads.shutdown(cancel_futures=True)

    def _regrow_and_commit(self, rows: pl.DataFrame) -> Counter[str]:
        self.size = min(self.size * 3 // 2 + 1, self.largest)  # the strain may have passed
        return self._commit(rows)

    def _commit(self, rows: pl.DataFrame) -> Counter[str]:
        if len(rows) <= self.size:
            try:
                return self.database.writing(lambda transaction: self.write(transaction, rows), timed=True)
            except Overloaded:
                if len(rows) == 1:
                    raise
                self.size = min(self.size, len(rows) // 2)
        return sum(map(self._commit, self._cut(rows)), Counter())

    def _cut(self, rows: pl.DataFrame) -> list[pl.DataFrame]:
        starts = pl.int_range(0, len(rows), self.size, dtype=pl.UInt32, eager=True)
        if self.together and len(starts) > 1:
            firsts = rows[self.together].rle_id().is_first_distinct().arg_true()
            aligned = firsts.gather(firsts.search_sorted(starts, side="right") - 1).unique(
                maintain_order=True
            )
            starts = aligned if len(aligned) > 1 else starts
        return [rows[start:end] for start, end in pairwise([*starts, len(rows)])]
