"""A store that a test writes to without Kafka."""

import polars as pl

from swaygraph.streaming.options import StoreOptions
from swaygraph.streaming.schemas import EVENT
from swaygraph.streaming.store import Store
from swaygraph.streaming.table import Edit
from swaygraph.streaming.window_options import WindowOptions
from tests.streaming.rig import at


def open_store(folder):
    return Store(StoreOptions(store=str(folder)), WindowOptions())


def one_trace(traces, cascade):
    row = {"cascade": cascade, "user": "a", "time": at(0), "step": None}
    return Edit(traces.write(EVENT, pl.DataFrame([row], traces.kinds[EVENT])))


def append(store, cascade):
    edit = one_trace(store.tables["traces"], cascade)

    def count(ledger):
        ledger.counts.accepted += 1
        return edit

    store.tables["traces"].commit(count)


def cascades(store):
    return sorted(store.traces(store.snapshot()).collect()["cascade"])
