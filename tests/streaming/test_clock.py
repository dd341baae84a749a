import random

import polars as pl
import pytest

from swaygraph.streaming.clock import event_clock, latest, latest_of
from swaygraph.streaming.ledger import Ledger, Partition
from swaygraph.streaming.schemas import TIME
from tests.streaming.rig import at

NOW = at(2000)


def series(days):
    return pl.Series([at(day) for day in days], dtype=TIME)


@pytest.mark.parametrize(
    ("days", "clock"),
    [
        ([5], 5),
        ([1, 2], 2),
        ([1, 2, 3, 4.5], 4.5),
        ([1, 2, 3, 900], 3),
        ([1, 2, 3, 900, 900], 3),
        ([1, 2, 3, 300, 600, 900], 3),
        ([1, 2, 3, 900, 900, 901], 901),
        ([1, 900], 1),
        ([0, 30, 60, 90], 60),
        ([1, 2, 3, 2001, 2001, 2001], 3),
    ],
)
def test_the_clock_is_the_latest_confirmed_time(days, clock):
    assert event_clock(series(days), NOW) == at(clock)


def test_no_events_give_no_clock():
    assert event_clock(series([]), NOW) is None


@pytest.mark.parametrize("seed", range(20))
def test_a_caught_up_ledger_has_the_clock_of_its_events_however_they_came(seed):
    draws = random.Random(seed)
    days = [draws.expovariate(1 / 60) for _ in range(draws.randint(1, 80))]
    ledger = Ledger(partitions={number: Partition(0) for number in range(3)})
    for start in range(0, len(days), 7):
        partition = ledger.partitions[draws.randrange(3)]
        partition.latest = latest_of(partition.latest + latest(series(days[start : start + 7])))
        ledger.advance_clock()
    assert ledger.clock == event_clock(series(days), NOW)


def test_only_a_partition_with_lag_holds_the_clock_back():
    ahead, behind = Partition(9, 9, latest=[at(50)] * 3), Partition(3, 9, latest=[at(10)] * 3)
    ledger = Ledger(partitions={0: ahead, 1: behind, 2: Partition(0, 0)})
    ledger.advance_clock()
    assert ledger.clock == at(10)
    behind.offset = 9
    ledger.advance_clock()
    assert ledger.clock == at(50)
    behind.end = 10
    ledger.advance_clock()
    assert ledger.clock == at(50)
