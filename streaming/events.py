"""Reads messages into events. A message that is no event gets a reason, and stops nothing."""

from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Annotated, Any, NamedTuple, Protocol
from zoneinfo import ZoneInfo

import msgspec
import polars as pl

from swaygraph.streaming.clock import FUTURE_TOLERANCE
from swaygraph.streaming.envelopes import NotAnEventError, find, unwrap
from swaygraph.streaming.epochs import MICROSECONDS_FROM, NANOSECONDS_FROM, epoch_seconds
from swaygraph.streaming.options import FieldOptions
from swaygraph.streaming.schemas import TIME

MAX_MESSAGE_BYTES = 256 * 1024
MAX_ID_LENGTH = 1024
MAX_COUNT = 1_000_000
MAX_STEP = 2**31 - 1
_EARLIEST = datetime(1900, 1, 1, tzinfo=UTC).timestamp()
_SHOWN_CHARACTERS = 40

_Id = Annotated[str, msgspec.Meta(min_length=1, max_length=MAX_ID_LENGTH)] | int
_FIELDS: dict[str, list[Any]] = {
    "logins": [
        ("user", _Id),
        ("time", str | float),
        ("count", Annotated[int, msgspec.Meta(ge=0, le=MAX_COUNT)] | None, None),
    ],
    "traces": [
        ("cascade", _Id),
        ("user", _Id),
        ("time", str | float | None, None),
        ("step", Annotated[int, msgspec.Meta(ge=0, le=MAX_STEP)] | None, None),
    ],
}
_COLUMNS = {
    "logins": pl.Schema({"user": pl.String, "time": pl.Float64, "count": pl.Int64}),
    "traces": pl.Schema({"cascade": pl.String, "user": pl.String, "time": pl.Float64, "step": pl.Int64}),
}


class Message(Protocol):
    offset: int
    timestamp: int
    value: bytes | None


class Rejection(NamedTuple):
    offset: int
    reason: str
    message: str | None


class EventReader:
    def __init__(self, stream: str, fields: FieldOptions, time_zone: str) -> None:
        self._stream, self._paths, self._zone = stream, fields.paths(stream), ZoneInfo(time_zone)
        self._struct = msgspec.defstruct("Event", _FIELDS[stream], rename=self._paths, gc=False)
        self._decode_flat = msgspec.json.Decoder(self._struct).decode
        self._flat = not any("." in path for path in self._paths.values())
        self._row = self._login if stream == "logins" else self._trace
        self._latest = 0.0

    def read(self, messages: Iterable[Message], now: datetime) -> tuple[pl.DataFrame, list[Rejection]]:
        """Each message becomes one row or one rejection."""
        self._latest = (now + FUTURE_TOLERANCE).timestamp()
        rows, rejections, schema = [], [], _COLUMNS[self._stream]
        for message in messages:
            try:
                rows.append(self._row(self._decode(message.value), message))
            except NotAnEventError as problem:
                rejections.append(Rejection(message.offset, str(problem), _as_text(message.value)))
        events = pl.DataFrame({name: [row[at] for row in rows] for at, name in enumerate(schema)}, schema)
        return events.with_columns((events["time"] * 1e6).round().cast(pl.Int64).cast(TIME)), rejections

    def _decode(self, value: bytes | None) -> Any:
        if not value:
            raise NotAnEventError("The message is empty, or a tombstone.")
        if len(value) > MAX_MESSAGE_BYTES:
            raise NotAnEventError(
                f"The message has {len(value):,} bytes. The limit is {MAX_MESSAGE_BYTES:,}."
            )
        if self._flat:
            try:
                return self._decode_flat(value)
            except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
                pass  # perhaps an envelope; if not, what follows names the fault
        record, from_debezium = unwrap(value, self._paths["user"])
        found = {path: field for path in self._paths.values() if (field := find(record, path)) is not None}
        if from_debezium and isinstance(time := found.get(self._paths["time"]), int):
            found[self._paths["time"]] = _debezium_time(time)
        try:
            return msgspec.convert(found, self._struct)
        except msgspec.ValidationError as error:
            raise NotAnEventError(
                f"{error}. Mend the producer, or the settings that end in _field."
            ) from None

    def _login(self, event: Any, _: Message) -> tuple[str, float, int]:
        return _id(event.user), self._seconds(event.time), 1 if event.count is None else event.count

    def _trace(self, event: Any, message: Message) -> tuple[str, str, float, int | None]:
        if event.step is None and event.time is None:
            raise NotAnEventError(
                f"The trace has neither `{self._paths['time']}` nor `{self._paths['step']}`."
            )
        if event.step is None:
            return _id(event.cascade), _id(event.user), self._seconds(event.time), None
        if message.timestamp / 1000 > self._latest:
            raise NotAnEventError("The step's Kafka timestamp is in the future. Set the producer's clock.")
        return _id(event.cascade), _id(event.user), message.timestamp / 1000, event.step

    def _seconds(self, written: str | float) -> float:
        try:
            if isinstance(written, str) and (written[4:5] == "-" or "T" in written):
                time = datetime.fromisoformat(written.upper().replace(" UTC", "Z"))
                seconds = (time if time.tzinfo else time.replace(tzinfo=self._zone)).timestamp()
            else:
                seconds = epoch_seconds(float(written))
        except (ValueError, OverflowError):
            seconds = float("nan")
        if _EARLIEST <= seconds <= self._latest:
            return seconds
        shown = repr(written) if len(str(written)) <= _SHOWN_CHARACTERS else "given"
        if seconds > self._latest:
            raise NotAnEventError(f"The time {shown} is in the future.")
        raise NotAnEventError(
            f"The time {shown} is not a time since 1900, in ISO 8601, seconds or milliseconds."
        )


def _id(written: str | int) -> str:
    if isinstance(written, str):
        return written
    if len(text := str(written)) > MAX_ID_LENGTH:
        raise NotAnEventError(f"An id has {len(text):,} digits. The limit is {MAX_ID_LENGTH:,}.")
    return text


def _debezium_time(number: int) -> int:
    """Debezium writes a timestamp column in the unit of its precision."""
    if number >= NANOSECONDS_FROM:
        return number // 10**6
    return number // 10**3 if number >= MICROSECONDS_FROM else number


def _as_text(value: bytes | None) -> str | None:
    """Only what erasure can search is kept. The rest stays in Kafka, at the offset."""
    if value is None or len(value) > MAX_MESSAGE_BYTES or b"\0" in value:
        return None
    try:
        return value.decode()
    except UnicodeDecodeError:
        return None
