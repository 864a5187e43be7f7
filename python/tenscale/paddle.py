"""Paddle's interpolate, upsample and max_unpool functions, run by tenscale.

A call that is not served goes to Paddle's own function, which runs it or refuses it with its own
error.
"""

from contextlib import AbstractContextManager
from typing import Any

import paddle
import paddle.nn.functional as F

from . import _core
from ._arguments import integers, is_list, plain, reals
from ._libraries import Array, dtype_name
from ._maps import RAISE, ROW_MAJOR, Resize, Unpool, from_the_end, unpooled_size
from ._paddle_autograd import apply
from ._replacement import Replacements, copy_of

__all__ = [
    "disable",
    "enable",
    "interpolate",
    "max_unpool1d",
    "max_unpool2d",
    "max_unpool3d",
    "upsample",
]

_OWN_INTERPOLATE = copy_of(F.interpolate)
_OWN_UNPOOL = {count: copy_of(getattr(F, f"max_unpool{count}d")) for count in (1, 2, 3)}
_AXIS_COUNTS = {
    "nearest": (2, 3),
    "area": (1, 2, 3),
    "linear": (1,),
    "bilinear": (2,),
    "bicubic": (2,),
    "trilinear": (3,),
}


def _is_served(x: Any) -> bool:
    if not (paddle.in_dynamic_mode() and isinstance(x, paddle.Tensor) and x.is_dense()):
        return False
    return bool(x.place.is_cpu_place() or x.place.is_gpu_place()) and 0 not in x.shape


def _resize_map(
    x: Array,
    size: Any = None,
    scale_factor: Any = None,
    mode: str = "nearest",
    align_corners: bool = False,
    align_mode: int = 0,
    data_format: str | None = None,
    recompute_scale_factor: bool | None = None,
    antialias: bool = False,
    name: str | None = None,
) -> tuple[Array, Resize]:
    """Raise ValueError or TypeError for a call that is not served."""
    if not _is_served(x) or x.ndim - 2 not in _AXIS_COUNTS.get(mode.lower(), ()):
        raise ValueError(mode)
    if not (isinstance(align_corners, bool) and isinstance(antialias, bool)):
        raise TypeError(align_corners)
    count = x.ndim - 2
    spatial = "DHW"[-count:]
    first = 2 - [f"NC{spatial}", f"N{spatial}C"].index((data_format or f"NC{spatial}").upper())
    axes = list(range(first, first + count))
    method = (
        f"paddle.{mode},align_corners={align_corners},align_mode={align_mode},antialias={antialias}"
    )
    if size is not None and (
        recompute_scale_factor or not (is_list(plain(size)) or mode.lower() == "area")
    ):
        raise ValueError(size)
    sizes = [] if size is None else integers("size", size) * (1 if is_list(plain(size)) else count)
    scale = [] if scale_factor is None else reals("scale", scale_factor)
    scale *= 1 if is_list(plain(scale_factor)) else count
    shape = _core.resized_shape(x.shape, _core.ResizeOptions(axes, [method], scale, []), sizes)
    dtype = _core.Layout(dtype_name(x.dtype), (), (), -1).dtype
    return x, Resize(
        tuple(shape[axis] for axis in axes),
        from_the_end(axes, x.ndim),
        (method,),
        dtype,
        () if recompute_scale_factor else tuple(scale),
        order=ROW_MAJOR,
    )


def interpolate(*arguments: Any, **keywords: Any) -> Array:
    """As `paddle.nn.functional.interpolate`, in both of its forms."""
    named = {"x" if name == "input" else name: value for name, value in keywords.items()}
    positional = arguments
    if len(arguments) > 5 and type(arguments[5]) is not int:
        named |= dict(zip(("recompute_scale_factor", "antialias"), arguments[5:], strict=False))
        positional = arguments[:5]
    try:
        x, resize = _resize_map(*positional, **named)
    except (TypeError, ValueError):
        return _OWN_INTERPOLATE(*arguments, **keywords)
    return apply(resize, x)


def upsample(
    x: Array,
    size: Any = None,
    scale_factor: Any = None,
    mode: str = "nearest",
    align_corners: bool = False,
    align_mode: int = 0,
    data_format: str | None = None,
    name: str | None = None,
) -> Array:
    """As `paddle.nn.functional.upsample`."""
    return interpolate(x, size, scale_factor, mode, align_corners, align_mode, data_format)


def _unpool_map(
    count: int,
    x: Array,
    indices: Array,
    kernel_size: Any,
    stride: Any,
    padding: Any,
    data_format: str,
    output_size: Any,
) -> Unpool:
    """Raise ValueError or TypeError for a call that is not served."""
    if (
        not (_is_served(x) and _is_served(indices))
        or x.ndim != count + 2
        or x.shape != indices.shape
    ):
        raise ValueError(count)
    if data_format != ("NCL", "NCHW", "NCDHW")[count - 1]:
        raise ValueError(data_format)
    kernel, step, pad = (
        integers("window", v) * (1 if is_list(v) else count)
        for v in (kernel_size, kernel_size if stride is None else stride, padding)
    )
    given = None if output_size is None else integers("output_size", output_size)
    size = unpooled_size(x.shape[2:], kernel, step, pad, given)
    if size is None:
        raise ValueError(output_size)
    return Unpool(size, tuple(range(-count, 0)), RAISE, order=ROW_MAJOR)


def _max_unpool(count: int, x: Array, indices: Array, *rest: Any) -> Array:
    try:
        unpool = _unpool_map(count, x, indices, *rest)
    except (TypeError, ValueError):
        return _OWN_UNPOOL[count](x, indices, *rest)
    try:
        return apply(unpool, x, indices)
    except IndexError as error:
        raise ValueError(str(error)) from None


def max_unpool1d(
    x: Array,
    indices: Array,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    data_format: str = "NCL",
    output_size: Any = None,
    name: str | None = None,
) -> Array:
    """As `paddle.nn.functional.max_unpool1d`."""
    return _max_unpool(1, x, indices, kernel_size, stride, padding, data_format, output_size)


def max_unpool2d(
    x: Array,
    indices: Array,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    data_format: str = "NCHW",
    output_size: Any = None,
    name: str | None = None,
) -> Array:
    """As `paddle.nn.functional.max_unpool2d`."""
    return _max_unpool(2, x, indices, kernel_size, stride, padding, data_format, output_size)


def max_unpool3d(
    x: Array,
    indices: Array,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    data_format: str = "NCDHW",
    output_size: Any = None,
    name: str | None = None,
) -> Array:
    """As `paddle.nn.functional.max_unpool3d`."""
    return _max_unpool(3, x, indices, kernel_size, stride, padding, data_format, output_size)


# Paddle's upsample calls its interpolate.
_REPLACEMENTS = Replacements(
    {
        F.interpolate: interpolate,
        F.max_unpool1d: max_unpool1d,
        F.max_unpool2d: max_unpool2d,
        F.max_unpool3d: max_unpool3d,
    }
)


def enable() -> AbstractContextManager[None]:
    """Make Paddle's own functions and layers use these. In a `with`, only for that block."""
    return _REPLACEMENTS.switch(True)


def disable() -> AbstractContextManager[None]:
    """Give Paddle its own functions back. In a `with`, only for that block."""
    return _REPLACEMENTS.switch(False)
