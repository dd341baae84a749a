"""The simulated site on which every path is timed, and the arguments that choose it."""

import argparse
import os
import tempfile
import uuid
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from multiprocessing import get_context
from unittest.mock import patch

import numpy as np
import polars as pl

import swaygraph
from swaygraph.simulation import Site


def site_arguments(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("users", type=int)
    parser.add_argument("ids", choices=["integer", "text"])
    parser.add_argument("--cold", action="store_true", help="Compile the kernels anew for each row.")
    return parser.parse_args()


def site_of(users, ids, seed=41):
    """Ids are scattered 63-bit numbers or UUIDs, as on real sites."""
    site = swaygraph.simulate(users, friends=20, adoptions=5 * users, ids="integer", seed=seed)
    rng = np.random.default_rng(seed)
    if ids == "integer":
        names = pl.Series(rng.integers(2**63, size=users + 1))
    else:
        names = pl.Series([str(uuid.UUID(bytes=rng.bytes(16))) for _ in range(users + 1)])

    def named(table):
        columns = {"source", "target", "user"}.intersection(table.columns)
        return table.with_columns(names.gather(table[column]).alias(column) for column in columns)

    return Site(**{name: named(table) for name, table in vars(site).items()})


def apart(function, *arguments):
    """Call it in a new process, which has its own peak memory and loads its own kernels."""
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(function, *arguments).result()


@contextmanager
def kernels(cold):
    """If cold, the processes started inside find no compiled kernel."""
    with (
        tempfile.TemporaryDirectory() as empty,
        patch.dict(os.environ, {"NUMBA_CACHE_DIR": empty} if cold else {}),
    ):
        yield
