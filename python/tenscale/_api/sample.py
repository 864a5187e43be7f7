"""Sampling at points and in boxes, and the gradients of both."""

from collections.abc import Sequence
from typing import Any

from .. import _core
from .._arrays.call import Array
from .._arrays.layout import examples
from .._arrays.library import library_of
from .._arrays.run import apply, refuse_derivatives, results_of
from .._arrays.tracing import traceable
from .._calls.sample import MODES, MOST_BINS, PADDINGS, GridSample, RoiAlign
from .arguments import Sizes, choice, flag, for_each_axis, integer, lengths, real, shown


def _grid_call(x: Array, grid: Array, mode: str, padding: str, align_corners: bool) -> GridSample:
    shapes = library_of("x", x).shape(x), library_of("grid", grid).shape(grid)
    _core.sampled_shape(*map(examples, shapes))
    return GridSample(
        mode=choice("mode", mode, MODES),
        padding=choice("padding_mode", padding, PADDINGS),
        align_corners=flag("align_corners", align_corners),
    )


@traceable
def grid_sample(
    x: Array,
    grid: Array,
    mode: str = "bilinear",
    padding_mode: str = "zeros",
    align_corners: bool = False,
) -> Array:
    """Sample `x` at the points of `grid`, as PyTorch does. Both may need a gradient.

    Args:
        x: Floats of shape (samples, channels, ...), with two or three spatial axes.
        grid: Floats of shape (samples, ..., 2 or 3) that hold (x, y[, z]) from -1 to 1. A
            coordinate that is not finite counts as outside.
        mode: "nearest", "bilinear" or "bicubic".
        padding_mode: What lies outside: "zeros", "border" or "reflection".
        align_corners: Whether -1 and 1 are the centres of the outermost pixels, or their edges.
    """
    return apply(_grid_call(x, grid, mode, padding_mode, align_corners), x, grid)


@traceable
def grid_sample_backward(
    grad: Array,
    x: Array,
    grid: Array,
    mode: str = "bilinear",
    padding_mode: str = "zeros",
    align_corners: bool = False,
    *,
    wanted: Sequence[bool] = (True, True),
) -> tuple[Array | None, Array | None]:
    """Return the gradients of `x` and of `grid`. One that is not `wanted` is None."""
    if len(wanted) != 2:
        raise ValueError(f"wanted is {shown(wanted)}; it needs an entry for x and one for grid")
    of_x, of_grid = (flag("wanted", entry) for entry in wanted)
    call = _grid_call(x, grid, mode, padding_mode, align_corners).backward(of_x, of_grid)
    refuse_derivatives(call, (grad, x, grid))
    grad_x, grad_grid = results_of(call, (grad, x, grid))
    return grad_x if of_x else None, grad_grid if of_grid else None


def _roi_settings(
    name: str, x: Array, boxes: Array, spatial_scale: float, sampling_ratio: int, aligned: bool
) -> dict[str, Any]:
    if len(shape := library_of(name, x).shape(x)) != 4:
        raise ValueError(f"{name} has shape {shape}; it needs samples, channels, height and width")
    if len(shape := library_of("boxes", boxes).shape(boxes)) != 2:
        raise ValueError(f"boxes has shape {shape}; it needs a row (sample, x1, y1, x2, y2) a box")
    return {
        "spatial_scale": real("spatial_scale", spatial_scale),
        "sampling_ratio": integer("sampling_ratio", sampling_ratio),
        "aligned": flag("aligned", aligned),
    }


@traceable
def roi_align(
    x: Array,
    boxes: Array,
    size: Sizes,
    spatial_scale: float = 1.0,
    sampling_ratio: int = -1,
    aligned: bool = False,
) -> Array:
    """Average each box of `x` into a grid of bins, as torchvision does.

    Args:
        x: Floats of shape (samples, channels, height, width).
        boxes: Floats with a row (sample, x1, y1, x2, y2) for each box. They get no gradient. A
            box that is not finite, or whose sample does not exist, gives zeros.
        size: The bins down and across, or one number for both.
        spatial_scale: The factor from the boxes' coordinates to pixels of `x`.
        sampling_ratio: The samples along each side of a bin. If it is not positive, there is one
            for each pixel that the side covers.
        aligned: Whether the centre of the first pixel lies at 0.5, or at 0.
    """
    settings = _roi_settings("x", x, boxes, spatial_scale, sampling_ratio, aligned)
    bins = lengths("size", for_each_axis(size, 2))
    if len(bins) != 2 or not all(0 < n <= MOST_BINS for n in bins):
        raise ValueError(f"size is {shown(size)}; it needs 1 to {MOST_BINS} bins down and across")
    return apply(RoiAlign(size=bins, **settings), x, boxes)


@traceable
def roi_align_backward(
    grad: Array,
    boxes: Array,
    input_shape: Sequence[int],
    spatial_scale: float = 1.0,
    sampling_ratio: int = -1,
    aligned: bool = False,
) -> Array:
    """Return the gradient of `roi_align`'s input, whose whole shape is `input_shape`."""
    settings = _roi_settings("grad", grad, boxes, spatial_scale, sampling_ratio, aligned)
    shape = lengths("input_shape", input_shape)
    if len(shape) != 4 or shape[1] != grad.shape[1] or min(shape) < 0:
        raise ValueError(
            f"input_shape is {shape}; it must be (samples, {grad.shape[1]}, height, width)"
        )
    return apply(RoiAlign(size=(shape[0], *shape[2:]), backward=True, **settings), grad, boxes)
