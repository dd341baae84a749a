"""Reading the store, keeping it small, and erasing from it."""

import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import msgspec
import polars as pl
import pytest
from deltalake import DeltaTable

from swaygraph.core.errors import InputError, UnavailableError
from swaygraph.streaming import erasure, table, upkeep
from swaygraph.streaming.rejected import list_rejected
from swaygraph.streaming.store import Snapshot
from swaygraph.streaming.table import Edit
from tests.streaming.rig import at, login, trace, wait_until
from tests.streaming.stores import append, cascades, one_trace, open_store


def everything_written(folder):
    files = [path for path in folder.rglob("*") if path.is_file()]
    return " ".join(
        str(pl.read_parquet(path).rows()) if path.suffix == ".parquet" else path.read_text(errors="replace")
        for path in files
    )


def test_writers_that_start_a_store_together_share_it_and_lose_nothing(tmp_path):
    def write(writer):
        store = open_store(tmp_path / "a [folder] with 100% odd names")
        for number in range(10):
            append(store, f"{writer}-{number}")
        store.tidy()
        return store

    with ThreadPoolExecutor(4) as pool:
        stores = list(pool.map(write, range(4)))
    assert len({store.id for store in stores}) == 1
    assert cascades(stores[0]) == [f"{writer}-{number}" for writer in range(4) for number in range(10)]


def test_changes_are_the_new_rows_even_across_compaction(tmp_path):
    store = open_store(tmp_path)
    append(store, "old")
    since = msgspec.json.decode(msgspec.json.encode(store.snapshot()), type=Snapshot)
    append(store, "new")
    store.tidy()
    append(store, "newer")
    until = store.snapshot()
    append(store, "newest")
    assert open_store(tmp_path).changes(since, until).traces["cascade"].to_list() == ["new", "newer"]
    assert store.changes(until, until).traces.is_empty()
    assert store.traces(since).collect()["cascade"].to_list() == ["old"]
    assert store.changes(until, since) is None


def test_files_and_log_stay_few_and_changes_from_before_the_cut_ask_for_a_reload(tmp_path, no_grace):
    store, sizes = open_store(tmp_path), []
    since = store.snapshot()
    for _ in range(3):
        for number in range(30):
            append(store, str(number))
        store.tidy()
        sizes.append(len(list((tmp_path / "traces").rglob("*"))))
    assert max(sizes) < 15
    assert len(cascades(open_store(tmp_path))) == 90
    assert store.changes(since, latest := store.snapshot()) is None
    store.tidy()
    store.tidy()
    assert store.changes(latest, store.snapshot()).traces.is_empty()


def test_changes_outlive_the_log(tmp_path, monkeypatch):
    monkeypatch.setattr(table, "LOG_RETENTION", timedelta(0))
    store = open_store(tmp_path)
    append(store, "old")
    since = store.snapshot()
    for cascade in "abc":
        append(store, cascade)
        store.tidy()
    append(store, "d")
    assert len(list((tmp_path / "traces" / "_delta_log").glob("*.json"))) < 4
    assert store.changes(since, store.snapshot()).traces["cascade"].to_list() == list("abcd")


def test_a_file_that_a_vacuum_may_have_taken_is_never_committed(tmp_path):
    traces = open_store(tmp_path).tables["traces"]
    (file,) = one_trace(traces, "c").added
    with pytest.raises(UnavailableError, match="held up"):
        traces.commit(lambda _: Edit([file._replace(written=file.written - 3000)]))


def test_a_later_format_is_refused(tmp_path):
    (tmp_path / "swaygraph.json").write_text(json.dumps({"format": 2}))
    with pytest.raises(InputError, match="format 2"):
        open_store(tmp_path)


def test_old_days_idle_users_and_ended_cascades_leave_a_week_after_the_window(rig):
    rig.produce("logins", [login("idle", 0), *(login("busy", day) for day in range(10))])
    rig.produce(
        "traces", [trace("ended", "a", 0), trace("alive", "a", 0), trace("in its last week", "a", 80)]
    )
    rig.ingest()
    rig.produce("logins", [login("busy", day) for day in range(10, 102)])
    rig.produce("traces", [trace("alive", user, 101) for user in "bcd"])
    rig.ingest()
    earlier = rig.store(trace_days=14, until="2021-03-20")
    earlier.maintain(earlier.snapshot())
    assert len(rig.daily_logins()) == 103
    store = rig.store(trace_days=14)
    store.maintain(store.snapshot())
    assert set(rig.daily_logins()) == {("busy", at(day).date()) for day in range(101 - 91 - 7, 102)}
    assert cascades(store) == ["alive"] * 4 + ["in its last week"]
    assert rig.status("traces", trace_days=14)["inWindow"] == 4
    assert rig.counts() == (103, 0, 0)
    assert store.logins(store.snapshot(), at(3).date()).collect().height == 99
    with pytest.raises(InputError, match=r"deleted them through 2021-03-03.*window_days"):
        store.logins(store.snapshot(), at(2).date())
    with pytest.raises(InputError, match="trace_days"):
        cascades(rig.store())


def test_only_the_latest_rejected_messages_are_kept(rig, monkeypatch):
    monkeypatch.setattr(upkeep, "REJECTED_ROWS", 5)
    rig.produce("logins", [f"bad {number}".encode() for number in range(9)], partition=0)
    rig.ingest()
    rig.store().tidy()
    monkeypatch.undo()
    assert list_rejected(rig.store())["offset"].to_list() == [4, 5, 6, 7, 8]
    assert rig.counts() == (0, 0, 9)


