"""Shows long work on stderr: bars on a terminal, and a line now and then in a log."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from swaygraph.cli.output import say
from swaygraph.core.executors import Progress

_SECONDS_BETWEEN_LINES = 10


@contextmanager
def shown_progress() -> Iterator[Progress]:
    yield from _bars() if sys.stderr.isatty() else _lines()


def _bars() -> Iterator[Progress]:
    import rich.progress
    from rich.console import Console

    with rich.progress.Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bars:
        bar = bars.add_task("", visible=False)
        yield lambda task, done, total: bars.update(
            bar, description=task, completed=done, total=total, visible=done < total
        )


def _lines() -> Iterator[Progress]:
    last_line = time.monotonic()

    def report(task: str, done: int, total: int) -> None:
        nonlocal last_line
        if done == 0:
            last_line = max(last_line, time.monotonic() - _SECONDS_BETWEEN_LINES / 2)
        elif time.monotonic() - last_line > _SECONDS_BETWEEN_LINES:
            last_line = time.monotonic()
            say(f"{task}: {done} of {total}")

    yield report
