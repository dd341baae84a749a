"""What ingest makes of topics, on a real broker."""

import json
import re
import time
from collections import Counter
from datetime import UTC, date, datetime

import polars as pl
import pytest
from click.testing import CliRunner
from kafka import TopicPartition

from swaygraph.cli.main import main
from swaygraph.core.errors import InputError
from swaygraph.streaming.clock import event_clock
from swaygraph.streaming.rejected import list_rejected
from swaygraph.streaming.send import send
from swaygraph.streaming.status import checks, recent_users
from tests.streaming.rig import at, failed_checks, login, trace, wait_until

RECENT = [login(f"u{number}", 200 + number / 100) for number in range(40)]


def run(rig, *arguments, **settings):
    outcome = CliRunner().invoke(main, arguments, env=rig.environment(**settings), catch_exceptions=False)
    assert outcome.exit_code == 0, outcome.output
    return outcome.stdout


def test_a_backfill_of_years_is_kept_whole_and_none_of_it_is_late(rig):
    rows = [
        (f"u{number % 50}", datetime.fromtimestamp(number * 40_000, UTC), 1 + number % 3)
        for number in range(3000)
    ]
    logins = pl.DataFrame(rows, ["user", "time", "count"], orient="row").sample(
        fraction=1, shuffle=True, seed=0
    )
    traces = logins.select(cascade=pl.col("count").cast(pl.String), user="user", time="time")
    send(rig.options(), logins, traces)
    rig.ingest()
    expected = Counter()
    for user, moment, count in rows:
        expected[user, moment.date()] += count
    store = rig.store()
    snapshot = store.snapshot()
    assert rig.daily_logins() == expected
    assert store.traces(snapshot).drop("step").collect().sort("time").equals(traces.sort("time"))
    assert set(snapshot.clocks.values()) == {event_clock(logins["time"], datetime.now(UTC))}
    assert rig.counts("logins") == rig.counts("traces") == (3000, 0, 0)
    assert rig.status()["inWindow"] == sum((rows[-1][1].date() - row[1].date()).days <= 91 for row in rows)
    assert rig.status(until="1970-01-11")["inWindow"] == sum(
        row[1].date() < date(1970, 1, 11) for row in rows
    )


def test_partitions_that_are_far_apart_in_time_make_nothing_late(rig):
    rig.produce("logins", [login("a", 500 + day) for day in range(20)], partition=0)
    rig.produce("logins", [login("b", day) for day in range(20)], partition=1)
    rig.ingest()
    assert rig.counts() == (40, 0, 0)


def test_late_messages_are_counted_and_kept(rig):
    rig.produce("logins", [*RECENT, login("same run", 0)])
    rig.ingest()
    rig.produce("logins", [login("next run", 108.9), login("first day of the window", 109)])
    rig.ingest()
    assert rig.counts() == (41, 2, 0)
    assert rig.status()["inWindow"] == 41
    assert len(rig.daily_logins()) == 43


def test_neither_a_future_nor_a_lone_event_moves_the_clock(rig):
    rig.produce("logins", [login("lone", 900), *RECENT, {"user": "u1", "time": "2099-01-01T00:00:00Z"}])
    rig.ingest()
    assert rig.counts() == (41, 0, 1)
    assert rig.store().snapshot().clocks["logins"] == at(200.39)
    rig.produce("logins", [login("second", 900), login("third", 901)])
    rig.ingest()
    assert rig.store().snapshot().clocks["logins"] == at(901)


def test_days_begin_in_the_configured_zone_through_a_change_of_the_clocks(rig):
    times = ["2021-03-27T22:59:59Z", "2021-03-27T23:00:00Z", "2021-03-28T21:59:59Z", "2021-03-28T22:00:00Z"]
    rig.produce("logins", [{"user": "a", "time": time} for time in times])
    rig.ingest(time_zone="Europe/Warsaw")
    days = {day.day: count for (_, day), count in rig.daily_logins(time_zone="Europe/Warsaw").items()}
    assert days == {27: 1, 28: 2, 29: 1}
    with pytest.raises(InputError, match="counts days in Europe/Warsaw"):
        rig.ingest()
    assert "Europe/Warsaw" in failed_checks(rig.options())
    assert rig.status()["inWindow"] == 4


def test_bad_messages_are_set_aside_with_their_offsets(rig):
    bad = [b"garbage", None, b"", b"[" * 200_000, b"\xff\xfe", b"\0\0\0\0\x01\x06ada"]
    rig.produce("logins", bad, partition=2)
    rig.ingest()
    rig.produce("logins", [login("a", 0), b"{}", login("a", 0)], partition=2)
    rig.ingest()
    listed = json.loads(run(rig, "rejected", "--json"))
    assert [(row["partition"], row["offset"]) for row in listed] == [(2, n) for n in (0, 1, 2, 3, 4, 5, 7)]
    assert listed[0]["message"] == "garbage" and "Avro or Protobuf" in listed[5]["reason"]
    assert "garbage" in run(rig, "rejected")
    assert rig.counts() == (2, 0, 7)
    assert rig.status()["lag"] == 0


def test_rejected_messages_can_be_sent_again_once(rig):
    rig.produce("logins", [{"actor": {"id": "a"}, "time": 0}] * 3 + [b"garbage"])
    rig.ingest()
    for _ in range(2):
        run(rig, "rejected", "--resend", "--reason", "missing")
    rig.ingest(login_user_field="actor.id")
    assert rig.daily_logins() == {("a", date(1970, 1, 1)): 3}
    assert list_rejected(rig.store())["message"].to_list() == ["garbage"]


