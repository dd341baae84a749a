"""A producer's open transaction hides all that follows it in its partition."""

import itertools
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from swaygraph.core.errors import SwaygraphError
from swaygraph.streaming.status import checks
from tests.streaming.rig import at, failed_checks, trace, wait_until


def test_a_blocked_partition_holds_the_clock_back_and_is_named(rough_rig):
    rig, named = rough_rig, r"Partition 1 .* blocked at offset 3 .* open transaction"
    rig.settings["kafka_transaction_seconds"] = 1
    rig.produce("traces", [trace("c", user, 0) for user in range(3)], partition=1)
    with rig.transactional("traces") as (producer, send):
        producer.begin_transaction()
        send(trace("aborted", "a", 0), 1)
        for partition in (0, 1):
            rig.produce("traces", [trace("c", "a", day) for day in range(1, 11)], partition=partition)
        assert "11 is behind open transactions" in checks(rig.options())[-1].detail
        with pytest.raises(SwaygraphError, match=named):
            rig.ingest()
        status = rig.status("traces")
        assert (status["accepted"], status["lag"], status["loading"]) == (13, 11, False)
        assert rig.store().snapshot().clocks["traces"] == at(0)
        assert "blocked at offset 3" in failed_checks(rig.options())
        with rig.running() as health:
            assert "blocked at offset 3" in wait_until(health.problems)["ingest"]
            producer.abort_transaction()
            wait_until(lambda: rig.status("traces")["lag"] == 0 and not health.problems())
    assert (rig.counts("traces"), rig.store().snapshot().clocks["traces"]) == ((23, 0, 0), at(10))
    assert failed_checks(rig.options()) == ""


def test_producers_that_always_have_a_transaction_open_hold_nothing_up(rough_rig):
    rig, stop, days = rough_rig, threading.Event(), itertools.count()
    with (
        rig.transactional("traces") as one,
        rig.transactional("traces", "other") as other,
        ThreadPoolExecutor() as pool,
    ):

        def begin(producer, send):
            producer.begin_transaction()
            send(trace("c", "a", next(days)), 0)

        def take_turns():
            for producer, send in itertools.cycle((one, other)):
                if stop.wait(0.1):
                    return
                producer.commit_transaction()
                begin(producer, send)

        begin(*one)
        begin(*other)
        producing = pool.submit(take_turns)
        try:
            rig.ingest()
            snapshot, status = rig.store().snapshot(), rig.status("traces")
        finally:
            stop.set()
        producing.result()
    assert status["accepted"] >= 2 and status["lag"] > 0
    assert snapshot.clocks["traces"] == at(status["accepted"] - 1)
    assert not snapshot.loading["traces"]
