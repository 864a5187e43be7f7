"""Resizing tile by tile."""

from collections.abc import Sequence

from . import _core
from ._arguments import (
    Axes,
    Boxes,
    Methods,
    Scales,
    Sizes,
    integers,
    listed,
    per_axis,
    resize_options,
    with_sizes,
)
from ._libraries import Array
from ._operands import Operand


def _ranges(window: slice | Sequence[slice], size: list[int]) -> list[tuple[int, int]]:
    slices = listed(window)
    if not all(isinstance(part, slice) and part.step in (None, 1) for part in slices):
        raise TypeError(f"window is {window!r}; it must be a tuple of slices without steps")
    if len(slices) != len(size) or min(size, default=0) < 1:
        raise ValueError(
            f"window is {window!r} and size is {tuple(size)}; each axis needs a slice and a length"
        )
    return [part.indices(length)[:2] for part, length in zip(slices, size, strict=True)]


def _prepare(
    block: Array,
    input_size: Sizes,
    size: Sizes,
    window: slice | Sequence[slice],
    axes: Axes | None,
    dtype: object = None,
) -> tuple[Operand, Array, _core.View, _core.Window, list[int]]:
    source = Operand("block", block)
    # A thin block is no sign that the channels come last.
    entries, axes = per_axis("size", size, axes, source.shape, often_channels_last=False)
    sizes = integers("size", entries)
    ranges = _ranges(window, sizes)
    part = _core.Window(integers("input_size", input_size), sizes, ranges)
    shape = with_sizes("window", source.shape, axes, [end - begin for begin, end in ranges])
    return source, *source.result(shape, dtype), part, axes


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
    how = resize_options(range(len(sizes)), method, scale, box, options)
    return tuple(slice(begin, end) for begin, end in _core.source_window(part, how))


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
    source, result, view, part, axes = _prepare(block, input_size, size, window, axes, dtype)
    _core.resize_window(
        source.view, view, part, resize_options(axes, method, scale, box, options), source.context
    )
    return result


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
    source, result, view, part, axes = _prepare(block, input_size, size, window, axes)
    _core.resize_labels(
        source.view, view, part, resize_options(axes, method, None, None, {}), source.context
    )
    return result
