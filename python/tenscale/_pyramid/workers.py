"""Runs independent tasks on this machine's threads or on a Dask cluster."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, contextmanager
from itertools import islice

from .._api.runtime import get_num_threads
from .._extra import needing_dask_extra
from .._files.raster import Window

#: Keeps a large cluster busy, and bounds what the scheduler has to remember.
MOST_PENDING = 2048


@contextmanager
def _threads() -> Iterator[Executor]:
    pool = ThreadPoolExecutor(get_num_threads())
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)


@contextmanager
def _cluster(address: str) -> Iterator[Executor]:
    with needing_dask_extra("--scheduler"):
        from distributed import Client, KilledWorker

    with Client(address, set_as_default=False) as client:  # type: ignore[no-untyped-call]
        try:
            yield client.get_executor(pure=False)
        except KilledWorker as error:
            raise OSError(f"the cluster gave up: {error}") from error
        except FileNotFoundError as error:
            raise OSError(
                f"the workers must see the same files as this command: {error}"
            ) from error


def workers(scheduler: str | None) -> AbstractContextManager[Executor]:
    return _threads() if scheduler is None else _cluster(scheduler)


def run_each(
    executor: Executor, task: Callable[[Window], None], windows: Iterable[Window]
) -> Iterator[None]:
    """Run `task` on each window, and yield whenever one is done."""
    waiting = iter(windows)
    pending: set[Future[None]] = set()
    while True:
        room = MOST_PENDING - len(pending)
        pending |= {executor.submit(task, window) for window in islice(waiting, room)}
        if not pending:
            return
        done, pending = wait(pending, return_when=FIRST_COMPLETED)
        for future in done:
            yield future.result()