def test_ingest_tidies_when_no_estimator_does(rig, monkeypatch):
    monkeypatch.setattr("swaygraph.streaming.ingest._TIDY_AFTER_SECONDS", 0)
    for _ in range(2):
        rig.produce("logins", [login("a", 0)])
        rig.ingest()
    store = rig.store()
    assert store.logins(store.snapshot(), at(0).date()).collect().rows() == [("a", at(0).date(), 2)]


def test_a_forgotten_user_leaves_no_byte_and_stays_out_until_lifted(rig, no_grace):
    gone, similar = "zoë@example.com", "chloezoë@example.com"
    logins = [
        login(gone, 0),
        login(similar, 0),
        {"user": gone},
        f"garbage of {gone}.".encode(),
        b"other garbage",
    ]
    rig.produce("logins", logins)
    rig.produce("traces", [trace("c", gone, 0), trace("c", similar, 0)])
    rig.ingest()
    store, folder = rig.store(), rig.folder / "store"
    unfinished = folder / "logins" / "kind=event" / "killed.parquet#1"
    unfinished.write_text(gone)
    os.utime(unfinished, (0, 0))
    before = store.snapshot()
    assert store.forget([gone]) > datetime.now(UTC)
    assert store.changes(before, store.snapshot()) is None
    assert store.suppressed(pl.Series([gone, similar])).to_list() == [True, False]

    rig.produce("logins", logins)
    rig.ingest()
    store.tidy()
    assert "@example.com" not in everything_written(folder).replace(similar, "")
    assert rig.daily_logins() == {(similar, at(0).date()): 2}
    assert list_rejected(store)["message"].to_list() == ["other garbage"] * 2
    assert rig.counts() == (3, 0, 7)

    with rig.running():
        store.lift([gone])
        rig.produce("traces", [trace("again", gone, 1)])
        wait_until(lambda: cascades(store) == ["again", "c"])


def test_a_new_store_that_is_given_the_list_keeps_a_replay_clean(rig):
    rig.produce("logins", [login("gone", 0), login("stays", 0)])
    rig.store().forget(["gone"])
    shutil.copytree(rig.folder / "store" / "suppressed", rig.folder / "new" / "suppressed")
    shutil.copy(rig.folder / "store" / "swaygraph.json", rig.folder / "new")
    rig.ingest(store="new")
    assert rig.daily_logins(store="new") == {("stays", at(0).date()): 1}


def test_a_store_that_is_wiped_under_a_consumer_is_filled_again(rig):
    rig.produce("traces", [trace("c", user, 0) for user in range(8)])
    with rig.running():
        wait_until(lambda: rig.counts("traces")[0] == 8)
        (rig.folder / "store").rename(rig.folder / "wiped")
        rig.produce("traces", [trace("c", "new", 0)])
        wait_until(lambda: rig.counts("traces")[0] == 9)
    assert cascades(rig.store()) == ["c"] * 9


def test_an_erasure_that_was_cut_short_is_finished_by_upkeep(tmp_path, monkeypatch):
    store = open_store(tmp_path)
    append(store, "c")
    with monkeypatch.context() as interrupted, pytest.raises(ZeroDivisionError):
        interrupted.setattr(upkeep, "delete", lambda *_: 1 / 0)
        store.forget(["a"])
    assert (cascades(store), store.snapshot().erasures) == (["c"], 0)
    store.maintain(store.snapshot())
    assert (cascades(store), store.snapshot().erasures) == ([], 1)


@pytest.mark.parametrize(
    ("user", "message", "mentioned"),
    [
        ("42", '{"user":42,"time":"never"}', True),
        ("42", '{"user":420,"time":"never"}', False),
        ("42", '{"user":7,"time":"2099-01-01T10:42:00Z"}', False),
        ("Ada L", '{"user": "Ada L', True),
        ("Ada L", "Ada L,yesterday", True),
        ("zoë", json.dumps({"after": json.dumps({"user": "zoë"})}), True),
        ("42", "2024-01-01 42 logged in", True),
        ("a-1", "user=a-1&time=0", True),
        ("a-1", "user=a-12&time=0", False),
    ],
)
def test_an_id_is_found_in_a_rejected_message_as_a_whole(user, message, mentioned):
    listed = erasure.Suppression(1, b"key", {})
    assert erasure.Suppression(1, b"key", {listed.digest(user): len(user)}).mentioned_in(message) == mentioned


def test_files_that_another_tool_has_merged_are_read(tmp_path):
    store = open_store(tmp_path)
    for cascade in "ab":
        append(store, cascade)
    assert DeltaTable(tmp_path / "traces").optimize.compact()["numFilesRemoved"] == 2
    append(store, "c")
    assert cascades(store) == ["a", "b", "c"]
    store.tidy()
    assert cascades(open_store(tmp_path)) == ["a", "b", "c"]


def test_other_delta_readers_see_the_same_rows(rig):
    rig.produce("logins", [login("a", 0, count=3), login("a", 0), b"garbage"])
    rig.ingest()
    rig.store().tidy()
    rows = pl.read_delta(rig.folder / "store" / "logins")
    assert rows.filter(kind="event").select("user", "count", "messages").rows() == [("a", 4, 2)]
    assert rows.filter(kind="rejected")["message"].to_list() == ["garbage"]
