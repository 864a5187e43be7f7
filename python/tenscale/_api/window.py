"""Resizing tile by tile."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from .. import _core
from .._arrays.call import Array
from .._arrays.layout import from_the_end, with_sizes
from .._arrays.library import library_of
from .._arrays.run import apply
from .._arrays.tracing import traceable
from .._calls.resize import ResizeWindow
from .arguments import (
    Axes,
    Boxes,
    Methods,
    Scales,
    Sizes,
    box_pairs,
    integers,
    listed,
    method_texts,
    per_axis,
    scales,
    shown,
)
from .resize import result_type


def _ranges(window: slice | Sequence[slice], size: list[int]) -> list[tuple[int, int]]:
    slices = listed(window)
    if not all(isinstance(part, slice) and part.step in (None, 1) for part in slices):
        raise TypeError(f"window is {shown(window)}; it must be a tuple of slices without steps")
    if len(slices) != len(size) or min(size, default=0) < 1:
        raise ValueError(
            f"window is {window!r} and size is {tuple(size)}; each axis needs a slice and a length"
        )
    return [part.indices(length)[:2] for part, length in zip(slices, size, strict=True)]


def _window_call(
    block: Array,
    input_size: Sizes,
    size: Sizes,
    window: slice | Sequence[slice],
    method: Methods,
    axes: Axes | None,
    options: Mapping[str, object],
) -> ResizeWindow:
    library = library_of("block", block)
    if library.needs_derivative(block):
        raise ValueError("block requires a gradient, which would be lost; detach it first")
    shape = library.shape(block)
    # A thin block is no sign that the channels come last.
    entries, axes = per_axis("size", size, axes, shape, often_channels_last=False)
    sizes, input_sizes = integers("size", entries), integers("input_size", input_size)
    ranges = _ranges(window, sizes)
    window_size = tuple(end - begin for begin, end in ranges)
    with_sizes("window", shape, axes, window_size)
    with_sizes("input_size", shape, axes, input_sizes)
    return ResizeWindow(
        size=window_size,
        axes=from_the_end(axes, shape),
        methods=method_texts(method, options),
        input_size=tuple(input_sizes),
        whole_size=tuple(sizes),
        ranges=tuple(ranges),
    )


def source_window(
    input_size: Sizes,
    size: Sizes,
    window: slice | Sequence[slice],
    method: Methods = "linear",
    *,
    scale: Scales | None = None,
    box: Boxes | None = None,
    **options: object,
) -> tuple[slice, ...]:
    """Return the window of the input that `window` of the result needs.

    The first three arguments have one entry for each resized axis. Give `scale` if one decided
    `size`, because some libraries sample by it.
    """
    sizes = integers("size", size)
    part = _core.Window(integers("input_size", input_size), sizes, _ranges(window, sizes))
    methods, factors = method_texts(method, options), scales(scale, len(sizes))
    how = _core.ResizeOptions(range(len(sizes)), methods, factors, box_pairs(box))
    return tuple(slice(begin, end) for begin, end in _core.source_window(part, how))


@traceable
def resize_window(
    block: Array,
    input_size: Sizes,
    size: Sizes,
    window: slice | Sequence[slice],
    method: Methods = "linear",
    *,
    axes: Axes | None = None,
    scale: Scales | None = None,
    box: Boxes | None = None,
    dtype: object = None,
    **options: object,
) -> Array:
    """Compute `window` of a resize from `block`, the input cut to its `source_window`.

    The result has the same bits as that part of the whole resize.
    """
    call = _window_call(block, input_size, size, window, method, axes, options)
    factors, name = scales(scale, len(call.axes)), result_type(dtype, None)
    return apply(replace(call, scale=factors, box=box_pairs(box), dtype=name), block)


def resize_labels_window(
    block: Array,
    input_size: Sizes,
    size: Sizes,
    window: slice | Sequence[slice],
    method: Methods,
    *,
    axes: Axes,
) -> Array:
    """As `resize_window`, for `resize_labels`."""
    call = _window_call(block, input_size, size, window, method, axes, {})
    return apply(replace(call, votes=True), block)
