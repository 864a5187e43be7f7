"""Runs a linear map on tensors that have memory, with as little Python as will do."""

from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from typing import Any

import torch
from torch import Tensor

from .. import _core
from .._libraries import known_dtype_name
from .._maps import ASSERT, LIKE_INPUT, ROW_MAJOR, LinearMap, Resize, Unpool
from .._threads import torch_context

#: How many times tenscale's kernels have run. Tests read it.
runs = 0

_empty_on_current_gpu: Any = torch._C._dynamo.guards._empty_strided_cuda  # type: ignore[attr-defined]
_current_gpu: Any = getattr(torch._C, "_cuda_getDevice", None)
_current_stream: Any = getattr(torch._C, "_cuda_getCurrentRawStream", None)
_stream_context = lru_cache(maxsize=64)(_core.Context)
#: For each rank that can have its channels last, the axes then.
_INNER_FIRST = {3: (1, 2, 0), 4: (1, 3, 2, 0), 5: (1, 4, 3, 2, 0)}


def _is_channels_last(shape: Sequence[Any], strides: Sequence[Any]) -> bool:
    """PyTorch's guess, in which doubtful cases are row-major."""
    if len(shape) not in _INNER_FIRST or strides[1] == 0:
        return False
    least = strides[1]
    for axis in _INNER_FIRST[len(shape)]:
        if shape[axis] == 0 or strides[axis] < least or (axis == 0 and least == strides[1]):
            return False
        least = strides[axis] * shape[axis]
    return True


def _dense_strides(shape: Sequence[Any], channels_last: bool) -> list[Any]:
    inner_first = _INNER_FIRST[len(shape)] if channels_last else reversed(range(len(shape)))
    strides: list[Any] = [1] * len(shape)
    stride = 1
    for axis in inner_first:
        strides[axis] = stride
        length = shape[axis]
        stride = stride * (max(length, 1) if type(length) is int else torch.sym_max(length, 1))
    return strides


def result_layout(
    linear: LinearMap,
    shape: Sequence[Any],
    strides: Sequence[Any],
    dense_strides: Callable[[tuple[Any, ...], bool], list[Any]] = _dense_strides,
) -> tuple[list[Any], list[Any]]:
    """Return the result's shape and strides. Lengths may be symbolic."""
    result = list(shape)
    for axis, length in zip(linear.axes, linear.size, strict=True):
        result[axis] = length
    if linear.order == LIKE_INPUT:
        model = _core.Layout("uint8", [int(n) for n in shape], [int(n) for n in strides], -1)
        return result, model.like([int(n) for n in result]).strides
    channels_last = linear.order != ROW_MAJOR and _is_channels_last(shape, strides)
    return result, dense_strides(tuple(result), channels_last)


# New crops mostly have the result of an earlier one. Symbolic lengths cannot be looked up.
_known_dense_strides = lru_cache(maxsize=256)(_dense_strides)


@cache
def _device_numbered(gpu: int) -> torch.device:
    return torch.device("cpu") if gpu < 0 else torch.device("cuda", gpu)


@lru_cache(maxsize=1024)
def _prepared(
    resize: Resize, shape: torch.Size, strides: tuple[int, ...], dtype: torch.dtype, gpu: int
) -> tuple[_core.ResizeCall, tuple[int, ...], tuple[int, ...], torch.dtype, torch.device]:
    new_shape, new_strides = result_layout(resize, shape, strides, _known_dense_strides)
    source = _core.Layout(known_dtype_name(dtype), shape, strides, gpu)
    destination = _core.Layout(resize.dtype, new_shape, new_strides, gpu)
    call = _core.ResizeCall(source, destination, resize.options(), resize.backward)
    device = _device_numbered(gpu)
    return call, tuple(new_shape), tuple(new_strides), getattr(torch, resize.dtype), device


def _run_unpool(unpool: Unpool, x: Tensor, indices: Tensor) -> Tensor:
    y = x.new_empty_strided(*result_layout(unpool, x.shape, x.stride()))
    if unpool.on_bad_index == ASSERT and x.is_cuda:
        all_valid = x.new_ones((), dtype=torch.bool)
        unpool.run(x.detach(), indices, y, all_valid.data_ptr())
        torch._assert_async(all_valid, "max_unpool: an index is out of range")
        return y
    try:
        unpool.run(x.detach(), indices, y)
    except IndexError as error:
        if unpool.on_bad_index == ASSERT:
            raise RuntimeError(f"Found an invalid max index: {error}") from None
        raise
    return y


def run(linear: LinearMap, x: Tensor, indices: Tensor | None) -> Tensor:
    global runs
    runs += 1
    if indices is not None:
        return _run_unpool(linear, x, indices)  # type: ignore[arg-type]
    if x.is_neg():
        x = x.resolve_neg()
    gpu = x.get_device()
    call, shape, strides, dtype, device = _prepared(linear, x.shape, x.stride(), x.dtype, gpu)
    # The allocator of compiled code is a microsecond faster, but knows only the current GPU.
    if gpu >= 0 and gpu == _current_gpu():
        y = _empty_on_current_gpu(shape, strides, dtype)
    else:
        y = torch.empty_strided(shape, strides, dtype=dtype, device=device)
    call.run(
        x.data_ptr(),
        y.data_ptr(),
        torch_context() if gpu < 0 else _stream_context(_current_stream(gpu)),
    )
    return y
