"""Finds the record in a message: bare, or inside the JSON of Kafka Connect or Debezium."""

import codecs
from typing import Any

import msgspec

_NEW_ROW_OPERATIONS = ("c", "r")  # an insert, and a row of the first snapshot
_REGISTRY_HEADER_BYTES = 5  # a zero, and the schema's id


class NotAnEventError(Exception):
    """The reason why a message is set aside."""


def unwrap(value: bytes, required_path: str) -> tuple[dict[str, Any], bool]:
    """The outermost object that has the required field, and whether it came from Debezium."""
    record = _parse(value)
    if (
        find(record, required_path) is None
        and isinstance(find(record, "payload"), dict)
        and "schema" in record
    ):
        record = record["payload"]
    from_debezium = isinstance(record, dict) and {"op", "after"} <= record.keys()
    if from_debezium and find(record, required_path) is None:
        if record["op"] not in _NEW_ROW_OPERATIONS:
            raise NotAnEventError("This Debezium message changes or deletes a row. Only new rows are events.")
        record = record["after"]
        if isinstance(record, str):  # from MongoDB
            record = _parse(record.encode())
    if not isinstance(record, dict):
        raise NotAnEventError("The message is JSON, but not an object.")
    return record, from_debezium


def find(record: Any, path: str) -> Any:
    """The value at a dotted path, or None. A key that itself has dots is found too.

    >>> find({"actor": {"id": 7}}, "actor.id"), find({"actor.id": 7}, "actor.id"), find({}, "actor.id")
    (7, 7, None)
    """
    if not isinstance(record, dict):
        return None
    if path in record:
        return record[path]
    key, dot, rest = path.partition(".")
    return find(record.get(key), rest) if dot else None


def _parse(value: bytes) -> Any:
    if value[:1] == b"\0" and len(value) > _REGISTRY_HEADER_BYTES:
        schema, value = int.from_bytes(value[1:_REGISTRY_HEADER_BYTES]), value[_REGISTRY_HEADER_BYTES:]
        if not value.startswith(b'{"'):  # the registry's JSON Schema format is JSON after all
            raise NotAnEventError(
                f"The message looks like Avro or Protobuf from a schema registry (schema {schema}), and "
                "only JSON is read. Copy the topic as JSON, with Kafka Connect's JsonConverter or ksqlDB."
            )
    try:
        return msgspec.json.decode(value.removeprefix(codecs.BOM_UTF8))
    except RecursionError:
        raise NotAnEventError("The message is nested too deeply.") from None
    except UnicodeDecodeError:
        raise NotAnEventError("The message is not UTF-8.") from None
    except msgspec.DecodeError as error:
        raise NotAnEventError(f"{error}.") from None
