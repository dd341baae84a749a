import json
import random
from datetime import UTC, datetime
from typing import NamedTuple

import polars as pl
import pytest

from swaygraph.files.tables import read_logins
from swaygraph.streaming.events import MAX_COUNT, MAX_ID_LENGTH, MAX_MESSAGE_BYTES, EventReader
from swaygraph.streaming.options import FieldOptions

NOW = datetime(2025, 6, 1, tzinfo=UTC)
NOON = datetime(2024, 5, 1, 12, tzinfo=UTC)
LOGIN = {"user": "ada", "time": "2024-05-01T12:00:00Z"}


class Message(NamedTuple):
    value: bytes | None
    offset: int = 0
    timestamp: int = int(NOON.timestamp() * 1000)


def read(value, stream="logins", zone="UTC", **fields):
    """The event as a tuple, or the reason why there is none."""
    reader = EventReader(stream, FieldOptions(**fields), zone)
    rows, rejections = reader.read(
        [Message(json.dumps(value).encode() if isinstance(value, dict) else value)], NOW
    )
    assert len(rows) + len(rejections) == 1
    return rows.row(0) if len(rows) else rejections[0].reason


@pytest.mark.parametrize(
    "time",
    [
        *("2024-05-01T12:00:00Z", "2024-05-01T14:00:00.123456+02:00", "2024-05-01 12:00:00", "2024-05-01"),
        *("2024-05-01T12:00:00.1234569Z", "2024-05-01 12:00:00 UTC", "2024-05-01t12:00:00z"),
        *("2023-10-29T02:30:00", "2023-03-26T02:30:00", "1970-01-01T00:00:00Z"),
        *(0, -5, 1714564800, 1714564800.25, 1714564800123, 10**11, "1701011200000", "0"),
    ],
)
def test_a_message_and_a_file_agree_on_a_time(time):
    in_file = read_logins(pl.DataFrame({"user": ["ada"], "time": [time]}), time_zone="Europe/Warsaw")
    assert read(LOGIN | {"time": time}, zone="Europe/Warsaw")[1] == in_file.frame["time"].item()


@pytest.mark.parametrize(
    ("written", "user"),
    [(42, "42"), ("007", "007"), ("NA", "NA"), (2**53 + 1, "9007199254740993"), (" é'", " é'")],
)
def test_ids_stay_exact(written, user):
    assert read(LOGIN | {"user": written}) == (user, NOON, 1)


def test_a_step_takes_the_kafka_timestamp():
    assert read({"cascade": 1, "user": 2, "step": 0}, "traces") == ("1", "2", NOON, 0)
    assert read(LOGIN | {"cascade": "c", "step": None}, "traces") == ("c", "ada", NOON, None)
    assert "neither" in read({"cascade": 1, "user": 2}, "traces")


@pytest.mark.parametrize(
    ("value", "reason"),
    [
        (None, "tombstone"),
        (b"", "empty"),
        (b"garbage", "malformed"),
        (b'{"user": "ada", "ti', "truncated"),
        (b'{"user": "\xff", "time": 0}', "UTF-8"),
        (b'{"user": "\\ud800", "time": 0}', "malformed"),
        (b'{"user": "a", "time": 0}\n{"user": "b", "time": 0}', "trailing"),
        (b"null", "not an object"),
        (b"[1]", "not an object"),
        pytest.param(b"[" * 100_000, "nested", id="deep"),
        pytest.param(b'{"x":' + b"[" * 100_000, "nested", id="deep field"),
        pytest.param(b'{"time": 0, "user": ' + b"9" * 5000 + b"}", "out of range", id="huge number"),
        (b'{"user": "a", "time": 1e999}', "out of range"),
        (b"\0\0\0\0\x07\x06ada\x02", "Avro or Protobuf from a schema registry (schema 7)"),
        ({"time": 0}, "`user`. Mend the producer, or the settings"),
        (LOGIN | {"user": ""}, "$.user"),
        (LOGIN | {"user": True}, "$.user"),
        (LOGIN | {"user": 1.5}, "$.user"),
        (LOGIN | {"user": "u" * (MAX_ID_LENGTH + 1)}, "1024"),
        (LOGIN | {"user": 10**MAX_ID_LENGTH}, "1,024"),
        (LOGIN | {"count": -1}, "$.count"),
        (LOGIN | {"count": MAX_COUNT + 1}, "$.count"),
        (LOGIN | {"padding": "x" * MAX_MESSAGE_BYTES}, "limit"),
        (LOGIN | {"time": "2099-01-01T00:00:00Z"}, "future"),
        (LOGIN | {"time": 10**400}, "out of range"),
        (LOGIN | {"time": "03/04/25"}, "'03/04/25' is not a time"),
        (LOGIN | {"time": "nan"}, "not a time"),
        (LOGIN | {"time": "0001-01-01T00:00:00"}, "since 1900"),
    ],
)
def test_what_is_no_event_gets_a_reason(value, reason):
    assert reason in read(value)


def test_no_mangled_message_raises():
    draws, whole = (
        random.Random(0),
        json.dumps({"schema": 0, "payload": {"op": "c", "after": LOGIN}}).encode(),
    )
    mangled = [bytearray(draws.choice([whole, json.dumps(LOGIN).encode()])) for _ in range(20_000)]
    for value in mangled:
        for _ in range(draws.randint(1, 3)):
            value[draws.randrange(len(value))] = draws.choice(b'{}[]":,\\09-.eTn \0\xff')
    reader = EventReader("logins", FieldOptions(), "Asia/Tokyo")
    rows, rejections = reader.read([Message(bytes(value)) for value in mangled], NOW)
    assert len(rows) + len(rejections) == len(mangled)


def test_fields_may_be_nested_and_renamed():
    value = {"actor": {"id": 7}, "ts": NOON.timestamp(), "count": 9, "stats": {"n": 3}}
    paths = {"login_user_field": "actor.id", "login_time_field": "ts", "login_count_field": "stats.n"}
    assert read(value, **paths) == ("7", NOON, 3)
    assert "`actor.id`" in read({"actor": 7, "ts": 0}, **paths)


DEBEZIUM = {"before": None, "after": LOGIN, "source": {"table": "logins"}, "op": "c", "ts_ms": 1}


@pytest.mark.parametrize(
    "value",
    [
        {"schema": {"type": "struct"}, "payload": LOGIN},
        {"schema": None, "payload": DEBEZIUM},
        DEBEZIUM,
        DEBEZIUM | {"op": "r", "after": json.dumps(LOGIN)},
        DEBEZIUM | {"after": LOGIN | {"time": int(NOON.timestamp()) * 10**6}},
        DEBEZIUM | {"after": LOGIN | {"time": int(NOON.timestamp()) * 10**9}},
        LOGIN | {"schema": 1, "payload": {"user": "bob"}},
        b"\0\0\0\0\x07" + json.dumps(LOGIN).encode(),
        b"\xef\xbb\xbf" + json.dumps(LOGIN).encode(),
    ],
)
def test_envelopes_are_opened(value):
    assert read(value) == ("ada", NOON, 1)


def test_a_changed_row_is_an_event_only_if_the_paths_ask_for_it():
    update = DEBEZIUM | {"op": "u"}
    assert "Only new rows" in read(update)
    assert "Only new rows" in read(DEBEZIUM | {"op": "d", "before": LOGIN, "after": None})
    assert read(update, login_user_field="after.user", login_time_field="after.time") == ("ada", NOON, 1)
