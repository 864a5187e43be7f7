"""The stand-ins for `F.max_unpool1d`, `2d` and `3d`."""

from functools import lru_cache
from typing import Any

import torch
from torch import Tensor

from .._arrays.layout import Shape
from .._calls.unpool import Unpool
from .._drop_in.unpool_size import unpooled_size
from ._arguments import integers, is_widened, served_type
from ._drop_in import Reading, stands_in
from ._private import dispatch_modes


def _call(
    lengths: Shape, kernel: Shape, step: Shape, pad: Shape, given: Shape | None, is_cuda: bool
) -> Unpool:
    count = len(lengths)
    return Unpool(
        size=unpooled_size(lengths, kernel, step, pad, given),
        axes=tuple(range(-count, 0)),
        on_bad_index="defer",
        order="suggested_by_torch" if count == 2 and not is_cuda else "row_major",
        caller=f"torch.max_unpool{count}d",
    )


_known_call = lru_cache(maxsize=256)(_call)


def _unpool(
    count: int,
    x: Tensor,
    indices: Any,
    kernel_size: Any,
    stride: Any,
    padding: Any,
    output_size: Any,
) -> Reading:
    served_type(x.dtype)
    if not (
        isinstance(indices, Tensor)
        and (indices.shape, indices.device) == (x.shape, x.device)
        and indices.dtype in (torch.int32, torch.int64)
        and x.ndim - count in (1, 2)
        and 0 not in x.shape[1:]
    ):
        raise ValueError(count)
    kernel, pad = integers(kernel_size, count), integers(padding, count)
    step = kernel if stride is None else integers(stride, count)
    given = None if output_size is None else integers(list(output_size), len(output_size))
    make = _known_call if type(x) is Tensor and not dispatch_modes() else _call
    call = make(x.shape[-count:], kernel, step, pad, given, x.is_cuda)
    return call, (x.float() if is_widened(x, f"max_unpool{max(count, 2)}d") else x, indices)


@stands_in()
def max_unpool1d(
    input: Tensor,
    indices: Tensor,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    output_size: Any = None,
) -> Reading:
    """As `torch.nn.functional.max_unpool1d`. It also takes int32 indices."""
    return _unpool(1, input, indices, kernel_size, stride, padding, output_size)


@stands_in()
def max_unpool2d(
    input: Tensor,
    indices: Tensor,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    output_size: Any = None,
) -> Reading:
    """As `torch.nn.functional.max_unpool2d`. It also takes int32 indices."""
    return _unpool(2, input, indices, kernel_size, stride, padding, output_size)


@stands_in()
def max_unpool3d(
    input: Tensor,
    indices: Tensor,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    output_size: Any = None,
) -> Reading:
    """As `torch.nn.functional.max_unpool3d`. It also takes int32 indices."""
    return _unpool(3, input, indices, kernel_size, stride, padding, output_size)
