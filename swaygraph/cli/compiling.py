"""Says why the first run is slow."""

from collections.abc import Iterator
from contextlib import contextmanager

from numba.core import event

from swaygraph.cli.output import say
from swaygraph.cli.progress import shown_progress
from swaygraph.core.executors import Progress


class _Notice(event.Listener):  # type: ignore[misc]
    given = False

    def on_start(self, _: object) -> None:
        if not self.given:
            self.given = True
            say("Compiling the kernels for this machine. This happens once, and takes under a minute.")

    def on_end(self, _: object) -> None:
        """Numba requires this method."""


@contextmanager
def progress_of_kernels() -> Iterator[Progress]:
    with event.install_listener("numba:compile", _Notice()), shown_progress() as progress:
        yield progress
