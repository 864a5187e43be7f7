"""Starts work of the core on the caller's threads or stream."""

from collections.abc import Callable, Collection
from functools import lru_cache
from typing import TypeVar

from .. import _core
from .layout import CPU
from .library import Library, imported_libraries

T = TypeVar("T")
_context_of = lru_cache(maxsize=64)(_core.Context)


def with_room(work: Callable[..., None], *arguments: object) -> None:
    """The frameworks keep freed memory, and may hold all of a GPU's. They give it up if need be."""
    try:
        work(*arguments)
    except _core.OutOfMemory:
        for holder in imported_libraries():
            holder.free_cached_memory()
        work(*arguments)


def launch(
    work: Callable[[T, _core.Context], None],
    argument: T,
    library: Library,
    gpu: int,
    others: Collection[Library] = (),
) -> None:
    """Run `work` where `library` runs its own. `others` own some of the arrays that it uses."""
    if gpu == CPU:
        return work(argument, library.threads())
    context = _context_of(library.stream(gpu))
    foreign = [_context_of(other.stream(gpu)) for other in others] if others else ()
    for stream in foreign:
        _core.order_streams(stream, context, gpu)
    try:
        with_room(work, argument, context)
    except _core.OutOfMemory as error:
        raise library.out_of_memory(str(error)) from None
    # The other libraries may reuse their arrays' memory as soon as the call returns.
    for stream in foreign:
        _core.order_streams(context, stream, gpu)
