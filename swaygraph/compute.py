"""Chooses where batches run: on local threads, or on a Dask cluster."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any

from swaygraph.core.errors import InputError, UnavailableError
from swaygraph.core.executors import Executor, Progress
from swaygraph.core.options import require_between
from swaygraph.notices import warn

_CONNECT_SECONDS, _WORKER_SECONDS = 10, 30


@dataclass(frozen=True, kw_only=True)
class ComputeOptions:
    workers: Annotated[int | None, "Local cores to use. By default all."] = None
    scheduler: Annotated[str | None, "Address of a Dask scheduler, to run on its cluster."] = None

    def __post_init__(self) -> None:
        if self.workers is not None:
            require_between("workers", self.workers, 1, 4096)

    @property
    def cores(self) -> int:
        usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        return self.workers or usable or 1


@contextmanager
def open_executor(compute: ComputeOptions, progress: Progress | None = None) -> Iterator[Executor]:
    workers = compute.cores
    pool = ThreadPoolExecutor(workers)
    try:
        threads = Executor(workers, pool.submit if workers > 1 else None, progress)
        yield from _cluster(compute.scheduler, threads) if compute.scheduler else [threads]
    finally:
        pool.shutdown(cancel_futures=True)


def executor_for(workers: int | None, executor: Executor | None) -> AbstractContextManager[Executor]:
    """The caller's executor, or else this many local threads."""
    return nullcontext(executor) if executor else open_executor(ComputeOptions(workers=workers))


def _cluster(address: str, threads: Executor) -> Iterator[Executor]:
    try:
        from dask import config
        from distributed import Client
    except ImportError as error:
        raise InputError(
            'The setting scheduler needs Dask. Install the extra: pip install ".[dask]".'
        ) from error
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        if not client.nthreads():
            warn("waiting for a Dask worker", scheduler=address, seconds=_WORKER_SECONDS)
            client.wait_for_workers(1, timeout=_WORKER_SECONDS)
    except OSError as error:
        raise UnavailableError(
            f"No Dask scheduler with a worker answers at {address}. Start them, or leave scheduler unset."
        ) from error
    # Dask would advise loading the data on the workers, which by design have no access to it.
    with client, config.set({"distributed.admin.large-graph-warning-threshold": "1TB"}):
        yield Executor(sum(client.nthreads().values()), partial(_submit, client), threads.progress, threads)


def _submit(client: Any, function: Callable[[Any], Any], batch: Any) -> Any:
    # Bound into the function, the batch travels whole: Dask would otherwise search it for futures.
    return client.submit(partial(function, batch), pure=False)
