"""A rejected message that is sent again counts once, however the runs end or overlap."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import date

import pytest

from swaygraph.streaming import turns
from swaygraph.streaming.ledger import Turn
from swaygraph.streaming.rejected import list_rejected, resend_rejected
from swaygraph.streaming.send import deliver
from swaygraph.streaming.table import Edit

MISPLACED = [{"actor": {"id": "a"}, "time": 0}] * 6


@pytest.fixture
def rig(rig):
    rig.produce("logins", MISPLACED)
    rig.ingest()
    return rig


def resend(rig, listed=None):
    store = rig.store()
    return resend_rejected(rig.options(), store, list_rejected(store) if listed is None else listed)


def assert_each_counts_once(rig):
    rig.ingest(login_user_field="actor.id")
    assert rig.daily_logins() == {("a", date(1970, 1, 1)): len(MISPLACED)}
    assert list_rejected(rig.store()).is_empty()


@pytest.mark.parametrize("arrivals", [0, 2, 6])
def test_a_run_that_was_cut_off_sends_only_the_rest(rig, monkeypatch, arrivals):
    def cut_off(producer, options, topic, messages):
        deliver(producer, options, topic, messages[:arrivals])
        raise KeyboardInterrupt

    with rig.transactional("logins") as (producer, send):
        producer.begin_transaction()
        send({}, partition=0)  # hides what follows from a reader of committed messages
        for _ in range(2):
            with monkeypatch.context() as patched, suppress(KeyboardInterrupt):
                patched.setattr("swaygraph.streaming.rejected.deliver", cut_off)
                resend(rig)
        resend(rig)
        producer.abort_transaction()
    assert_each_counts_once(rig)


def test_what_another_run_has_sent_since_the_listing_is_left_out(rig):
    listed = list_rejected(rig.store())
    assert [resend(rig, listed.head(2)), resend(rig, listed)] == [2, 4]
    assert_each_counts_once(rig)


def test_a_second_run_waits_for_as_long_as_the_first_is_alive(rig, monkeypatch):
    sending = threading.Event()

    def slow(*arguments):
        sending.set()
        time.sleep(1.2 * turns.LAPSE_SECONDS)
        deliver(*arguments)

    monkeypatch.setattr(turns, "LAPSE_SECONDS", 10)
    monkeypatch.setattr("swaygraph.streaming.rejected.deliver", slow)
    with ThreadPoolExecutor(1) as pool:
        first = pool.submit(resend, rig)
        assert sending.wait(60)
        assert [resend(rig), first.result()] == [0, 6]
    assert_each_counts_once(rig)


def test_the_turn_of_a_killed_run_lapses(rig):
    def leave_behind(ledger):
        ledger.resend_turn = Turn("killed", time.time() - turns.LAPSE_SECONDS + 1)
        return Edit()

    rig.store().tables["logins"].commit(leave_behind)
    assert resend(rig) == 6
    assert_each_counts_once(rig)
