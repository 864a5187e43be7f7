"""NumPy and CuPy."""

import sys
from typing import Any

import numpy as np

from .call import Array
from .layout import CPU, Layout, Order
from .library import Allocator, Library, RawLayout, permuting


def _numpy_dtype(name: str) -> np.dtype[Any]:
    if name != "bfloat16":
        return np.dtype(name)
    try:
        import ml_dtypes
    except ImportError:
        raise TypeError("a bfloat16 NumPy array needs the package ml_dtypes") from None
    return np.dtype(ml_dtypes.bfloat16)


def _described(x: Array, gpu: int) -> RawLayout:
    size = x.itemsize or 1
    return x.dtype, x.shape, tuple([stride // size for stride in x.strides]), gpu


class NumPy(Library):
    name = "NumPy"
    has_gpus = False
    often_channels_last = True

    def describe(self, x: Array) -> RawLayout:
        return _described(x, CPU)

    def address(self, x: Array) -> int:
        return x.__array_interface__["data"][0]

    def allocator(self, layout: Layout, order: Order) -> Allocator:
        dtype = _numpy_dtype(layout.dtype)
        return permuting(lambda shape: np.empty(shape, dtype), layout.shape, order)

    def readable(self, x: Array) -> Array:
        if type(x) is not np.ndarray and isinstance(x, np.ma.MaskedArray):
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

    def describe(self, x: Array) -> RawLayout:
        return _described(x, x.device.id)

    def address(self, x: Array) -> int:
        return x.data.ptr

    def allocator(self, layout: Layout, order: Order) -> Allocator:
        cupy, dtype = sys.modules["cupy"], _numpy_dtype(layout.dtype)

        def allocate(shape: list[int]) -> Array:
            with cupy.cuda.Device(layout.gpu):
                return cupy.empty(shape, dtype)

        return permuting(allocate, layout.shape, order)

    def on_host(self, x: Array) -> Array:
        return x.get()

    def stream(self, gpu: int) -> int:
        return sys.modules["cupy"].cuda.get_current_stream(gpu).ptr

    def free_cached_memory(self) -> None:
        sys.modules["cupy"].get_default_memory_pool().free_all_blocks()


NUMPY, CUPY = NumPy(), CuPy()
