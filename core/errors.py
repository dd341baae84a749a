"""The errors that users are meant to read."""


class SwaygraphError(Exception):
    """A problem that the user can fix. The message gives the place, the value and the remedy."""


class InputError(SwaygraphError, ValueError):
    """Data or a setting cannot be used as given."""


class UnavailableError(SwaygraphError):
    """A server or the store cannot be used right now. A service waits and tries again."""
