"""What tenscale needs to know about NumPy, CuPy, PyTorch and Paddle arrays.

A framework is only looked up among the modules that the caller has already imported.
"""

import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from . import _core
from ._threads import host_context, torch_context

Array = Any
#: An address, a type's name, a shape, strides in elements, and a GPU's number or CPU.
Description = tuple[int, str, Sequence[int], Sequence[int], int]
CPU = -1
#: NumPy does not know bfloat16, and is slow to name a type.
_USUAL_NAMES = {"bfloat16", "float16", "float32", "float64", "uint8", "int64", "bool"}


def dtype_name(dtype: object) -> str:
    """Name a type that is given as text, or as any of the libraries' type objects."""
    if isinstance(dtype, str) and dtype in _USUAL_NAMES:
        return dtype
    if type(dtype).__module__.startswith(("torch", "paddle")):
        return str(dtype).rpartition(".")[2].lower()
    try:
        return np.dtype(dtype).name  # type: ignore[call-overload]
    except TypeError:
        raise TypeError(f"dtype is {dtype!r}; it must be a type such as 'float32'") from None


known_dtype_name = lru_cache(maxsize=64)(dtype_name)


class Library(ABC):
    name: str
    #: Whether its users often keep channels last, where the spatial axes would be expected.
    often_channels_last = False

    @abstractmethod
    def describe(self, x: Array) -> Description: ...

    def address(self, x: Array) -> int:
        return self.describe(x)[0]

    def view(self, x: Array) -> _core.View:
        address, *layout = self.describe(x)
        return _core.View(address, _core.Layout(*layout))  # type: ignore[arg-type]

    @abstractmethod
    def empty(
        self, beside: Array, dtype: str, shape: Sequence[int], strides: Sequence[int]
    ) -> Array:
        """Allocate a dense array on the device of `beside`."""

    def context(self, x: Array) -> _core.Context:
        return host_context()

    def readable(self, x: Array) -> Array:
        """Return `x`, or a copy if its memory does not hold plain, aligned values."""
        return x

    def prepare_to_write(self, out: Array) -> None:
        """Refuse an array that must not be written to."""
        if self.needs_gradient(out):
            raise ValueError("out requires a gradient; it must be a tensor that does not")

    def needs_gradient(self, x: Array) -> bool:
        return False

    def tracker(self, x: Array) -> Callable[..., Array] | None:
        """Return what applies a linear map to `x`, if the framework has to follow the call."""
        return None

    def detached(self, x: Array) -> Array:
        return x.detach() if self.needs_gradient(x) else x

    def on_host(self, x: Array) -> Array:
        """Return the values of `x`, without a gradient, in the CPU's memory."""
        return x


def _in_memory_order(shape: Sequence[int], strides: Sequence[int]) -> tuple[list[int], list[int]]:
    """Return the shape to allocate, and the transposition that gives it `strides`."""
    order = sorted(range(len(shape)), key=lambda axis: (-strides[axis], shape[axis] == 1))
    return [shape[axis] for axis in order], [order.index(axis) for axis in range(len(shape))]


def _numpy_dtype(name: str) -> np.dtype[Any]:
    if name != "bfloat16":
        return np.dtype(name)
    try:
        import ml_dtypes
    except ImportError:
        raise TypeError("a bfloat16 NumPy array needs the package ml_dtypes") from None
    return np.dtype(ml_dtypes.bfloat16)


