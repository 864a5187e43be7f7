"""Resizes that end in another step, without holding the resized floats."""

from collections.abc import Mapping, Sequence
from typing import Any

from .._arrays.call import Array
from .._arrays.layout import Shape, dtype_name
from .._arrays.library import library_of
from .._arrays.run import apply
from .._arrays.tracing import traceable
from .._calls.masks import Argmax, Labels, Threshold
from .arguments import (
    Axes,
    Boxes,
    Methods,
    Sizes,
    for_each_axis,
    integer,
    integers,
    listed,
    plain,
    real,
    shown,
)
from .repeats import remembered
from .resize import resize_call

Crop = Sequence[Sequence[int]]


@remembered
def _resizing(
    shape: Shape,
    often_channels_last: bool,
    size: Sizes,
    method: Methods,
    axes: Axes | None,
    box: Boxes | None,
    via: Sizes | None,
    crop: Crop | None,
    options: Mapping[str, object],
) -> dict[str, Any]:
    """Return the fields that these calls share with a resize."""
    call = resize_call(shape, often_channels_last, size, method, None, axes, box, "", options)
    fields = {"size": call.size, "axes": call.axes, "methods": call.methods, "box": call.box}
    if via is not None:
        fields["via"] = tuple(integers("via", for_each_axis(via, len(call.axes))))
    if crop is not None:
        fields["crop"] = tuple(tuple(integers("crop", pair)) for pair in plain(crop))
        if {len(pair) for pair in fields["crop"]} != {2}:
            raise ValueError(f"crop is {shown(crop)}; it must hold one (start, stop) for each axis")
    return fields


@traceable
def resize_argmax(
    x: Array,
    size: Sizes,
    method: Methods = "linear",
    *,
    axis: int = 1,
    axes: Axes | None = None,
    box: Boxes | None = None,
    via: Sizes | None = None,
    crop: Crop | None = None,
    dtype: object = "int64",
    **options: object,
) -> Array:
    """Turn logits into a class map: the argmax along `axis` of their float32 resize.

    The first maximum wins. `dtype` is any integer type that holds the classes. With `via` and
    `crop`, `x` is first resized to `via`, then one (start, stop) is cut from each axis, and that is
    resized to `size`, all in one pass.
    """
    library, axis = library_of("x", x), integer("axis", axis)
    shape = library.shape(x)
    # Naming the first axis as the classes settles that an array of rank 3 is CHW.
    if axes is None and axis == 0 and 0 < len(listed(size)) == len(shape) - 1:
        axes = range(1, len(shape))
    how = _resizing(
        shape,
        library.often_channels_last and axis != 0,
        size,
        method,
        axes,
        box,
        via,
        crop,
        options,
    )
    if not -len(shape) <= axis < len(shape):
        raise ValueError(f"axis is {axis}; it must be an axis of shape {shape}")
    return apply(Argmax(**how, class_axis=axis, dtype=dtype_name(dtype)), x)


@traceable
def resize_threshold(
    x: Array,
    size: Sizes,
    method: Methods = "linear",
    *,
    threshold: float = 0.0,
    axes: Axes | None = None,
    box: Boxes | None = None,
    via: Sizes | None = None,
    crop: Crop | None = None,
    **options: object,
) -> Array:
    """Turn logits into a bool mask: where their float32 resize exceeds `threshold`.

    `via` and `crop` are as for `resize_argmax`.
    """
    library = library_of("x", x)
    how = _resizing(
        library.shape(x), library.often_channels_last, size, method, axes, box, via, crop, options
    )
    return apply(Threshold(**how, threshold=real("threshold", threshold), dtype="bool"), x)


@traceable
def resize_labels(
    labels: Array,
    size: Sizes,
    method: Methods = "linear",
    *,
    axes: Axes | None = None,
    box: Boxes | None = None,
    **options: object,
) -> Array:
    """Resize a label map as if each label were one-hot, and take the largest.

    With "area" this is a majority vote. A tie goes to the label under the output's centre if that
    is among the tied, and else to the smallest.
    """
    library = library_of("labels", labels)
    how = _resizing(
        library.shape(labels),
        library.often_channels_last,
        size,
        method,
        axes,
        box,
        None,
        None,
        options,
    )
    return apply(Labels(**how), labels)
