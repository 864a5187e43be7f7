"""The stand-ins for `F.max_unpool1d`, `2d` and `3d`."""

from typing import Any

import torch
from torch import Tensor

from .._calls.unpool import Unpool
from .._drop_in.unpool_size import unpooled_size
from ._arguments import integers, is_widened, served_type
from ._drop_in import Reading, stands_in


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
        and all(n > 0 for n in x.shape[1:])
    ):
        raise ValueError(count)
    kernel, step, pad = (
        integers(v, count)
        for v in (kernel_size, kernel_size if stride is None else stride, padding)
    )
    given = None if output_size is None else integers(list(output_size), len(output_size))
    call = Unpool(
        size=unpooled_size(x.shape[-count:], kernel, step, pad, given),
        axes=tuple(range(-count, 0)),
        on_bad_index="defer",
        order="suggested_by_torch" if count == 2 and not x.is_cuda else "row_major",
        caller=f"torch.max_unpool{count}d",
    )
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
