"""The stand-ins for average pooling, plain and adaptive."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from .. import _core
from .._arrays.layout import Shape, is_symbol
from .._calls.resize import Resize
from .._drop_in.report import HandBack
from ._arguments import integers, is_widened, served_type
from ._drop_in import Reading, stands_in


def _check_input(count: int, shape: Shape, dtype: torch.dtype) -> None:
    served_type(dtype)
    if not dtype.is_floating_point:
        raise HandBack("integers, which PyTorch rounds towards zero")
    is_batch = len(shape) == count + 2
    if len(shape) - count not in (1, 2) or not all(0 < n < 2**31 for n in shape[is_batch:]):
        raise ValueError(count)


def _order(count: int, shape: Shape) -> str:
    return "suggested_by_torch" if (count, len(shape)) == (2, 4) else "row_major"


def _per_axis(value: Any, count: int) -> tuple[int, ...]:
    is_one = isinstance(value, list | tuple) and len(value) == 1
    return tuple(map(int, integers(value[0] if is_one else value, count)))


def plain_pool(
    count: int,
    shape: Shape,
    dtype: torch.dtype,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
) -> Resize:
    _check_input(count, shape, dtype)
    lengths, kernel = shape[-count:], _per_axis(kernel_size, count)
    if any(map(is_symbol, lengths)):
        raise HandBack("lengths that are symbols")
    if count == 3 and any(n < k for n, k in zip(lengths, kernel, strict=True)):
        raise ValueError(kernel)
    step = kernel if stride is None or stride in ([], ()) else _per_axis(stride, count)
    settings = kernel, step, _per_axis(padding, count), ceil_mode, count_include_pad
    size, _, methods, *_ = _core.translate_avg_pool(
        lengths, range(count), *settings, divisor_override
    )
    return Resize(
        size=tuple(size),
        axes=tuple(range(-count, 0)),
        methods=tuple(methods),
        order=_order(count, shape),
        caller=f"torch.avg_pool{count}d",
    )


def adaptive_pool(count: int, shape: Shape, dtype: torch.dtype, output_size: Any) -> Resize:
    _check_input(count, shape, dtype)
    if isinstance(output_size, list | tuple) and len(output_size) == count > 1:
        pairs = zip(output_size, shape[-count:], strict=True)
        output_size = [length if given is None else given for given, length in pairs]
    size = integers(output_size, count)
    if not all(0 < n < 2**31 for n in size):
        raise ValueError(size)
    if all(n == 1 for n in size):
        raise HandBack("a global average")
    return Resize(
        size=size,
        axes=tuple(range(-count, 0)),
        methods=("torch.area",),
        order=_order(count, shape),
        caller=f"torch.adaptive_avg_pool{count}d",
    )


def _reading(read: Callable[..., Resize], count: int, x: Tensor, *settings: Any) -> Reading:
    call = read(count, x.shape, x.dtype, *settings)
    widens = is_widened(x, call.caller.removeprefix("torch."))
    return replace(call, dtype="float32") if widens else call, (x,)


@stands_in(swaps_code=False)
def avg_pool1d(
    input: Tensor,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
) -> Reading:
    """As `torch.nn.functional.avg_pool1d`."""
    settings = kernel_size, stride, padding, ceil_mode, count_include_pad
    return _reading(plain_pool, 1, input, *settings)


@stands_in(swaps_code=False)
def avg_pool2d(
    input: Tensor,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
) -> Reading:
    """As `torch.nn.functional.avg_pool2d`."""
    settings = kernel_size, stride, padding, ceil_mode, count_include_pad, divisor_override
    return _reading(plain_pool, 2, input, *settings)


@stands_in(swaps_code=False)
def avg_pool3d(
    input: Tensor,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
) -> Reading:
    """As `torch.nn.functional.avg_pool3d`."""
    settings = kernel_size, stride, padding, ceil_mode, count_include_pad, divisor_override
    return _reading(plain_pool, 3, input, *settings)


@stands_in(swaps_code=False)
def adaptive_avg_pool1d(input: Tensor, output_size: Any) -> Reading:
    """As `torch.nn.functional.adaptive_avg_pool1d`."""
    return _reading(adaptive_pool, 1, input, output_size)


@stands_in(swaps_code=False)
def adaptive_avg_pool2d(input: Tensor, output_size: Any) -> Reading:
    """As `torch.nn.functional.adaptive_avg_pool2d`."""
    return _reading(adaptive_pool, 2, input, output_size)


@stands_in(swaps_code=False)
def adaptive_avg_pool3d(input: Tensor, output_size: Any) -> Reading:
    """As `torch.nn.functional.adaptive_avg_pool3d`."""
    return _reading(adaptive_pool, 3, input, output_size)