def _described(x: Array, address: int, gpu: int) -> Description:
    strides = [stride // (x.itemsize or 1) for stride in x.strides]
    return address, known_dtype_name(x.dtype), x.shape, strides, gpu


class NumPy(Library):
    name = "NumPy"
    often_channels_last = True

    def describe(self, x: Array) -> Description:
        return _described(x, x.__array_interface__["data"][0], CPU)

    def empty(
        self, beside: Array, dtype: str, shape: Sequence[int], strides: Sequence[int]
    ) -> Array:
        stored, axes = _in_memory_order(shape, strides)
        array = np.empty(stored, _numpy_dtype(dtype))
        return array if axes == sorted(axes) else array.transpose(axes)

    def readable(self, x: Array) -> Array:
        if isinstance(x, np.ma.MaskedArray):
            raise TypeError("a masked array would lose its mask; pass x.filled(numpy.nan) instead")
        return x if x.flags.aligned and x.dtype.isnative else x.astype(x.dtype.newbyteorder("="))

    def prepare_to_write(self, out: Array) -> None:
        if not out.flags.writeable:
            raise ValueError("out is read-only; it must be writeable")
        if self.readable(out) is not out:
            raise ValueError("out is unaligned or byte-swapped; it must be aligned and native")


class CuPy(Library):
    name = "CuPy"
    often_channels_last = True

    def describe(self, x: Array) -> Description:
        return _described(x, x.data.ptr, x.device.id)

    def empty(
        self, beside: Array, dtype: str, shape: Sequence[int], strides: Sequence[int]
    ) -> Array:
        stored, axes = _in_memory_order(shape, strides)
        with beside.device:
            return sys.modules["cupy"].empty(stored, _numpy_dtype(dtype)).transpose(axes)

    def context(self, x: Array) -> _core.Context:
        return _core.Context(sys.modules["cupy"].cuda.get_current_stream(x.device.id).ptr)

    def on_host(self, x: Array) -> Array:
        return x.get()


class Torch(Library):
    name = "PyTorch"

    def describe(self, x: Array) -> Description:
        if not (x.is_cpu or x.is_cuda):
            raise ValueError(f"a tensor is on {x.device}; it must be on the CPU or on CUDA")
        if x.layout != sys.modules["torch"].strided or x.is_nested:
            raise TypeError("a tensor is sparse or nested; it must be a dense one")
        return x.data_ptr(), known_dtype_name(x.dtype), x.shape, x.stride(), x.get_device()

    def address(self, x: Array) -> int:
        return int(x.data_ptr())

    def empty(
        self, beside: Array, dtype: str, shape: Sequence[int], strides: Sequence[int]
    ) -> Array:
        return beside.new_empty_strided(shape, strides, dtype=getattr(sys.modules["torch"], dtype))

    def context(self, x: Array) -> _core.Context:
        if (gpu := x.get_device()) == CPU:
            return torch_context()
        return _core.Context(sys.modules["torch"]._C._cuda_getCurrentRawStream(gpu))

    def readable(self, x: Array) -> Array:
        return x.resolve_neg() if x.is_neg() else x

    def prepare_to_write(self, out: Array) -> None:
        super().prepare_to_write(out)
        sys.modules["torch"].autograd.graph.increment_version(out)

    def needs_gradient(self, x: Array) -> bool:
        return bool(x.requires_grad and sys.modules["torch"].is_grad_enabled())

    def tracker(self, x: Array) -> Callable[..., Array] | None:
        torch = sys.modules["torch"]
        is_transformed = (
            torch._C._are_functorch_transforms_active()
            or torch.autograd.forward_ad._current_level >= 0
        )
        if not (self.needs_gradient(x) or x.is_meta or is_transformed):
            return None
        from .torch._autograd import apply

        return apply

    def on_host(self, x: Array) -> Array:
        return x.detach().cpu()


class Paddle(Library):
    name = "Paddle"

    def describe(self, x: Array) -> Description:
        if not (x.place.is_cpu_place() or x.place.is_gpu_place()):
            raise ValueError(f"a tensor is on {x.place}; it must be on the CPU or on CUDA")
        gpu = x.place.gpu_device_id() if x.place.is_gpu_place() else CPU
        return 0 if 0 in x.shape else x.data_ptr(), dtype_name(x.dtype), x.shape, x.strides, gpu

    def empty(
        self, beside: Array, dtype: str, shape: Sequence[int], strides: Sequence[int]
    ) -> Array:
        paddle = sys.modules["paddle"]
        stored, axes = _in_memory_order(shape, strides)
        # paddle.empty reads "uint16" as bfloat16, and places its result on the default device.
        array = paddle._C_ops.empty(stored, getattr(paddle, dtype), beside.place)
        return array if axes == sorted(axes) else array.transpose(axes)

    def context(self, x: Array) -> _core.Context:
        if not x.place.is_gpu_place():
            return host_context()
        stream = sys.modules["paddle"].device.current_stream(x.place)
        return _core.Context(stream.stream_base.cuda_stream)

    def needs_gradient(self, x: Array) -> bool:
        return bool(not x.stop_gradient and sys.modules["paddle"].is_grad_enabled())

    def tracker(self, x: Array) -> Callable[..., Array] | None:
        from ._paddle_autograd import apply

        return apply if self.needs_gradient(x) else None

    def on_host(self, x: Array) -> Array:
        return x.detach().cpu()


NUMPY, TORCH, CUPY, PADDLE = NumPy(), Torch(), CuPy(), Paddle()
_ARRAY_CLASSES = [
    ("numpy", "ndarray", NUMPY),
    ("torch", "Tensor", TORCH),
    ("cupy", "ndarray", CUPY),
    ("paddle", "Tensor", PADDLE),
]
_LIBRARY_OF_CLASS: dict[type, Library] = {}


def library_of(name: str, x: object) -> Library:
    """Return the library of the argument `name`."""
    if known := _LIBRARY_OF_CLASS.get(type(x)):
        return known
    for module, array_class, library in _ARRAY_CLASSES:
        if isinstance(x, getattr(sys.modules.get(module), array_class, ())):
            _LIBRARY_OF_CLASS[type(x)] = library
            return library
    raise TypeError(
        f"{name} is a {type(x).__name__}; it must be a NumPy, PyTorch, Paddle or CuPy array"
    )
