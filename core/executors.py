"""Runs one function over self-contained batches, on threads or on a cluster."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any, TypeVar

Batch = TypeVar("Batch")
Outcome = TypeVar("Outcome")

Submit = Callable[[Callable[[Any], Any], Any], Future[Any]]
Progress = Callable[[str, int, int], None]
"""Told what is being done, how many batches are finished, and how many there are."""

_QUEUED_PER_WORKER = 3


@dataclass(frozen=True)
class Executor:
    """With no `submit`, batches run in the calling thread."""

    workers: int = 1
    submit: Submit | None = None
    progress: Progress | None = None
    threads: "Executor | None" = None
    """Beside a cluster, this machine's cores."""

    @property
    def local(self) -> "Executor":
        """For batches that share large arrays, and so cannot travel."""
        return self.threads or self

    def map(
        self, function: Callable[[Batch], Outcome], batches: Iterable[Batch], *, task: str, total: int
    ) -> Iterator[Outcome]:
        """Outcomes in the order of the batches, which are built only as workers need them.

        A batch must hold all that the function needs, since it may be sent to another machine. How
        work is cut into batches must not depend on `workers` wherever that would change a number.
        """
        report = self.progress or (lambda *_: None)
        report(task, 0, total)
        for done, outcome in enumerate(self._run(function, batches), 1):
            report(task, done, total)
            yield outcome

    def _run(self, function: Callable[[Batch], Outcome], batches: Iterable[Batch]) -> Iterator[Outcome]:
        if self.submit is None:
            yield from map(function, batches)
            return
        queued: deque[Future[Outcome]] = deque()
        for batch in batches:
            queued.append(self.submit(function, batch))
            if len(queued) > _QUEUED_PER_WORKER * self.workers:
                yield queued.popleft().result()
        while queued:
            yield queued.popleft().result()


SERIAL = Executor()
