"""scikit-image's `transform.resize` and `transform.rescale`, run by tenscale."""

import math
import operator
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from importlib import import_module
from typing import Any

import numpy as np

from ._api.arguments import listed, reals
from ._arrays.call import Array
from ._arrays.layout import dtype_name
from ._drop_in.array_kinds import (
    as_array,
    as_type,
    is_tensor,
    module_of,
    served_or_handed_back,
    through_numpy,
)
from ._drop_in.report import OTHER_ARGUMENTS, Counts, HandBack, handed_back, report_of
from ._drop_in.reshaping import check_enough_lines, is_integer, resized_to, working_type

__all__ = ["report", "rescale", "resize"]

handed_back.update({"skimage.resize": Counter(), "skimage.rescale": Counter()})
_MODES = ("constant", "edge", "reflect", "symmetric")


def _range(x: Array, dtype: str) -> tuple[Array, Array]:
    """Return the least and the greatest value, NaN aside, without waiting for a GPU."""
    xp, own = module_of(x), dtype_name(x.dtype)
    if xp is np:
        low, high = np.fmin.reduce(x, axis=None), np.fmax.reduce(x, axis=None)
    elif is_integer(own):
        # PyTorch cannot compare its wide unsigned integers.
        x = as_type(x, dtype) if is_tensor(x) and own in ("uint16", "uint32", "uint64") else x
        low, high = x.min(), x.max()
    else:
        x = as_type(x, dtype)
        missing = xp.isnan(x)
        low, high = xp.where(missing, math.inf, x).min(), xp.where(missing, -math.inf, x).max()
    return as_type(low, dtype), as_type(high, dtype)


def _clipped(y: Array, x: Array, has_zero_border: bool) -> Array:
    """Clip `y` to the range of `x`, which takes in the border's zero if `y` reaches zero."""
    xp, dtype = module_of(y), dtype_name(y.dtype)
    low, high = _range(x, dtype)
    if has_zero_border:
        least, most = _range(y, dtype)
        reaches, zero = (least <= 0) & (most >= 0), xp.zeros_like(low)
        low = xp.where(reaches, xp.minimum(low, zero), low)
        high = xp.where(reaches, xp.maximum(high, zero), high)
    return y.clamp(low, high) if is_tensor(y) else y.clip(low, high, out=y)


def _resize(
    x: Array,
    shape: Sequence[int],
    order: int | None,
    mode: str,
    cval: float,
    clip: bool,
    preserve_range: bool,
    anti_aliasing: bool | None,
    anti_aliasing_sigma: Any,
) -> Array:
    own = dtype_name(x.dtype)
    order = int(own != "bool") if order is None else operator.index(order)
    keeps_integers = order == 0 and "float" not in own
    if anti_aliasing is None:
        anti_aliasing = not keeps_integers and any(map(operator.lt, shape, x.shape))
    if mode not in _MODES or (own == "bool" and (order or anti_aliasing)):
        raise HandBack("a periodic border" if mode == "wrap" else OTHER_ARGUMENTS)
    if mode == "constant" and cval != 0:
        raise HandBack("a cval other than zero")
    if anti_aliasing and anti_aliasing_sigma is not None:
        raise HandBack("a given anti_aliasing_sigma")
    if anti_aliasing and keeps_integers:
        raise HandBack("a blur in integers")
    check_enough_lines(x, shape, order)

    method = f"skimage.resize,order={order},mode={mode},anti_aliasing={bool(anti_aliasing)}"
    if keeps_integers:
        return resized_to(x, shape, method, own)
    white = np.iinfo(own).max if is_integer(own) and not preserve_range else None
    if white and own.startswith("int"):
        # The least integer stands for -1, as the next one does.
        x = x.clip(-white, None)
    y = resized_to(x, shape, method, "float64" if is_integer(own) else working_type(own))
    if clip:
        y = _clipped(y, x, mode == "constant")
    if white:
        y *= 1 / white
    return y


def _with_shape(x: Array, output_shape: Any) -> tuple[Array, list[int]]:
    """Return the image and the result's shape at one rank. A last axis without a length is kept."""
    lengths = reals("output_shape", output_shape)
    if not all(length.is_integer() for length in lengths):
        raise HandBack("a length that is not whole")
    shape = [int(length) for length in lengths]
    if len(shape) == x.ndim - 1:
        return x, [*shape, x.shape[-1]]
    if len(shape) < x.ndim:
        raise HandBack(OTHER_ARGUMENTS)
    return x[(..., *[None] * (len(shape) - x.ndim))], shape


def _with_scale(x: Array, scale: Any, channel_axis: int | None) -> tuple[Array, list[int]]:
    axes, shape, factors = list(range(x.ndim)), list(x.shape), listed(scale)
    if channel_axis is not None:
        del axes[channel_axis]
    factors = reals("scale", factors * len(axes) if len(factors) == 1 else factors)
    for axis, factor in zip(axes, factors, strict=True):
        shape[axis] = max(round(shape[axis] * factor), 1)
    return x, shape


def _stand_in(
    name: str,
    target: Callable[..., tuple[Array, list[int]]],
    image: Any,
    size: Any,
    options: tuple[Any, ...],
    **keywords: Any,
) -> Array:
    # scikit-image clips to the range of what a mask leaves, so a masked array is handed back.
    x = image if isinstance(image, np.ma.MaskedArray) else as_array(image)

    def original(host: Array) -> Array:
        return getattr(import_module("skimage.transform"), name)(host, size, *options, **keywords)

    return served_or_handed_back(
        f"skimage.{name}",
        x,
        lambda: _resize(*target(x, size, **keywords), *options),
        lambda: through_numpy(original, x),
    )


def resize(
    image: Array,
    output_shape: Iterable[int],
    order: int | None = None,
    mode: str = "reflect",
    cval: float = 0,
    clip: bool = True,
    preserve_range: bool = False,
    anti_aliasing: bool | None = None,
    anti_aliasing_sigma: float | Sequence[float] | None = None,
) -> Array:
    """Resize an image to a shape, with the arguments of `skimage.transform.resize`.

    A CuPy array or a PyTorch tensor gives one of its kind, on its device. What tenscale cannot
    serve goes to scikit-image on the CPU, and `report` counts it.
    """
    options = (order, mode, cval, clip, preserve_range, anti_aliasing, anti_aliasing_sigma)
    return _stand_in("resize", _with_shape, image, tuple(output_shape), options)


def rescale(
    image: Array,
    scale: float | Sequence[float],
    order: int | None = None,
    mode: str = "reflect",
    cval: float = 0,
    clip: bool = True,
    preserve_range: bool = False,
    anti_aliasing: bool | None = None,
    anti_aliasing_sigma: float | Sequence[float] | None = None,
    *,
    channel_axis: int | None = None,
) -> Array:
    """As `resize`, by a factor and with the arguments of `skimage.transform.rescale`."""
    options = (order, mode, cval, clip, preserve_range, anti_aliasing, anti_aliasing_sigma)
    return _stand_in("rescale", _with_scale, image, scale, options, channel_axis=channel_axis)


def report(*, reset: bool = False) -> dict[str, Counts]:
    """For each function, count the calls served, and by reason those handed back.

    With `reset`, the counts start again from zero.
    """
    return report_of("skimage", reset)
