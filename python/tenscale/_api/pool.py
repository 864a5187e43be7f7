"""Average pooling, which is a resize with taps of its own."""

from .. import _core
from .._arrays.call import Array
from .._arrays.layout import Shape, dtype_name, examples, with_sizes
from .._arrays.library import library_of
from .._arrays.run import apply
from .._arrays.tracing import traceable
from .._calls.resize import Resize
from .arguments import Axes, Sizes, flag, for_each_axis, integers, per_axis
from .operators import translated
from .repeats import remembered


@remembered
def _pool_call(
    shape: Shape,
    often_channels_last: bool,
    kernel: Sizes,
    stride: Sizes | None,
    padding: Sizes,
    axes: Axes | None,
    ceil_mode: bool,
    count_include_pad: bool,
) -> Resize:
    entries, axes = per_axis("kernel", kernel, axes, shape, often_channels_last)
    translation = _core.translate_avg_pool(
        examples(shape),
        axes,
        integers("kernel", entries),
        [] if stride is None else integers("stride", for_each_axis(stride, len(axes))),
        integers("padding", for_each_axis(padding, len(axes))),
        flag("ceil_mode", ceil_mode),
        flag("count_include_pad", count_include_pad),
        None,
    )
    for axis in axes:
        int(shape[axis])  # This ties a graph to the length that the size came from.
    return translated(*translation)


@traceable
def avg_pool(
    x: Array,
    kernel: Sizes,
    stride: Sizes | None = None,
    padding: Sizes = 0,
    *,
    axes: Axes | None = None,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
) -> Array:
    """Average windows of one to three axes, as PyTorch does.

    Adaptive pooling is `resize` with the method "torch.area".

    Args:
        x: The array, with any strides.
        kernel: The window's length along each axis.
        stride: The step from one window to the next; by default the window's length.
        padding: The zeros at each end of an axis, which are at most half a window.
        axes: The axes to pool; by default the last ones. Needed where that is ambiguous.
        ceil_mode: Whether a last window that passes the end is kept.
        count_include_pad: Whether the padding counts in a window's mean.
    """
    library = library_of("x", x)
    how = (kernel, stride, padding, axes, ceil_mode, count_include_pad)
    return apply(_pool_call(library.shape(x), library.often_channels_last, *how), x)


@traceable
def avg_pool_backward(
    grad: Array,
    input_size: Sizes,
    kernel: Sizes,
    stride: Sizes | None = None,
    padding: Sizes = 0,
    *,
    axes: Axes | None = None,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
) -> Array:
    """Return the gradient of `avg_pool`'s input, which has `input_size` along the pooled axes."""
    library = library_of("grad", grad)
    shape = library.shape(grad)
    entries, axes = per_axis("input_size", input_size, axes, shape, library.often_channels_last)
    input_shape = with_sizes("input_size", shape, axes, integers("input_size", entries))
    call = _pool_call(
        input_shape, False, kernel, stride, padding, axes, ceil_mode, count_include_pad
    )
    if call.size != tuple(shape[axis] for axis in axes):
        raise ValueError(f"grad has shape {shape}; pooling turns {tuple(entries)} into {call.size}")
    return apply(call.transposed(dtype_name(grad.dtype), input_shape), grad)
