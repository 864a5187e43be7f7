"""Resizes that end in another step, without holding the resized floats."""

from . import _core
from ._arguments import Axes, Methods, Sizes, integer, integers, per_axis, real, resize_options
from ._libraries import Array, library_of
from ._operands import Operand


def _prepare(
    name: str,
    x: Array,
    size: Sizes,
    method: Methods,
    axes: Axes | None,
    options: dict[str, object],
    ambiguous: bool = True,
) -> tuple[Operand, _core.ResizeOptions, list[int]]:
    # The results are discrete, so there is no gradient to lose.
    source = Operand(name, library_of(name, x).detached(x))
    rank = len(source.shape)
    if axes is None and not ambiguous and 0 < len(lengths := integers("size", size)) == rank - 1:
        axes = range(1, 1 + len(lengths))
    entries, axes = per_axis(
        "size", size, axes, source.shape, ambiguous and source.library.often_channels_last
    )
    how = resize_options(axes, method, None, None, options)
    return source, how, _core.resized_shape(source.shape, how, integers("size", entries))


def resize_argmax(
    x: Array,
    size: Sizes,
    method: Methods = "linear",
    *,
    axis: int = 1,
    axes: Axes | None = None,
    dtype: object = "int64",
    **options: object,
) -> Array:
    """Turn logits into a class map: the argmax along `axis` of their float32 resize.

    The first maximum wins. `dtype` is any integer type that holds the classes.
    """
    axis = integer("axis", axis)
    # Naming the first axis as the classes settles that an array of rank 3 is CHW.
    source, how, shape = _prepare("x", x, size, method, axes, options, ambiguous=axis != 0)
    if not -len(shape) <= axis < len(shape):
        raise ValueError(f"axis is {axis}; it must be an axis of shape {tuple(source.shape)}")
    shape[axis] = 1
    strides = source.view.layout.like(shape).strides
    del shape[axis], strides[axis]
    result, view = source.allocate(shape, strides, dtype)
    _core.resize_argmax(source.view, view, axis, how, source.context)
    return result


def resize_threshold(
    x: Array,
    size: Sizes,
    method: Methods = "linear",
    *,
    threshold: float = 0.0,
    axes: Axes | None = None,
    **options: object,
) -> Array:
    """Turn logits into a bool mask: where their float32 resize exceeds `threshold`."""
    source, how, shape = _prepare("x", x, size, method, axes, options)
    result, view = source.result(shape, "bool")
    _core.resize_threshold(source.view, view, real("threshold", threshold), how, source.context)
    return result


def resize_labels(
    labels: Array,
    size: Sizes,
    method: Methods = "linear",
    *,
    axes: Axes | None = None,
    **options: object,
) -> Array:
    """Resize a label map as if each label were one-hot, and take the largest.

    The smaller label wins a tie. With "area" this is a majority vote.
    """
    source, how, shape = _prepare("labels", labels, size, method, axes, options)
    result, view = source.result(shape)
    _core.resize_labels(source.view, view, None, how, source.context)
    return result
