"""The functions that stand in for PyTorch's, and the switch that puts them in its place."""

from contextlib import AbstractContextManager
from functools import lru_cache
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch._subclasses.fake_tensor import FakeTensor
from torch._subclasses.functional_tensor import FunctionalTensor
from torch.overrides import handle_torch_function, has_torch_function_unary

from .._replacement import Replacements, copy_of
from ._arguments import is_widened, resize_map, unpool_map
from ._autograd import _dispatch_modes, _has_storage, apply, is_transformed
from ._kernels import run
from ._operators import call_operator

_OWN_INTERPOLATE = copy_of(F.interpolate)
_OWN_UNPOOL = {count: copy_of(getattr(F, f"max_unpool{count}d")) for count in (1, 2, 3)}
_NUMBERS = frozenset((int, float))
_is_compiling = torch.compiler.is_compiling
_is_dynamo_tracing = torch.compiler.is_dynamo_compiling
_is_tracing = torch._C._is_tracing
_is_autocasting = torch._C._is_any_autocast_enabled
_cached_resize_map = lru_cache(maxsize=1024)(resize_map)


def _is_ordinary(x: Any) -> bool:
    """Recognise the common case quickly."""
    return (
        type(x) is Tensor
        and not _is_dynamo_tracing()
        and (x.is_cuda or x.is_cpu)
        and _has_storage(x)
        and not (_is_tracing() or has_torch_function_unary(x) or x.is_nested)
    )


def _can_be_cached(size: Any, scale_factor: Any) -> bool:
    """Tensors hash by identity, and 4.0 equals 4 although it is no size."""
    if size is None:
        return type(scale_factor) in _NUMBERS or (
            type(scale_factor) is tuple and _NUMBERS.issuperset(map(type, scale_factor))
        )
    return scale_factor is None and (
        type(size) in (int, torch.Size)
        or (type(size) in (tuple, list) and set(map(type, size)) == {int})
    )


def _is_exporting() -> bool:
    # In PyTorch 2.11 the public function is true under torch.compile too, but its flag is not.
    return torch.compiler.is_exporting() and getattr(torch.compiler, "_is_exporting_flag", True)


def _is_served(x: Any) -> bool:
    if not isinstance(x, Tensor) or x.device.type not in ("cpu", "cuda", "meta"):
        return False
    if x.layout != torch.strided or x.is_nested or (x.is_cuda and torch.version.hip):
        return False
    if (
        (not _is_dynamo_tracing() and _is_tracing())
        or _is_exporting()
        or torch.onnx.is_in_onnx_export()
    ):
        return False
    if _is_compiling():
        # A registered operator has no forward-mode derivative.
        return not is_transformed() and (_is_dynamo_tracing() or _is_known(x))
    return _is_known(x)


def _is_known(x: Tensor) -> bool:
    """A subclass that dispatches operators itself would not know tenscale's."""
    return type(x).__torch_dispatch__ is Tensor.__torch_dispatch__ or isinstance(
        x, FakeTensor | FunctionalTensor
    )


def _is_overridden(x: Any) -> bool:
    return not _is_dynamo_tracing() and has_torch_function_unary(x)


def interpolate(
    input: Tensor,
    size: Any = None,
    scale_factor: Any = None,
    mode: str = "nearest",
    align_corners: bool | None = None,
    recompute_scale_factor: bool | None = None,
    antialias: bool = False,
) -> Tensor:
    """As `torch.nn.functional.interpolate`.

    It also takes antialiasing in 1D and 3D, and every integer and bool tensor on either device.
    """
    how = (mode, align_corners, recompute_scale_factor, antialias)
    resize = None
    if _is_ordinary(input) and _can_be_cached(size, scale_factor):
        # With a size the lengths make no difference, so a new crop finds the map of the last one.
        suits_any_crop = size is not None and 0 < input.numel() < 2**31
        resize = _cached_resize_map(
            (1,) * input.ndim if suits_any_crop else input.shape,
            input.dtype,
            tuple(size) if type(size) is list else size,
            scale_factor,
            *how,
        )
        if resize is not None and not _is_autocasting():
            is_followed = input.requires_grad or _dispatch_modes() or is_transformed()
            return apply(resize, input) if is_followed else run(resize, input, None)
    if _is_overridden(input):
        public: Any = F.interpolate if _REPLACEMENTS.are_on else interpolate
        names = ("mode", "align_corners", "recompute_scale_factor", "antialias")
        return handle_torch_function(
            public,
            (input,),
            input,
            size=size,
            scale_factor=scale_factor,
            **dict(zip(names, how, strict=True)),
        )
    if resize is None and _is_served(input):
        resize = resize_map(input.shape, input.dtype, size, scale_factor, *how)
    if resize is None:
        return _OWN_INTERPOLATE(input, size, scale_factor, *how)
    if is_widened(input, mode, input.ndim - 2):
        resize = resize._replace(dtype="float32")
    return (call_operator if _is_compiling() else apply)(resize, input, None)


def _max_unpool(count: int, x: Tensor, indices: Tensor, *window: Any) -> Tensor:
    if _is_overridden(x):
        own, ours = list(_UNPOOLS.items())[count - 1]
        return handle_torch_function(
            own if _REPLACEMENTS.are_on else ours, (x,), x, indices, *window
        )
    unpool = unpool_map(count, x, indices, *window) if _is_served(x) else None
    if unpool is None:
        return _OWN_UNPOOL[count](x, indices, *window)
    x = x.float() if is_widened(x, "unpool", max(count, 2)) else x
    return (call_operator if _is_compiling() else apply)(unpool, x, indices)


def max_unpool1d(
    input: Tensor,
    indices: Tensor,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    output_size: Any = None,
) -> Tensor:
    """As `torch.nn.functional.max_unpool1d`. It also takes int32 indices."""
    return _max_unpool(1, input, indices, kernel_size, stride, padding, output_size)


def max_unpool2d(
    input: Tensor,
    indices: Tensor,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    output_size: Any = None,
) -> Tensor:
    """As `torch.nn.functional.max_unpool2d`. It also takes int32 indices."""
    return _max_unpool(2, input, indices, kernel_size, stride, padding, output_size)


def max_unpool3d(
    input: Tensor,
    indices: Tensor,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    output_size: Any = None,
) -> Tensor:
    """As `torch.nn.functional.max_unpool3d`. It also takes int32 indices."""
    return _max_unpool(3, input, indices, kernel_size, stride, padding, output_size)


_UNPOOLS = {
    F.max_unpool1d: max_unpool1d,
    F.max_unpool2d: max_unpool2d,
    F.max_unpool3d: max_unpool3d,
}
_REPLACEMENTS = Replacements({F.interpolate: interpolate, **_UNPOOLS})


def enable() -> AbstractContextManager[None]:
    """Make PyTorch's own functions and modules use these. In a `with`, only for that block."""
    return _REPLACEMENTS.switch(True)


def disable() -> AbstractContextManager[None]:
    """Give PyTorch its own functions back. In a `with`, only for that block."""
    return _REPLACEMENTS.switch(False)
