"""Paces a recurring job."""

import time


class Timer:
    """Due `seconds` after the job last ended, or later if the job would take more than `share` of all time.

    The job runs inside `with timer:`.
    """

    def __init__(self, seconds: float, *, share: float = 1.0, due: bool = False) -> None:
        self._seconds, self._share = seconds, share
        self._next = time.monotonic() + (0 if due else seconds)

    @property
    def due(self) -> bool:
        return time.monotonic() >= self._next

    def __enter__(self) -> None:
        self._started = time.monotonic()

    def __exit__(self, *_: object) -> None:
        now = time.monotonic()
        self._next = now + max(self._seconds, (now - self._started) * (1 / self._share - 1))
