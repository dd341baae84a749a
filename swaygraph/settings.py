"""Builds options classes from flat settings. A field that is itself an options class is built too."""

from collections.abc import Iterator, Mapping
from dataclasses import MISSING, fields, is_dataclass
from datetime import UTC, date, datetime
from difflib import get_close_matches
from numbers import Integral, Real
from types import NoneType, UnionType
from typing import Any, Literal, NamedTuple, TypeVar, Union, get_args, get_origin

from swaygraph.core.errors import InputError
from swaygraph.streaming.epochs import epoch_seconds

Options = TypeVar("Options")

_NUMBERS = {int: (Integral, "a whole number"), float: (Real, "a number")}


class Setting(NamedTuple):
    name: str
    kind: Any
    default: Any
    help: str
    secret: bool

    @property
    def variable(self) -> str:
        """Connections keep the names that Neo4j's and Kafka's own tools use."""
        name = self.name.upper()
        return name if name.startswith(("NEO4J_", "KAFKA_")) else f"SWAYGRAPH_{name}"


def settings_of(options: Any) -> Iterator[Setting]:
    for field in fields(options):
        if is_dataclass(field.type):
            yield from settings_of(field.type)
            continue
        kind, help_text = get_args(field.type)
        if get_origin(kind) in (Union, UnionType):
            (kind,) = set(get_args(kind)) - {NoneType}
        default = None if field.default is MISSING else field.default
        yield Setting(field.name, kind, default, help_text, secret=not field.repr)


def build(options: type[Options], values: Mapping[str, Any]) -> Options:
    """An options object from the values that concern it. None stands for the default."""
    own = {setting.name: setting for setting in settings_of(options)}
    arguments = {}
    for field in fields(options):  # type: ignore[arg-type]
        if isinstance(field.type, type) and is_dataclass(field.type):
            arguments[field.name] = build(field.type, values)
        elif values.get(field.name) is not None:
            arguments[field.name] = _checked(own[field.name], values[field.name])
    return options(**arguments)


def values_of(options: Any) -> dict[str, Any]:
    """The flat settings from which `build` would make this object."""
    values: dict[str, Any] = {}
    for name, value in vars(options).items():
        values |= values_of(value) if is_dataclass(value) else {name: value}
    return values


def from_variables(options: type[Options], variables: Mapping[str, str]) -> Options:
    """An options object from connection variables, such as those that `servers up` prints."""
    return build(options, {setting.name: variables.get(setting.variable) for setting in settings_of(options)})


def require_known(names: Mapping[str, Any], known: set[str], place: str) -> None:
    for name in names.keys() - known:
        guess = get_close_matches(name, known, n=1)
        remedy = f"Did you mean {guess[0]}?" if guess else f"The settings are {', '.join(sorted(known))}."
        raise InputError(f"{place} has no setting {name!r}. {remedy}")


def _checked(setting: Setting, value: Any) -> Any:
    if setting.kind is datetime:
        return _as_time(setting.name, value)
    if get_origin(setting.kind) is Literal and value not in (choices := get_args(setting.kind)):
        raise InputError(f"The setting {setting.name} is {value!r}. Give one of {', '.join(choices)}.")
    if setting.kind in _NUMBERS and not isinstance(value, _NUMBERS[setting.kind][0]):
        raise InputError(f"The setting {setting.name} is {value!r}. Give {_NUMBERS[setting.kind][1]}.")
    return setting.kind(value) if setting.kind in _NUMBERS else value


def _as_time(name: str, value: date | str | float) -> datetime:
    text = str(value)
    try:
        if not text.replace(".", "", 1).isdigit():
            return datetime.fromisoformat(text)
        return datetime.fromtimestamp(epoch_seconds(float(text)), UTC)
    except (ValueError, OverflowError) as error:
        raise InputError(
            f"The setting {name} is {text!r}. Use ISO 8601, like 2025-04-03T09:30:00Z."
        ) from error
