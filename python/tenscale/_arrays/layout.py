"""Types, shapes and memory orders."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from .. import _core

CPU = -1
#: NumPy does not know bfloat16, and is slow to name a type.
_USUAL_NAMES = {"bfloat16", "float16", "float32", "float64", "uint8", "int64", "bool"}

#: A framework that traces a call may pass symbols in place of integers.
Shape = tuple[Any, ...]
#: The axes of an array in memory, outermost first.
Order = tuple[int, ...]


class Layout(NamedTuple):
    """Everything about an array but its address. Strides count elements."""

    dtype: str
    shape: Shape
    strides: Shape
    gpu: int

    def to_core(self) -> _core.Layout:
        return _core.Layout(*self)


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


def is_symbol(value: object) -> bool:
    return hasattr(value, "node")


def examples(values: Sequence[Any]) -> Shape:
    """Replace symbols by their values in the traced call, which does not tie them to those."""
    found = tuple(value.node.hint if is_symbol(value) else value for value in values)
    if None in found:
        raise ValueError(f"the lengths {tuple(values)} depend on data; they must be known")
    return found


def dense_strides(shape: Shape, order: Order) -> Shape:
    strides, stride = [1] * len(shape), 1
    for axis in reversed(order):
        strides[axis] = stride
        stride *= max(shape[axis], 1)
    return tuple(strides)


def like_input(model: Layout, shape: Shape) -> Order:
    return tuple(_core.memory_order(model.shape, model.strides, shape))


def row_major(model: Layout, shape: Shape) -> Order:
    return tuple(range(len(shape)))


def suggested_by_torch(model: Layout, shape: Shape) -> Order:
    """PyTorch's choice between channels last and row-major, which doubtful cases get."""
    rank = len(shape)
    if rank not in (3, 4, 5) or model.strides[1] == 0:
        return row_major(model, shape)
    channels_last = (0, *range(2, rank), 1)
    least = model.strides[1]
    for axis in reversed(channels_last):
        length, stride = model.shape[axis], model.strides[axis]
        if length == 0 or stride < least or (axis == 0 and least == model.strides[1]):
            return row_major(model, shape)
        least = stride * length
    return channels_last


def suggested_for_torch_bytes(model: Layout, shape: Shape) -> Order:
    """PyTorch's CPU filters for uint8 disregard the stride of a batch of one."""
    if model.shape[0] == 1:
        outermost = max(n * stride for n, stride in zip(model.shape, model.strides, strict=True))
        model = model._replace(strides=(outermost, *model.strides[1:]))
    return suggested_by_torch(model, shape)


#: The rules for the memory order of a result, by the names that calls hold.
ORDER_RULES = {
    rule.__name__: rule
    for rule in (like_input, row_major, suggested_by_torch, suggested_for_torch_bytes)
}


def with_sizes(name: str, shape: Sequence[Any], axes: Sequence[int], size: Sequence[Any]) -> Shape:
    """Return `shape` with the new length that the argument `name` gives each of `axes`."""
    if len(size) != len(axes):
        raise ValueError(
            f"{name} is {tuple(size)}; it needs an entry for each of axes {tuple(axes)}"
        )
    result = list(shape)
    for axis, length in zip(from_the_end(axes, shape), size, strict=True):
        if length < 1:
            raise ValueError(f"{name} is {tuple(size)}; each entry must be positive")
        result[axis] = length
    return tuple(result)


def from_the_end(axes: Sequence[int], shape: Sequence[Any]) -> tuple[int, ...]:
    rank = len(shape)
    if not all(-rank <= axis < rank for axis in axes):
        raise ValueError(f"axes is {tuple(axes)}; each must be an axis of shape {tuple(shape)}")
    return tuple(axis - rank if axis >= 0 else axis for axis in axes)
