"""Which threads a call on the CPU runs on."""

import ctypes
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path

from . import _core

_OWN_POOL = _core.Context(0)
_ONE_THREAD = _core.Context.on_one_thread()
_chosen: ContextVar[_core.Context] = ContextVar("tenscale threads", default=_OWN_POOL)
_is_forked_child = False


@contextmanager
def one_thread() -> Iterator[None]:
    """Keep the calls inside on the calling thread, for callers that fill the cores themselves."""
    token = _chosen.set(_ONE_THREAD)
    try:
        yield
    finally:
        _chosen.reset(token)


def host_context() -> _core.Context:
    return _chosen.get()


@cache
def _torch_threads() -> _core.Context:
    folder = Path(sys.modules["torch"].__path__[0]) / "lib"
    function = getattr(ctypes.CDLL(str(folder / "libtorch_cpu.so")), "torch_parallel_for", None)
    if function is None:  # Before PyTorch 2.10.
        return _OWN_POOL
    return _core.Context.on_torch_threads(ctypes.cast(function, ctypes.c_void_p).value or 0)


def torch_context() -> _core.Context:
    """Return PyTorch's threads, so that two pools do not fight for the cores."""
    if not _is_forked_child:
        return _torch_threads()
    # PyTorch's pool can hang in a forked child.
    return _ONE_THREAD if sys.modules["torch"].get_num_threads() == 1 else _OWN_POOL


def _note_fork() -> None:
    global _is_forked_child
    _is_forked_child = True


os.register_at_fork(after_in_child=_note_fork)
