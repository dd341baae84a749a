"""A store of a million users' log-ins: reading it, erasing from it, and the cost of commits over time.

python -m benchmarks.ingest_store
"""

import argparse
import multiprocessing
import tempfile
from concurrent.futures import ProcessPoolExecutor
from datetime import date, timedelta

import numpy as np
import polars as pl

from benchmarks.measure import peak_gigabytes, print_table, timed
from swaygraph.streaming.options import StoreOptions
from swaygraph.streaming.schemas import EVENT
from swaygraph.streaming.store import TIDY_EVERY, Store
from swaygraph.streaming.table import LOG_RETENTION, Edit
from swaygraph.streaming.window_options import WindowOptions

FIRST_DAY, DAYS, ACTIVE_SHARE = date(2025, 1, 1), 91, 0.66
COMMITS_A_SECOND = 2.5


def append(store, users, day):
    table = store.tables["logins"]
    rows = pl.select(
        user=pl.format("user-{}", pl.lit(users)), day=FIRST_DAY + timedelta(day), count=1, messages=1
    )
    edit = Edit(table.write(EVENT, rows.cast({pl.Int32: pl.Int64})))
    table.commit(lambda _: edit)


def fill(store, users):
    draws = np.random.default_rng(0)
    for day in range(DAYS):
        append(store, draws.permutation(users)[: int(users * ACTIVE_SHARE)], day)
    return f"{DAYS * int(users * ACTIVE_SHARE):,} rows"


def read(store, _):
    batches = store.logins(store.snapshot(), FIRST_DAY).collect_batches(chunk_size=1_000_000)
    return f"{sum(batch.height for batch in batches):,} rows"


def forget(store, _):
    store.forget(["user-7"])
    return "one user"


def commit_until_the_log_is_longest(store, _):
    commits = int((LOG_RETENTION + TIDY_EVERY).total_seconds() * COMMITS_A_SECOND)
    seconds = []
    for number in range(1, commits + 1):
        seconds.append(timed(append, store, np.arange(1000), DAYS).seconds)
        if number < commits and number % (TIDY_EVERY.total_seconds() * COMMITS_A_SECOND) == 0:
            store.tidy()  # it merges the files, and the log is too young to be cut
    first, last = 1000 * np.mean(seconds[:100]), 1000 * np.mean(seconds[-100:])
    return f"{commits:,} commits, from {first:.0f} to {last:.0f} ms"


def tidy(store, _):
    store.tidy()
    return "after those commits"


def measure(job, folder, users):
    outcome = timed(job, Store(StoreOptions(store=folder), WindowOptions()), users)
    return {
        "job": job.__name__,
        "work": outcome.value,
        "seconds": outcome.seconds,
        "peak GB": peak_gigabytes(),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--users", type=int, default=1_000_000)
    users, fresh = parser.parse_args().users, multiprocessing.get_context("spawn")
    with (
        tempfile.TemporaryDirectory() as folder,
        ProcessPoolExecutor(1, fresh, max_tasks_per_child=1) as pool,
    ):
        jobs = (fill, read, forget, commit_until_the_log_is_longest, tidy)
        print_table([pool.submit(measure, job, folder, users).result() for job in jobs])


if __name__ == "__main__":
    main()
