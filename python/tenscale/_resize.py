"""Resizing, its gradient, and its matrix."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._arguments import (
    Axes,
    Boxes,
    Methods,
    Scales,
    Sizes,
    integer,
    integers,
    is_list,
    listed,
    per_axis,
    plain_options,
    resize_options,
    size_or_scale,
    with_sizes,
)
from ._libraries import Array, dtype_name, library_of
from ._maps import Resize, from_the_end, run_resize
from ._repeats import Repeat


def _as_map(
    x: Array, shape: list[int], dtype: object, plain: tuple[Any, ...], backward: bool
) -> Resize:
    """A framework cannot trace the core's options, so this takes them from `plain_options`."""
    axes, methods, scale, box = map(tuple, plain)
    size = tuple(shape[axis] for axis in axes)
    result_type = dtype_name(x.dtype if dtype is None else dtype)
    return Resize(size, from_the_end(axes, x.ndim), methods, result_type, scale, box, backward)


def resize(
    x: Array,
    size: Sizes | None = None,
    method: Methods = "linear",
    *,
    scale: Scales | None = None,
    axes: Axes | None = None,
    box: Boxes | None = None,
    dtype: object = None,
    out: Array | None = None,
    **options: object,
) -> Array:
    """Resize one to three axes of a NumPy, PyTorch, Paddle or CuPy array.

    Args:
        x: The array, with any strides.
        size: The new length of each axis. Give this or `scale`.
        method: A name from `methods()`, such as "cubic" or "torch.bilinear,align_corners", or
            one for each axis.
        scale: The factor for each axis. The method's library decides how it rounds.
        axes: The axes to resize; by default the last ones. Needed where that is ambiguous.
        box: The part of each axis to resize, as (start, stop) in input pixels.
        dtype: The result's type; by default that of `out`, or else of `x`.
        out: An array to write the result to.
        **options: The method's options.

    Returns:
        An array of the same kind as `x`, on its device and in its memory order. It has a
        gradient if `x` needs one.
    """
    library = library_of("x", x)
    apply = library.tracker(x) if out is None else None
    if apply is None:
        repeat = Repeat(
            library, x, out, dtype, "forward", size, method, scale, axes, box, *options.items()
        )
        if (result := repeat.run()) is not None:
            return result
    sizes, scales, axes = size_or_scale(size, scale, axes, x.shape, library.often_channels_last)
    plain = plain_options(axes, method, scales, box, options)
    how = _core.ResizeOptions(*plain)
    shape = _core.resized_shape(x.shape, how, sizes)
    if apply is not None:
        return apply(_as_map(x, shape, dtype, plain, backward=False), x)
    result = run_resize(repeat.x, shape, how, backward=False, dtype=dtype, out=out)
    return repeat.remember(result, how, backward=False)


def resize_backward(
    grad: Array,
    input_size: Sizes,
    method: Methods = "linear",
    *,
    scale: Scales | None = None,
    axes: Axes | None = None,
    box: Boxes | None = None,
    out: Array | None = None,
    **options: object,
) -> Array:
    """Return the gradient of `resize`'s input, given the gradient of its result.

    `input_size` holds the input's length along each resized axis. The other arguments are those of
    the forward call, and the result is its exact transpose.
    """
    library = library_of("grad", grad)
    apply = library.tracker(grad) if out is None else None
    if apply is None:
        repeat = Repeat(
            library,
            grad,
            out,
            None,
            "backward",
            input_size,
            method,
            scale,
            axes,
            box,
            *options.items(),
        )
        if (result := repeat.run()) is not None:
            return result
    entries, axes = per_axis(
        "input_size", input_size, axes, grad.shape, library.often_channels_last
    )
    shape = with_sizes("input_size", grad.shape, axes, integers("input_size", entries))
    plain = plain_options(axes, method, scale, box, options)
    how = _core.ResizeOptions(*plain)
    if apply is not None:
        # A map's scale only says where to sample, so the core would not compare it with the size.
        if scale is not None and (made := _core.resized_shape(shape, how, [])) != list(grad.shape):
            raise ValueError(
                f"scale {scale} turns shape {tuple(shape)} into {tuple(made)}, "
                f"not {tuple(grad.shape)}"
            )
        return apply(_as_map(grad, shape, None, plain, backward=True), grad)
    result = run_resize(repeat.x, shape, how, backward=True, dtype=None, out=out)
    return repeat.remember(result, how, backward=True)


def weights(
    n: int,
    m: int,
    method: str = "linear",
    *,
    scale: float | None = None,
    box: Boxes | Sequence[float] | None = None,
    **options: object,
) -> NDArray[np.float64]:
    """Return the (m, n) matrix by which `method` resizes float64 data from length n to m."""
    is_one_pair = box is not None and not any(is_list(entry) for entry in listed(box))
    boxes: Any = [box] if is_one_pair else box
    how = resize_options([0], method, scale, boxes, options)
    return _core.weights(integer("n", n), integer("m", m), how)
