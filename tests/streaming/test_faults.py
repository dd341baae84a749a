"""Consumers, brokers and disks fail, and each message still counts once."""

import os
import random
import select
import signal
import socket
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import polars as pl
import psutil
import pytest
from structlog.testing import capture_logs

from swaygraph.core.errors import InputError, UnavailableError
from swaygraph.streaming.batch import Batch
from swaygraph.streaming.broker import open_cluster
from swaygraph.streaming.intake import Intake
from swaygraph.streaming.membership import Member, joined
from swaygraph.streaming.send import send
from swaygraph.streaming.table import Table
from tests.streaming.rig import at, failed_checks, login, trace, wait_for_log, wait_until
from tests.streaming.stores import cascades


@contextmanager
def steady_traffic(rig):
    """Afterwards, the store must hold exactly what was sent meanwhile."""
    stop, rounds = threading.Event(), []
    users = pl.select(user=pl.int_range(200).cast(pl.String), time=at(0))

    def produce():
        while not stop.wait(0.1):
            send(
                rig.options(kafka_timeout_seconds=60),
                users,
                users.with_columns(cascade=pl.format("{}-{}", len(rounds), "user")),
            )
            rounds.append(True)

    producer = threading.Thread(target=produce)
    producer.start()
    try:
        yield
    finally:
        stop.set()
        producer.join()
    rig.ingest()
    store = rig.store()
    stored = cascades(store)
    assert rig.daily_logins() == {(user, at(0).date()): len(rounds) for user in users["user"]}
    assert len(stored) == len(set(stored)) == 200 * len(rounds) > 0
    assert rig.counts("logins") == rig.counts("traces") == (len(stored), 0, 0)


def wait_for_progress(rig):
    """Until each partition has advanced."""
    table = rig.store().tables["traces"]
    before = wait_until(lambda: table.refresh().partitions)
    wait_until(
        lambda: all(now.offset > before[number].offset for number, now in table.refresh().partitions.items())
    )


def test_kills_and_rebalances_beside_upkeep(rough_rig):
    rig, draws = rough_rig, random.Random(0)
    with steady_traffic(rig):
        consumers = [rig.spawn(), rig.spawn()]
        for _ in range(3):
            wait_for_progress(rig)
            rig.store().tidy()
            time.sleep(draws.random() / 2)
            consumers.pop(0).kill()
            consumers.append(rig.spawn())
        wait_for_progress(rig)
        for consumer in consumers:
            consumer.terminate()
        assert [consumer.wait(120) for consumer in consumers] == [0, 0]


def test_a_frozen_consumer_wakes_after_its_partitions_have_moved(rough_rig):
    rig = rough_rig
    with steady_traffic(rig):
        frozen = rig.spawn()
        wait_for_progress(rig)
        frozen.send_signal(signal.SIGSTOP)
        with rig.running():
            wait_for_progress(rig)
            wait_for_progress(rig)
            frozen.send_signal(signal.SIGCONT)
        wait_for_progress(rig)
        frozen.terminate()
        assert frozen.wait(60) == 0


def test_consumers_that_all_read_every_partition_store_it_once(rough_rig):
    rig = rough_rig
    with steady_traffic(rig), rig.running(kafka_group="one"), rig.running(kafka_group="other"):
        for _ in range(4):
            wait_for_progress(rig)


def test_ingest_and_send_both_outlast_a_killed_broker(rough_rig, own_broker):
    rig, logins = rough_rig, pl.select(user=(pl.int_range(120_000) % 100).cast(pl.String), time=at(0))
    with rig.running() as health, ThreadPoolExecutor() as pool:
        sending = pool.submit(send, rig.options(), logins)
        with open_cluster(rig.options().kafka) as cluster:
            wait_until(lambda: any(cluster.topic("logins").ends.values()))
        own_broker.kill()
        wait_until(lambda: "cannot be reached" in health.problems().get("ingest", ""))
        with pytest.raises(UnavailableError, match="KAFKA_BOOTSTRAP_SERVERS"):
            rig.ingest(kafka_timeout_seconds=1)
        assert rig.status(kafka_timeout_seconds=1)["lag"] is None
        assert not sending.done()
        own_broker.start()
        sending.result()
        wait_until(lambda: rig.status()["lag"] == 0 and not health.problems())
    assert rig.counts() == (120_000, 0, 0)
    assert set(rig.daily_logins().values()) == {1200}


def test_a_partition_that_loses_its_end_and_grows_past_it_is_a_gap(rough_rig, own_broker):
    rig, gap = rough_rig, "Partition 1 .* truncated to offset 3, and the store is at 5.* --accept-gap"
    segment = own_broker.segment(rig.topics["traces"], 1)
    rig.produce("traces", [trace("kept", user, 0) for user in range(3)], partition=1)
    rig.produce("traces", [trace("untouched", "a", 0)], partition=0)
    flushed = segment.stat().st_size
    rig.produce("traces", [trace("lost by Kafka", user, 0) for user in range(2)], partition=1)
    with joined(rig.options(kafka_session_seconds=60).kafka, f"live-{rig.topics['traces']}") as member:
        rig.ingest()
        while not member.take_assignment():
            member.poll()
        member.read_from(
            rig.topics["traces"], {1: rig.store().tables["traces"].refresh().partitions[1].position}
        )
        assert not any(member.poll() for _ in range(3))
        own_broker.kill()
        os.truncate(segment, flushed)
        own_broker.start()
        rig.produce("traces", [trace("new", user, 0) for user in range(4)], partition=1)
        with pytest.raises(UnavailableError, match="no longer has the offset"):
            wait_until(member.poll)
    with pytest.raises(InputError, match=gap):
        rig.ingest()
    assert "truncated to offset 3" in failed_checks(rig.options())
    rig.ingest(accept_gap=True)
    rig.ingest()
    assert Counter(cascades(rig.store())) == {"untouched": 1, "kept": 3, "lost by Kafka": 2, "new": 4}


