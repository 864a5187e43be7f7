"""The stand-ins for `F.grid_sample` and torchvision's `roi_align`."""

import math
from typing import Any

import torch
from torch import Tensor

from .._calls.sample import MODES, MOST_BINS, PADDINGS, GridSample, RoiAlign
from ._arguments import (
    check_first_derivatives_suffice,
    integers,
    is_autocast,
    known_call,
    reals,
    served_type,
)
from ._drop_in import Reading, stands_in


def _check_floats(x: Tensor, other: object) -> None:
    """Only autocast lets the two have different types."""
    served_type(x.dtype)
    if not (
        isinstance(other, Tensor)
        and other.device == x.device
        and x.is_floating_point()
        and other.is_floating_point()
        and (other.dtype == x.dtype or (is_autocast(x) and is_autocast(other)))
    ):
        raise TypeError(other)


@stands_in()
def grid_sample(
    input: Tensor,
    grid: Tensor,
    mode: str = "bilinear",
    padding_mode: str = "zeros",
    align_corners: bool | None = None,
) -> Reading:
    """As `torch.nn.functional.grid_sample`."""
    check_first_derivatives_suffice()
    _check_floats(input, grid)
    shape, points = input.shape, grid.shape
    if (
        mode not in MODES
        or len(shape) not in (4, 5)
        or (len(points), points[0], points[-1]) != (len(shape), shape[0], len(shape) - 2)
        or 0 in shape[1:]
        or padding_mode not in PADDINGS
        or align_corners not in (None, False, True)
    ):
        raise ValueError(mode)
    # Autocast takes float32 on the CPU, and the wider of the two types on a GPU.
    if is_autocast(input) and (input.is_cpu or input.dtype != grid.dtype):
        input = input.float()
    call = known_call(
        GridSample,
        mode=mode,
        padding=padding_mode,
        align_corners=bool(align_corners),
        order="row_major",
        caller="torch.grid_sample",
    )
    return call, (input, grid)


def _numbered(lists: Any) -> Tensor:
    """Put the number of its sample before each box."""
    if not lists or not all(isinstance(b, Tensor) and b.shape[1:] == (4,) for b in lists):
        raise ValueError(lists)
    numbers = [torch.full_like(boxes[:, :1], sample) for sample, boxes in enumerate(lists)]
    return torch.cat([torch.cat(numbers), torch.cat(list(lists))], dim=1)


@stands_in("torchvision.ops.roi_align")
def roi_align(
    input: Tensor,
    boxes: Tensor | list[Tensor],
    output_size: Any,
    spatial_scale: float = 1.0,
    sampling_ratio: int = -1,
    aligned: bool = False,
) -> Reading:
    """As `torchvision.ops.roi_align`."""
    boxes = _numbered(boxes) if isinstance(boxes, list | tuple) else boxes
    _check_floats(input, boxes)
    size, (scale,) = integers(output_size, 2), reals(spatial_scale, 1)
    ratio = int(integers(sampling_ratio, 1)[0])
    # A graph cannot hand back what the core refuses later, so its limits stand here too.
    if not (
        input.ndim == 4
        and boxes.shape[1:] == (5,)
        and all(n > 0 for n in input.shape[1:])
        and all(0 < n <= MOST_BINS for n in size)
        and math.isfinite(scale)
        and ratio <= 1 << 12
    ):
        raise ValueError(output_size)
    call = known_call(
        RoiAlign,
        size=size,
        spatial_scale=scale,
        sampling_ratio=ratio,
        aligned=bool(aligned),
        order="row_major",
        caller="torch.roi_align",
    )
    return call, (input, boxes)
