"""Throw-away servers and a filled store, for the benchmarks of the service."""

import signal
import tempfile
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from swaygraph.servers.local import LocalServers
from swaygraph.streaming.options import StoreOptions
from swaygraph.streaming.schemas import EVENT, day_of
from swaygraph.streaming.store import Store
from swaygraph.streaming.table import Edit
from swaygraph.streaming.window_options import WindowOptions
from tests.deployment import Deployment


@contextmanager
def deployed(heap="1g", page_cache="512m"):
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # the servers must not outlive the run
    with tempfile.TemporaryDirectory() as folder:
        servers = LocalServers(Path(folder))
        servers.neo4j.heap, servers.neo4j.page_cache = heap, page_cache
        try:
            servers.up()
            with Deployment(servers.variables, Path(folder)) as deployment:
                deployment.servers = servers
                yield deployment
        finally:
            servers.kafka.kill()
            servers.neo4j.kill()


def fill_store(folder, logins, traces):
    """Write history as ingest would have. Ingest has a benchmark of its own."""
    store = Store(StoreOptions(store=folder), WindowOptions())
    logins, traces = (
        rows.cast(dict.fromkeys({"user", "cascade"} & {*rows.columns}, pl.String))
        for rows in (logins, traces)
    )
    daily = logins.with_columns(day=day_of(pl.col("time"), "UTC"), messages=pl.lit(1, pl.Int64))
    for stream, rows in (("logins", daily), ("traces", traces.with_columns(step=pl.lit(None, pl.Int64)))):
        table = store.tables[stream]
        files = [file for part in rows.iter_slices(4_000_000) for file in table.write(EVENT, part)]

        def append(ledger, files=files, rows=rows):
            ledger.clock = rows["time"].max()
            return Edit(files)

        table.commit(append)
