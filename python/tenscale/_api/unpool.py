"""Max-unpooling and its gradient."""

from .. import _core
from .._arrays.call import Array
from .._arrays.layout import examples, from_the_end
from .._arrays.library import library_of
from .._arrays.run import apply
from .._arrays.tracing import traceable
from .._calls.unpool import Unpool
from .arguments import Axes, Sizes, integers, lengths, per_axis


@traceable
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
    shape = library.shape(x)
    entries, axes = per_axis("size", size, axes, shape, library.often_channels_last)
    sizes = lengths("size", entries)
    _core.unpooled_shape(examples(shape), axes, examples(sizes))
    call = Unpool(
        size=sizes, axes=from_the_end(axes, shape), on_bad_index="raise" if check else "skip"
    )
    return apply(call, x, indices, out=out)


@traceable
def max_unpool_backward(
    grad: Array, indices: Array, *, axes: Axes, check: bool = True, out: Array | None = None
) -> Array:
    """Return the gradient of `max_unpool`'s values: `grad` read at each index."""
    library_of("grad", grad)
    library_of("indices", indices)
    if indices.ndim != grad.ndim:
        raise ValueError(f"indices has shape {tuple(indices.shape)}; it must have rank {grad.ndim}")
    call = Unpool(
        axes=from_the_end(integers("axes", axes), grad.shape),
        on_bad_index="raise" if check else "skip",
        backward=True,
    )
    return apply(call, grad, indices, out=out)
