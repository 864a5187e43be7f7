"""Resizing, its gradient, and its matrix."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._arrays.call import Array
from .._arrays.layout import Shape, dtype_name, examples, from_the_end, is_symbol, with_sizes
from .._arrays.library import library_of
from .._arrays.run import apply
from .._arrays.tracing import traceable
from .._calls.resize import Resize
from .arguments import (
    Axes,
    Boxes,
    Methods,
    Scales,
    Sizes,
    box_pairs,
    integer,
    is_list,
    lengths,
    listed,
    method_texts,
    per_axis,
    scales,
    shown,
)
from .repeats import remembered


def _scaled(length: Any, scale: float, result: int) -> Any:
    """Return the length that a scale gives. Only a whole scale leaves a symbol free."""
    if not is_symbol(length):
        return result
    if scale.is_integer() and examples([length])[0] * scale == result:
        return length * int(scale)
    int(length)  # This ties the graph to the length that `result` came from.
    return result


@remembered
def resize_call(
    shape: Shape,
    often_channels_last: bool,
    size: Sizes | None,
    method: Methods,
    scale: Scales | None,
    axes: Axes | None,
    box: Boxes | None,
    dtype: str,
    options: Mapping[str, object],
) -> Resize:
    """Check the arguments of `resize`."""
    if (size is None) == (scale is None):
        near = next((name for name in options if name.startswith(("scale", "size", "out"))), None)
        meant = "scale" if near and near.startswith("scale") else "size"
        raise ValueError(
            f"size is {shown(size)} and scale is {shown(scale)}; give exactly one of them"
            + (f". Did you mean {meant}= for {near}=?" if near and size is None else "")
        )
    name, given = ("scale", scale) if size is None else ("size", size)
    entries, axes = per_axis(name, given, axes, shape, often_channels_last)
    sizes = () if size is None else lengths("size", entries)
    factors = scales(entries if size is None else None, len(axes))
    methods, boxes = method_texts(method, options), box_pairs(box)
    how = _core.ResizeOptions(axes, methods, factors, boxes)
    result = _core.resized_shape(examples(shape), how, examples(sizes))
    return Resize(
        size=sizes
        or tuple(_scaled(shape[a], s, result[a]) for a, s in zip(axes, factors, strict=True)),
        axes=from_the_end(axes, shape),
        methods=methods,
        dtype=dtype,
        scale=factors,
        box=boxes,
    )


@remembered
def _backward_call(
    shape: Shape,
    often_channels_last: bool,
    input_size: Sizes,
    method: Methods,
    scale: Scales | None,
    axes: Axes | None,
    box: Boxes | None,
    dtype: str,
    options: Mapping[str, object],
) -> Resize:
    entries, axes = per_axis("input_size", input_size, axes, shape, often_channels_last)
    input_shape = with_sizes("input_size", shape, axes, lengths("input_size", entries))
    # This refuses a length that is too large to allocate.
    _core.resized_shape(
        examples(shape),
        _core.ResizeOptions(axes, ["nearest"], (), ()),
        examples([input_shape[axis] for axis in axes]),
    )
    return Resize(
        size=tuple(input_shape[axis] for axis in axes),
        axes=from_the_end(axes, shape),
        methods=method_texts(method, options),
        dtype=dtype,
        scale=scales(scale, len(axes)),
        box=box_pairs(box),
        backward=True,
    )


def result_type(dtype: object, out: Array | None) -> str:
    """Return the name of the type that was asked for, which is empty if none was."""
    if dtype is None and out is not None:
        library_of("out", out)
        dtype = out.dtype
    return "" if dtype is None else dtype_name(dtype)


@traceable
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
        box: The part of each axis to resize, as (start, stop) in input pixels. With tenscale's
            own methods it may pass the edge, and outputs whose centres lie outside are zero.
        dtype: The result's type; by default that of `out`, or else of `x`.
        out: An array to write the result to.
        **options: The method's options.

    Returns:
        An array of the same kind as `x`, on its device and in its memory order. It has a
        gradient if `x` needs one.
    """
    library = library_of("x", x)
    how = (size, method, scale, axes, box, result_type(dtype, out), options)
    return apply(resize_call(library.shape(x), library.often_channels_last, *how), x, out=out)


@traceable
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
    how = (input_size, method, scale, axes, box, result_type(None, out), options)
    call = _backward_call(library.shape(grad), library.often_channels_last, *how)
    return apply(call, grad, out=out)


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
    how = _core.ResizeOptions(
        [0], method_texts(method, options), scales(scale, 1), box_pairs(boxes)
    )
    return _core.weights(integer("n", n), integer("m", m), how)