def test_send_writes_what_ingest_reads_under_the_same_settings(rig, tmp_path):
    (tmp_path / "logins.csv").write_text('user,time\n007,0\n"a""b",1.5\nlater,900000000\n')
    (tmp_path / "traces.csv").write_text("cascade,user,step\nc,a,1\nc,b,0\n")
    fields = {"login_user_field": "actor.id", "login_time_field": "actor.seen.at", "trace_step_field": "hop"}
    run(rig, "send", "--logins", "logins.csv", "--traces", "traces.csv", "--until", "1971-01-01", **fields)
    rig.ingest(**fields)
    store = rig.store()
    traces = store.traces(store.snapshot()).collect()
    assert rig.daily_logins() == {("007", date(1970, 1, 1)): 1, ('a"b', date(1970, 1, 1)): 1}
    assert traces.select("user", "step").rows() == [("b", 0), ("a", 1)]
    assert abs(traces["time"].max().timestamp() - time.time()) < 600


@pytest.mark.parametrize("codec", ["gzip", "snappy", "lz4", "zstd"])
def test_every_codec_is_read(rig, codec):
    rig.produce("logins", RECENT, compression_type=codec)
    rig.ingest()
    assert rig.counts() == (40, 0, 0)


def test_aborted_transactions_and_a_last_marker_still_end_in_idle(rough_rig):
    rig = rough_rig
    with rig.transactional("logins") as (producer, send_to):
        for user, end in (("kept", producer.commit_transaction), ("aborted", producer.abort_transaction)) * 2:
            producer.begin_transaction()
            send_to(login(user, 0), 0)
            end()
    wait_until(lambda: rig.status()["lag"] == 8)
    rig.ingest()
    assert rig.daily_logins() == {("kept", at(0).date()): 2}
    assert rig.status()["lag"] == 0


def test_offsets_are_reported_to_kafka_but_the_store_rules(rig):
    rig.produce("logins", RECENT)
    rig.ingest(kafka_group=(group := rig.topics["logins"]))
    with rig.admin() as admin:
        reported = admin.list_group_offsets(group)[group]
    assert [reported[TopicPartition(group, number)].offset for number in range(4)] == [10] * 4
    rig.ingest(kafka_group=group, store=str(rig.folder / "second"))
    assert rig.daily_logins(store=str(rig.folder / "second")) == rig.daily_logins()


def test_a_gap_left_by_retention_is_named_and_passed_only_when_told(rig):
    rig.produce("logins", RECENT[:3], partition=1)
    rig.ingest()
    rig.produce("logins", RECENT[3:10], partition=1)
    with rig.admin() as admin:
        admin.delete_records({TopicPartition(rig.topics["logins"], 1): 8})
    with pytest.raises(InputError, match=r"Partition 1 .* offsets 3 to 7 .* --accept-gap"):
        rig.ingest()
    assert "offsets 3 to 7" in failed_checks(rig.options())
    rig.ingest(accept_gap=True)
    rig.ingest()
    assert rig.counts() == (5, 0, 0)


@pytest.mark.parametrize("length", [8, 80])
def test_a_topic_made_anew_is_noticed_by_a_running_consumer_and_the_next(rig, length):
    rig.produce("logins", RECENT)
    consumer = rig.spawn()
    wait_until(lambda: rig.counts()[0] == 40)
    with rig.admin() as admin:
        admin.delete_topics([rig.topics["logins"]])
        wait_until(lambda: rig.topics["logins"] not in admin.list_topics())
    rig.create_topics()
    rig.produce("logins", [login("new", 201)] * length)
    assert consumer.wait(120) == 1
    assert re.match("Error: .*(has no topic|re-created)", consumer.stderr.readlines()[-1])
    with pytest.raises(InputError, match="re-created"):
        rig.ingest()
    assert rig.counts()[0] == 40
    rig.ingest(accept_gap=True)
    assert rig.counts()[0] == 40 + length


def test_a_live_consumer_takes_up_new_partitions_and_commits_nothing_while_idle(rig):
    store = rig.store()
    with rig.running() as health:
        rig.produce("traces", [trace("c", "a", 0)])
        wait_until(lambda: rig.counts("traces")[0] == 1)
        with rig.admin() as admin:
            admin.create_partitions({rig.topics["traces"]: 6})
            wait_until(lambda: len(admin.describe_topics([rig.topics["traces"]])[0]["partitions"]) == 6)
        rig.produce("traces", [trace("c", "b", 0)], partition=5)
        wait_until(lambda: rig.counts("traces")[0] == 2)
        before = store.snapshot()
        time.sleep(2.5)
        assert store.snapshot() == before
        assert not any(before.loading.values()) and not health.problems()


def test_a_missing_an_empty_and_an_unreadable_topic_each_have_their_own_message(rig):
    with pytest.raises(InputError, match="has no topic 'absent'"):
        rig.ingest(traces_topic="absent")
    assert "has no topic 'absent'" in failed_checks(rig.options(traces_topic="absent"))
    assert [check.ok for check in checks(rig.options()) if "is empty" in check.detail] == [True, True]
    rig.produce("logins", [b"\0\0\0\0\x01\x06ada"])
    assert "Avro or Protobuf" in failed_checks(rig.options())
    rig.ingest(traces_topic="")
    assert rig.counts() == (0, 0, 1)


def test_status_and_doctor_start_no_store(rig):
    rig.produce("logins", RECENT)
    assert (rig.status()["lag"], rig.status()["accepted"], failed_checks(rig.options())) == (40, 0, "")
    assert set(recent_users(rig.options())) == {event["user"] for event in RECENT}
    assert not (rig.folder / "store").exists()
