"""The stand-ins for average pooling, plain and adaptive."""

from dataclasses import replace
from functools import lru_cache
from typing import Any

from torch import Tensor

from .. import _core
from .._arrays.layout import Shape, is_symbol
from .._calls.resize import Resize
from .._drop_in.report import HandBack
from ._arguments import integers, is_widened, served_type
from ._drop_in import Reading, stands_in


def _check_input(count: int, x: Tensor) -> None:
    served_type(x.dtype)
    if not x.is_floating_point():
        raise HandBack("integers, which PyTorch rounds towards zero")
    if x.ndim - count not in (1, 2) or not all(
        0 < n < 2**31 for n in x.shape[x.ndim > count + 1 :]
    ):
        raise ValueError(count)


def _order(count: int, x: Tensor) -> str:
    return "suggested_by_torch" if (count, x.ndim) == (2, 4) else "row_major"


def _per_axis(value: Any, count: int) -> tuple[int, ...]:
    is_one = isinstance(value, list | tuple) and len(value) == 1
    return tuple(map(int, integers(value[0] if is_one else value, count)))


@lru_cache(maxsize=256)
def _translated(lengths: Shape, order: str, *settings: Any) -> Resize:
    count = len(lengths)
    size, _, methods, *_ = _core.translate_avg_pool(lengths, range(count), *settings)
    return Resize(
        size=tuple(size),
        axes=tuple(range(-count, 0)),
        methods=tuple(methods),
        order=order,
        caller=f"torch.avg_pool{count}d",
    )


def plain_pool(
    count: int,
    x: Tensor,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
) -> Resize:
    _check_input(count, x)
    lengths, kernel = tuple(x.shape[-count:]), _per_axis(kernel_size, count)
    if any(map(is_symbol, lengths)):
        raise HandBack("lengths that are symbols")
    if count == 3 and any(n < k for n, k in zip(lengths, kernel, strict=True)):
        raise ValueError(kernel)
    step = kernel if stride is None or stride in ([], ()) else _per_axis(stride, count)
    settings = kernel, step, _per_axis(padding, count), ceil_mode, count_include_pad
    return _translated(lengths, _order(count, x), *settings, divisor_override)


@lru_cache(maxsize=256)
def _area(count: int, size: Shape, order: str) -> Resize:
    return Resize(
        size=size,
        axes=tuple(range(-count, 0)),
        methods=("torch.area",),
        order=order,
        caller=f"torch.adaptive_avg_pool{count}d",
    )


def adaptive_pool(count: int, x: Tensor, output_size: Any) -> Resize:
    _check_input(count, x)
    if isinstance(output_size, list | tuple) and len(output_size) == count > 1:
        pairs = zip(output_size, x.shape[-count:], strict=True)
        output_size = [length if given is None else given for given, length in pairs]
    size = integers(output_size, count)
    if not all(0 < n < 2**31 for n in size):
        raise ValueError(size)
    if all(n == 1 for n in size):
        raise HandBack("a global average")
    make = _area.__wrapped__ if any(map(is_symbol, size)) else _area
    return make(count, size, _order(count, x))


def _reading(call: Resize, x: Tensor) -> Reading:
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
    call = plain_pool(1, input, kernel_size, stride, padding, ceil_mode, count_include_pad)
    return _reading(call, input)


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
    return _reading(plain_pool(2, input, *settings), input)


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
    return _reading(plain_pool(3, input, *settings), input)


@stands_in(swaps_code=False)
def adaptive_avg_pool1d(input: Tensor, output_size: Any) -> Reading:
    """As `torch.nn.functional.adaptive_avg_pool1d`."""
    return _reading(adaptive_pool(1, input, output_size), input)


@stands_in(swaps_code=False)
def adaptive_avg_pool2d(input: Tensor, output_size: Any) -> Reading:
    """As `torch.nn.functional.adaptive_avg_pool2d`."""
    return _reading(adaptive_pool(2, input, output_size), input)


@stands_in(swaps_code=False)
def adaptive_avg_pool3d(input: Tensor, output_size: Any) -> Reading:
    """As `torch.nn.functional.adaptive_avg_pool3d`."""
    return _reading(adaptive_pool(3, input, output_size), input)
