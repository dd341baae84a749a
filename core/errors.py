"""The errors that users are meant to read."""

from typing import NamedTuple


class SwaygraphError(Exception):
    """A problem that the user can fix. The message gives the place, the value and the remedy."""


class InputError(SwaygraphError, ValueError):
    """Data or a setting cannot be used as given."""


class UnavailableError(SwaygraphError):
    """A server or the store cannot be used right now. A service waits and tries again."""


class Check(NamedTuple):
    """One finding of `swaygraph doctor`. The detail of a failed check names the remedy."""

    name: str
    ok: bool
    detail: str
