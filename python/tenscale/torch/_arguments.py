"""Turns PyTorch's arguments into linear maps.

None stands for a call that is not served. PyTorch's own function then runs it, or refuses it with
its own error.
"""

from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any

import torch
from torch import Tensor

from .._maps import ASSERT, ROW_MAJOR, SUGGESTED, Resize, Unpool, unpooled_size

_DTYPES = {
    getattr(torch, name): name
    for name in (
        "float64",
        "float32",
        "float16",
        "bfloat16",
        "bool",
        *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)),
    )
}
#: The numbers of axes that each mode takes, and PyTorch's operator for it.
_MODES = {
    "nearest": ((1, 2, 3), "upsample_nearest{}d"),
    "nearest-exact": ((1, 2, 3), "_upsample_nearest_exact{}d"),
    "area": ((1, 2, 3), "adaptive_avg_pool{}d"),
    "inter-area": ((2,), "_upsample_inter_area{}d"),
    "linear": ((1,), "upsample_linear{}d"),
    "bilinear": ((2,), "upsample_bilinear{}d"),
    "trilinear": ((3,), "upsample_trilinear{}d"),
    "bicubic": ((2,), "upsample_bicubic{}d"),
    "lanczos": ((2,), "_upsample_lanczos{}d_aa"),
    "unpool": ((2, 3), "max_unpool{}d"),
}
#: Where autocast gives float32, in this release of PyTorch.
_AUTOCAST = {
    (mode, count, device)
    for mode, (counts, operator) in _MODES.items()
    for count in counts
    for device in ("cpu", "cuda")
    if hasattr(torch.ops.aten, operator.format(count))
    and torch._C._dispatch_has_kernel_for_dispatch_key(
        f"aten::{operator.format(count)}", f"Autocast{device.upper()}"
    )
}


def is_widened(x: Tensor, mode: str, count: int) -> bool:
    """Tell whether autocast makes this call's result float32."""
    device = x.device.type
    return (
        x.dtype in (torch.float16, torch.bfloat16)
        and (mode, count, device) in _AUTOCAST
        and torch.is_autocast_enabled(device)
    )


def _per_axis(value: Any, count: int, kinds: Any) -> tuple[Any, ...] | None:
    entries = value if isinstance(value, list | tuple) else [value] * count
    entries = tuple(e.item() if isinstance(e, Tensor) and e.numel() == 1 else e for e in entries)
    return entries if len(entries) == count and all(isinstance(e, kinds) for e in entries) else None


def _integers(value: Any, count: int) -> tuple[Any, ...] | None:
    return _per_axis(value, count, (int, torch.SymInt, Integral))


def _method(mode: str, count: int, align_corners: Any, antialias: Any) -> str | None:
    if mode not in _MODES or mode == "unpool" or count not in _MODES[mode][0]:
        return None
    if "nearest" in mode or "area" in mode:
        name = "opencv.area" if mode == "inter-area" else f"torch.{mode}"
        return name if align_corners is None and not antialias else None
    if align_corners not in (None, False, True) or (
        mode == "lanczos" and (align_corners or not antialias)
    ):
        return None
    return f"torch.{mode},align_corners={bool(align_corners)},antialias={bool(antialias)}"


def _scaled(length: Any, scale: float) -> Any:
    # A whole factor keeps a symbolic length simple.
    return length * int(scale) if scale == int(scale) else torch.sym_int(length * scale)


def resize_map(
    shape: Sequence[Any],
    dtype: torch.dtype,
    size: Any,
    scale_factor: Any,
    mode: str,
    align_corners: Any,
    recompute_scale_factor: Any,
    antialias: Any,
) -> Resize | None:
    count = len(shape) - 2
    method = _method(mode, count, align_corners, antialias)
    if method is None or dtype not in _DTYPES or (dtype == torch.bool and "nearest" not in mode):
        return None
    scale: tuple[Any, ...] | None = ()
    if scale_factor is None:
        size = None if recompute_scale_factor else _integers(size, count)
    else:
        scale = _per_axis(scale_factor, count, (float, int, torch.SymFloat, torch.SymInt, Real))
        if size is not None or scale is None or not all(0 < s < 2**31 for s in scale):
            return None
        scale = tuple(float(s) for s in scale)
        size = tuple(_scaled(n, s) for n, s in zip(shape[2:], scale, strict=True))
    if size is None or not all(0 < n < 2**31 for n in (*size, *shape[1:])):
        return None
    order = ROW_MAJOR if count == (3 if mode == "area" else 1) else SUGGESTED
    axes = tuple(range(-count, 0))
    return Resize(
        size,
        axes,
        (method,),
        _DTYPES[dtype],
        () if recompute_scale_factor else scale or (),
        order=order,
    )


def unpool_map(
    count: int,
    x: Tensor,
    indices: Any,
    kernel_size: Any,
    stride: Any,
    padding: Any,
    output_size: Any,
) -> Unpool | None:
    fits = isinstance(indices, Tensor) and indices.shape == x.shape and indices.device == x.device
    if not fits or indices.dtype not in (torch.int32, torch.int64) or x.dtype not in _DTYPES:
        return None
    kernel, step, pad = [
        _integers(v, count)
        for v in (kernel_size, kernel_size if stride is None else stride, padding)
    ]
    if (
        kernel is None
        or step is None
        or pad is None
        or x.ndim - count not in (1, 2)
        or not all(n > 0 for n in x.shape[1:])
    ):
        return None
    given = None if output_size is None else _integers(list(output_size), len(output_size)) or ()
    size = unpooled_size(x.shape[-count:], kernel, step, pad, given)
    if size is None:
        return None
    order = SUGGESTED if count == 2 and x.device.type != "cuda" else ROW_MAJOR
    return Unpool(size, tuple(range(-count, 0)), ASSERT, order=order)
