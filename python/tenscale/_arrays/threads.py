"""Which of tenscale's threads a call on the CPU runs on."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from .. import _core

OWN_POOL = _core.Context(0)
ONE_THREAD = _core.Context.on_one_thread()
_chosen: ContextVar[_core.Context] = ContextVar("tenscale threads", default=OWN_POOL)
#: The process in which the pool was last given a size.
_sized_in = 0
_FIRST_PROCESS = os.getpid()


@contextmanager
def one_thread() -> Iterator[None]:
    """Keep the calls inside on the calling thread, for callers that fill the cores themselves."""
    token = _chosen.set(ONE_THREAD)
    try:
        yield
    finally:
        _chosen.reset(token)


def is_forked_child() -> bool:
    return os.getpid() != _FIRST_PROCESS


def set_pool_size(count: int) -> None:
    global _sized_in
    _core.set_num_threads(count)
    _sized_in = os.getpid()


def own_threads() -> _core.Context:
    """A data loader's workers fill the cores together, so each starts with one thread."""
    for name in ("torch.utils.data", "paddle.io"):
        worker_info = getattr(sys.modules.get(name), "get_worker_info", None)
        if worker_info is not None and worker_info() is not None and _sized_in != os.getpid():
            set_pool_size(1)
    return _chosen.get()
