"""A store that users already have stays readable. The one in store-format-1/ is never written anew."""

import shutil
from pathlib import Path

import polars as pl
import pytest

from swaygraph.streaming.schemas import EVENT, REJECTED
from tests.streaming.rig import at, login

LOGINS = {("ada", 0): 3, ("ada", 1): 1, ("bob", 0): 1, ("bob", 2): 2}


@pytest.fixture
def old_rig(rig):
    shutil.copytree(Path(__file__).with_name("store-format-1"), rig.settings["store"])
    return rig


def by_date(logins):
    return {(user, at(day).date()): count for (user, day), count in logins.items()}


def test_a_store_of_format_1_opens_whole(old_rig):
    store = old_rig.store()
    snapshot, ledgers = store.snapshot(), [table.refresh() for table in store.tables.values()]
    traces = store.traces(snapshot).collect().sort("time")
    rejected = store.tables["logins"].read(REJECTED)
    assert old_rig.daily_logins() == by_date(LOGINS)
    assert traces.rows() == [("post", "ada", at(0), None), ("post", "bob", at(1), None)]
    assert rejected.select("partition", "offset", "message").rows() == [(0, 3, "garbage")]
    assert (old_rig.counts("logins"), old_rig.counts("traces")) == ((7, 0, 2), (3, 0, 0))
    assert [[each.offset for each in ledger.partitions.values()] for ledger in ledgers] == [[5, 4], [2, 1]]
    assert snapshot.clocks == {"logins": at(2), "traces": at(1.5)}
    assert (snapshot.erasures, any(snapshot.loading.values())) == (1, False)
    assert store.suppressed(pl.Series(["gone", "ada"])).to_list() == [True, False]
    assert [file.rows for file in store.tables["logins"].appended(EVENT, 6, 7)] == [1]


def test_a_store_of_format_1_takes_further_commits(old_rig):
    old_rig.produce("logins", [login("ada", 3), login("gone", 3)])
    old_rig.ingest(accept_gap=True)  # its own topics are no more
    old_rig.store().tidy()
    assert old_rig.daily_logins() == by_date(LOGINS | {("ada", 3): 1})
    assert (old_rig.counts(), old_rig.store().snapshot().clocks["logins"]) == ((8, 0, 3), at(3))
