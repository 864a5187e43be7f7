"""The stand-ins for Paddle's functions."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any, ParamSpec

import paddle
from paddle.nn.functional import common, pooling

from .. import _core
from .._api.arguments import for_each_axis, integers, is_list, plain, scales
from .._arrays.call import Array, Call
from .._arrays.layout import from_the_end
from .._arrays.run import apply
from .._calls.resize import Resize
from .._calls.unpool import Unpool
from .._drop_in.code_swap import CodeSwap
from .._drop_in.report import OTHER_ARGUMENTS, HandBack, gpu_obstacle, handed_back
from .._drop_in.switch import Switch
from .._drop_in.unpool_size import unpooled_size

Arguments = ParamSpec("Arguments")
#: A call and its operands.
Reading = tuple[Call, Sequence[Array]]

SWITCH = Switch()
_AXIS_COUNTS = {
    "nearest": (2, 3),
    "area": (1, 2, 3),
    "linear": (1,),
    "bilinear": (2,),
    "bicubic": (2,),
    "trilinear": (3,),
}


def _check_served(x: Any) -> None:
    if not (paddle.in_dynamic_mode() and isinstance(x, paddle.Tensor)):
        raise HandBack("a static graph")
    if not x.is_dense() or 0 in x.shape or not x._is_initialized():
        raise HandBack("a sparse, distributed or empty tensor")
    if x.place.is_gpu_place():
        if paddle.device.is_compiled_with_rocm():
            raise HandBack("ROCm")
        if reason := gpu_obstacle(x.place.gpu_device_id()):
            raise HandBack(reason)
    elif not x.place.is_cpu_place():
        raise HandBack(f"the device {x.place}")


def _stands_in(read: Callable[Arguments, Reading]) -> Callable[Arguments, Array]:
    """Decorate a reader that raises HandBack, TypeError or ValueError for what is not served."""
    swap = CodeSwap(pooling if "pool" in read.__name__ else common, read.__name__)
    reasons = handed_back[f"paddle.{read.__name__}"] = Counter()

    @wraps(read)
    def function(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Array:
        try:
            call, operands = read(*arguments, **keywords)
            return apply(call, *operands)
        except HandBack as refusal:
            reasons[str(refusal)] += 1
        except (TypeError, ValueError):
            reasons[OTHER_ARGUMENTS] += 1
        except IndexError as error:
            raise ValueError(str(error)) from None
        return swap.original(*arguments, **keywords)

    swap.forward_to(function)
    SWITCH.add(swap)
    return function


def _resize(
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
) -> Reading:
    _check_served(x)
    if x.ndim - 2 not in _AXIS_COUNTS.get(mode.lower(), ()):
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
    sizes = [] if size is None else integers("size", for_each_axis(size, count))
    scale = scales(scale_factor, count)
    shape = _core.resized_shape(x.shape, _core.ResizeOptions(axes, [method], scale, []), sizes)
    call = Resize(
        size=tuple(shape[axis] for axis in axes),
        axes=from_the_end(axes, shape),
        methods=(method,),
        scale=() if recompute_scale_factor else scale,
        scale_sets_size=False,
        order="row_major",
        caller="paddle.interpolate",
    )
    return call, (x,)


@_stands_in
def interpolate(*arguments: Any, **keywords: Any) -> Reading:
    """As `paddle.nn.functional.interpolate`, in both of its forms."""
    named = {"x" if name == "input" else name: value for name, value in keywords.items()}
    positional = arguments
    if len(arguments) > 5 and type(arguments[5]) is not int:
        named |= dict(zip(("recompute_scale_factor", "antialias"), arguments[5:], strict=False))
        positional = arguments[:5]
    return _resize(*positional, **named)


# Paddle's own upsample calls its interpolate, so it needs no switch.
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


def _unpool(
    count: int,
    x: Array,
    indices: Array,
    kernel_size: Any,
    stride: Any,
    padding: Any,
    data_format: str,
    output_size: Any,
) -> Reading:
    _check_served(x)
    _check_served(indices)
    if x.ndim != count + 2 or x.shape != indices.shape:
        raise ValueError(count)
    if data_format != ("NCL", "NCHW", "NCDHW")[count - 1]:
        raise ValueError(data_format)
    kernel, step, pad = (
        integers("window", for_each_axis(v, count))
        for v in (kernel_size, kernel_size if stride is None else stride, padding)
    )
    given = None if output_size is None else integers("output_size", output_size)
    call = Unpool(
        size=unpooled_size(x.shape[2:], kernel, step, pad, given),
        axes=tuple(range(-count, 0)),
        on_bad_index="raise",
        order="row_major",
        caller=f"paddle.max_unpool{count}d",
    )
    return call, (x, indices)


@_stands_in
def max_unpool1d(
    x: Array,
    indices: Array,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    data_format: str = "NCL",
    output_size: Any = None,
    name: str | None = None,
) -> Reading:
    """As `paddle.nn.functional.max_unpool1d`."""
    return _unpool(1, x, indices, kernel_size, stride, padding, data_format, output_size)


@_stands_in
def max_unpool2d(
    x: Array,
    indices: Array,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    data_format: str = "NCHW",
    output_size: Any = None,
    name: str | None = None,
) -> Reading:
    """As `paddle.nn.functional.max_unpool2d`."""
    return _unpool(2, x, indices, kernel_size, stride, padding, data_format, output_size)


@_stands_in
def max_unpool3d(
    x: Array,
    indices: Array,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    data_format: str = "NCDHW",
    output_size: Any = None,
    name: str | None = None,
) -> Reading:
    """As `paddle.nn.functional.max_unpool3d`."""
    return _unpool(3, x, indices, kernel_size, stride, padding, data_format, output_size)
