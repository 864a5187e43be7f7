"""What tenscale needs to know about a library of arrays.

A framework is only looked up among the modules that the caller has already imported.
"""

import math
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from importlib import import_module
from typing import Any

from .. import _core
from .call import Array, Call
from .layout import CPU, Layout, Order, Shape
from .threads import own_threads

#: A `Layout` as a plain tuple with the library's own type object, which is quicker to make.
RawLayout = tuple[Any, Shape, Shape, int]
Allocator = Callable[[], Array]
_LEAST_FOR_HUGE_PAGES = 4 << 20


class Library(ABC):
    name: str
    #: Whether its users often keep channels last, where the spatial axes would be expected.
    often_channels_last = False
    has_gpus = True
    out_of_memory: type[Exception] = MemoryError

    @abstractmethod
    def describe(self, x: Array) -> RawLayout: ...

    @abstractmethod
    def address(self, x: Array) -> int: ...

    @abstractmethod
    def allocator(self, layout: Layout, order: Order) -> Allocator:
        """Return a function that allocates arrays of a dense layout."""

    def shape(self, x: Array) -> Shape:
        return tuple(x.shape)

    def readable(self, x: Array) -> Array:
        """Return `x`, or a copy if its memory does not hold plain, aligned values."""
        return x

    def prepare_to_write(self, out: Array) -> None:  # noqa: B027
        """Refuse an array that must not be written to, and tell the framework that it changes."""

    def needs_derivative(self, x: Array) -> bool:
        return False

    def is_traced(self, x: Array) -> bool:
        """Tell whether what is done with `x` is being recorded, or it has no values."""
        return False

    def follow(
        self, call: Call, operands: Sequence[Array], out: Array | None
    ) -> Sequence[Array] | None:
        """Make the call through the framework and return its results, if that is needed."""
        return None

    def on_host(self, x: Array) -> Array:
        """Return the values of `x`, without a gradient, in the CPU's memory."""
        return x

    def threads(self) -> _core.Context:
        return own_threads()

    def stream(self, gpu: int) -> int:
        """Return the handle of the library's current stream on a GPU."""
        raise NotImplementedError

    def free_cached_memory(self) -> None:  # noqa: B027
        """Give the driver back the GPU memory that the library holds without using it."""


#: For each library's module: its class of arrays, and where its `Library` is.
_KNOWN = {
    "numpy": ("ndarray", "tenscale._arrays.ndarrays", "NUMPY"),
    "torch": ("Tensor", "tenscale.torch._library", "TORCH"),
    "cupy": ("ndarray", "tenscale._arrays.ndarrays", "CUPY"),
    "paddle": ("Tensor", "tenscale.paddle._library", "PADDLE"),
}
_library_of_class: dict[type, Library] = {}


def library_named(module: str) -> Library:
    _, home, name = _KNOWN[module]
    return getattr(import_module(home), name)


def imported_libraries() -> Iterator[Library]:
    return (library_named(module) for module in _KNOWN if sys.modules.get(module))


def library_of(name: str, x: object) -> Library:
    """Return the library of the argument `name`."""
    if known := _library_of_class.get(type(x)):
        return known
    for module, (array_class, *_) in _KNOWN.items():
        if isinstance(x, getattr(sys.modules.get(module), array_class, ())):
            return _library_of_class.setdefault(type(x), library_named(module))
    raise TypeError(
        f"{name} is a {type(x).__name__}; it must be a NumPy, PyTorch, Paddle or CuPy array"
    )


def permuting(allocate: Callable[[list[int]], Array], shape: Shape, order: Order) -> Allocator:
    """Return an allocator for a library whose `allocate` only makes row-major arrays."""
    stored = [shape[axis] for axis in order]
    axes = [order.index(axis) for axis in range(len(order))]
    if axes == sorted(axes):
        return lambda: allocate(stored)
    return lambda: allocate(stored).transpose(axes)


def allocator_of(library: Library, layout: Layout, order: Order) -> Allocator:
    """A large result on the CPU is new memory, whose small pages take longer than any resize."""
    allocate = library.allocator(layout, order)
    size = math.prod(layout.shape) * layout.to_core().element_bytes
    if layout.gpu != CPU or size < _LEAST_FOR_HUGE_PAGES:
        return allocate

    def allocate_huge_pages() -> Array:
        _core.prefer_huge_pages(library.address(result := allocate()), size)
        return result

    return allocate_huge_pages