def test_a_silent_address_among_the_brokers_is_passed_over(rig):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        addresses = f"127.0.0.1:{silent.getsockname()[1]},{rig.bootstrap}"
        options = rig.options(kafka_bootstrap_servers=addresses, kafka_timeout_seconds=2)
        while not select.select([silent], [], [], 0)[0]:  # until the draw has put it first
            with open_cluster(options.kafka) as cluster:
                assert len(cluster.topic("logins").ends) == 4


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux can limit a running process's files.")
@pytest.mark.parametrize("room", [100, 2500], ids=["for no rows", "for rows but not their commit"])
def test_a_full_disk_is_waited_out(rough_rig, room):
    rig, consumer = rough_rig, rough_rig.spawn()
    wait_for_log(consumer, '"reading"')
    process = psutil.Process(consumer.pid)
    _, most = process.rlimit(psutil.RLIMIT_FSIZE)
    process.rlimit(psutil.RLIMIT_FSIZE, (room, most))
    rig.produce("traces", [trace("c", "a", day) for day in range(64)])
    assert "free space" in wait_for_log(consumer, "starts afresh")
    assert rig.counts("traces") == (0, 0, 0)
    process.rlimit(psutil.RLIMIT_FSIZE, (most, most))
    wait_until(lambda: rig.counts("traces") == (64, 0, 0))
    store = rig.store()
    assert store.traces(store.snapshot()).collect().height == 64


@contextmanager
def holding_a_batch(rig, stream, size):
    """A consumer that has read messages, and commits them when the block ends."""
    options = rig.options()
    with (
        open_cluster(options.kafka) as cluster,
        joined(options.kafka, f"held-{rig.topics[stream]}") as member,
    ):
        intake = Intake(stream, rig.store(), cluster, options)
        while not member.take_assignment():
            member.poll()
        intake.rewind(member)
        while intake.batch.size < size:
            for key, messages in member.poll().items():
                intake.batch.add(key.partition, messages)
        yield
        intake.commit(member)


def test_a_first_batch_that_meets_a_conflict_is_dropped_and_a_backlog_shows_as_loading(rig):
    rig.produce("logins", [login("a", 0)] * 8)
    with holding_a_batch(rig, "logins", 8):
        assert rig.store().snapshot().loading == {"logins": True, "traces": False}
        rig.ingest()
    assert rig.daily_logins() == {("a", at(0).date()): 8}
    assert rig.store().snapshot().loading == {"logins": False, "traces": False}


def test_a_batch_that_was_buffered_before_an_erasure_does_not_undo_it(rig):
    rig.produce("logins", [login("gone", 0), login("stays", 0), b"gone?"])
    with holding_a_batch(rig, "logins", 3):
        rig.store().forget(["gone"])
    assert rig.daily_logins() == {("stays", at(0).date()): 1}
    assert rig.status()["suppressed"] == 2


def test_a_commit_that_outlasts_the_group_timeout_while_another_joins(rough_rig, monkeypatch):
    rig, write, delays = rough_rig, Table.write, [3]

    def slow_once(table, kind, rows):
        time.sleep(delays.pop() if delays else 0)
        return write(table, kind, rows)

    monkeypatch.setattr(Table, "write", slow_once)
    with steady_traffic(rig), rig.running():
        wait_until(lambda: not delays)
        with rig.running():
            wait_for_progress(rig)


def test_a_partition_that_waits_its_turn_in_a_backlog_is_no_stall(rough_rig, monkeypatch):
    rig, add = rough_rig, Batch.add

    def add_slowly(batch, partition, messages):
        time.sleep(0.1)
        add(batch, partition, messages)

    monkeypatch.setattr(Batch, "add", add_slowly)
    monkeypatch.setattr("swaygraph.streaming.membership._POLL_RECORDS", 1)
    monkeypatch.setattr("swaygraph.streaming.intake._STALL_SESSIONS", 0.5)
    rig.produce("traces", [trace("c", user, 0) for user in range(28)])
    with capture_logs() as logs:
        rig.ingest()
    assert [line for line in logs if "stood at offset" in line.get("why", "")] == []
    assert rig.counts("traces") == (28, 0, 0)


def test_a_silent_partition_fails_the_health_check_and_heals(rough_rig, monkeypatch):
    rig, read_from, calls = rough_rig, Member.read_from, Counter()

    def leave_one_paused(member, topic, offsets):
        calls[topic] += 1
        read_from(
            member, topic, {number: offsets[number] for number in offsets if number or calls[topic] > 1}
        )

    monkeypatch.setattr(Member, "read_from", leave_one_paused)
    rig.produce("traces", [trace("c", user, 0) for user in range(8)])
    with rig.running(kafka_session_seconds=1) as health:
        assert "Partition 0" in wait_until(health.problems)["ingest"]
        wait_until(lambda: rig.counts("traces")[0] == 8 and not health.problems())
