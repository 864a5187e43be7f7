"""Max-unpooling and its gradient."""

from . import _core
from ._arguments import Axes, Sizes, integers, per_axis
from ._libraries import Array
from ._operands import Operand


def max_unpool(
    x: Array,
    indices: Array,
    size: Sizes,
    *,
    axes: Axes | None = None,
    check: bool = True,
    out: Array | None = None,
) -> Array:
    """Put each value of `x` at its index, and zero elsewhere.

    Args:
        x: The pooled values.
        indices: int32 or int64, shaped like `x`. Each is a row-major offset into the unpooled
            axes. Of equal indices, the last wins.
        size: The unpooled length of each axis.
        axes: The pooled axes; by default the last ones. Needed where that is ambiguous.
        check: Raise IndexError for an index out of range. On a GPU this waits for the result.
            Such an index is skipped either way.
        out: An array to write the result to.
    """
    source, places = Operand("x", x), Operand("indices", indices)
    entries, axes = per_axis("size", size, axes, source.shape, source.library.often_channels_last)
    shape = _core.unpooled_shape(source.shape, axes, integers("size", entries))
    result, view = source.result(shape, None, out)
    _core.max_unpool(source.view, places.view, view, axes, bool(check), source.context)
    return result


def max_unpool_backward(
    grad: Array, indices: Array, *, axes: Axes, check: bool = True, out: Array | None = None
) -> Array:
    """Return the gradient of `max_unpool`'s values: `grad` read at each index."""
    source, places = Operand("grad", grad), Operand("indices", indices)
    if len(places.shape) != len(source.shape):
        raise ValueError(
            f"indices has shape {tuple(places.shape)}; it must have rank {len(source.shape)}"
        )
    result, view = source.result(places.shape, None, out)
    _core.max_unpool_backward(
        source.view, places.view, view, integers("axes", axes), bool(check), source.context
    )
    return result
