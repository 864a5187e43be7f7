"""Max-unpooling and its gradient."""

from collections.abc import Sequence

from . import _core
from ._arguments import Axes, Sizes, integers, per_axis
from ._libraries import Array, library_of
from ._maps import RAISE, SKIP, Unpool, from_the_end


def _run(
    x: Array,
    indices: Array,
    shape: Sequence[int],
    axes: list[int],
    check: bool,
    out: Array | None,
    backward: bool,
) -> Array:
    if not all(-x.ndim <= axis < x.ndim for axis in axes):
        raise ValueError(f"axes is {tuple(axes)}; each must be an axis of shape {tuple(x.shape)}")
    size = tuple(shape[axis] for axis in axes)
    unpool = Unpool(size, from_the_end(axes, x.ndim), RAISE if check else SKIP, backward)
    apply = library_of("x", x).tracker(x) if out is None else None
    return apply(unpool, x, indices) if apply else unpool.run(x, indices, out)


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
    library = library_of("x", x)
    entries, axes = per_axis("size", size, axes, x.shape, library.often_channels_last)
    return _run(
        x,
        indices,
        _core.unpooled_shape(x.shape, axes, integers("size", entries)),
        axes,
        check,
        out,
        backward=False,
    )


def max_unpool_backward(
    grad: Array, indices: Array, *, axes: Axes, check: bool = True, out: Array | None = None
) -> Array:
    """Return the gradient of `max_unpool`'s values: `grad` read at each index."""
    library_of("grad", grad)
    library_of("indices", indices)
    if indices.ndim != grad.ndim:
        raise ValueError(f"indices has shape {tuple(indices.shape)}; it must have rank {grad.ndim}")
    return _run(grad, indices, indices.shape, integers("axes", axes), check, out, backward=True)
