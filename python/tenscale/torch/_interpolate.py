"""The stand-in for `F.interpolate`."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

import torch
from torch import Tensor

from .._calls.resize import Resize
from .._drop_in.report import HandBack
from ._arguments import integers, is_widened, reals, served_type
from ._drop_in import SWITCH, Reading, stands_in
from ._private import is_autocasting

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
}
_NUMBERS = frozenset((int, float))


def _method(mode: str, count: int, align_corners: Any, antialias: Any) -> str:
    if mode not in _MODES or count not in _MODES[mode][0]:
        raise ValueError(mode)
    if "nearest" in mode or "area" in mode:
        if align_corners is not None or antialias:
            raise ValueError(mode)
        return "opencv.area" if mode == "inter-area" else f"torch.{mode}"
    if align_corners not in (None, False, True) or (
        mode == "lanczos" and (align_corners or not antialias)
    ):
        raise ValueError(mode)
    return f"torch.{mode},align_corners={bool(align_corners)},antialias={bool(antialias)}"


def _order(mode: str, count: int, is_bytes_on_cpu: bool) -> str:
    if count == (3 if mode == "area" else 1):
        return "row_major"
    is_filtered = mode in ("bilinear", "bicubic", "lanczos")
    return "suggested_for_torch_bytes" if is_bytes_on_cpu and is_filtered else "suggested_by_torch"


def _check_symbols(scale_factor: Any, recompute_scale_factor: Any) -> None:
    """Such a symbol may come from `item()`, whose value only the compiler's first pass knows."""
    entries = scale_factor if isinstance(scale_factor, list | tuple) else [scale_factor]
    kinds = (torch.SymInt, torch.SymFloat) if recompute_scale_factor else torch.SymInt
    if (recompute_scale_factor or SWITCH.is_on) and any(isinstance(e, kinds) for e in entries):
        raise HandBack("a size that depends on data")


def _scaled(length: Any, scale: float) -> Any:
    # A whole factor keeps a symbolic length simple.
    return length * int(scale) if scale == int(scale) else torch.sym_int(length * scale)


def _resize(
    shape: Sequence[Any],
    dtype: torch.dtype,
    is_cuda: bool,
    size: Any,
    scale_factor: Any,
    mode: str,
    align_corners: Any,
    recompute_scale_factor: Any,
    antialias: Any,
) -> Resize:
    count = len(shape) - 2
    method = _method(mode, count, align_corners, antialias)
    if (size is None) == (scale_factor is None) or (recompute_scale_factor and size is not None):
        raise ValueError(size)
    scale: tuple[float, ...] = ()
    if size is None:
        _check_symbols(scale_factor, recompute_scale_factor)
        scale = reals(scale_factor, count)
        size = tuple(_scaled(n, s) for n, s in zip(shape[2:], scale, strict=True))
        scale = () if recompute_scale_factor else scale
    else:
        size = integers(size, count)
    if not all(0 < n < 2**31 for n in (*size, *shape[1:])) or (
        dtype == torch.bool and "nearest" not in mode
    ):
        raise ValueError(size)
    if mode == "area" and dtype.is_floating_point and all(n == 1 for n in size):
        raise HandBack("a global average")
    return Resize(
        size=size,
        axes=tuple(range(-count, 0)),
        methods=(f"{method},cuda" if is_cuda and scale and "area" not in mode else method,),
        dtype=served_type(dtype),
        scale=scale,
        scale_sets_size=False,
        order=_order(mode, count, dtype == torch.uint8 and not is_cuda),
        caller="torch.interpolate",
    )


_known_resize = lru_cache(maxsize=1024)(_resize)


def _is_plain(size: Any, scale_factor: Any) -> bool:
    """Tell whether these suit a key. Tensors hash by identity, and 4.0 equals 4 but is no size."""
    if size is None:
        return type(scale_factor) in _NUMBERS or (
            type(scale_factor) is tuple and _NUMBERS.issuperset(map(type, scale_factor))
        )
    return scale_factor is None and (
        type(size) is int or (isinstance(size, tuple) and set(map(type, size)) == {int})
    )


@stands_in()
def interpolate(
    input: Tensor,
    size: Any = None,
    scale_factor: Any = None,
    mode: str = "nearest",
    align_corners: bool | None = None,
    recompute_scale_factor: bool | None = None,
    antialias: bool = False,
) -> Reading:
    """As `torch.nn.functional.interpolate`.

    It also takes antialiasing in 1D and 3D, and every integer and bool tensor on either device.
    """
    size = tuple(size) if type(size) is list else size
    read = _known_resize if type(input) is Tensor and _is_plain(size, scale_factor) else _resize
    # With a size the lengths make no difference, so a new crop finds the call of the last one.
    suits_any_crop = read is _known_resize and size is not None and 0 < input.numel() < 2**31
    call = read(
        (1,) * input.ndim if suits_any_crop else input.shape,
        input.dtype,
        input.is_cuda,
        size,
        scale_factor,
        mode,
        align_corners,
        recompute_scale_factor,
        antialias,
    )
    if is_autocasting() and is_widened(input, _MODES[mode][1].format(input.ndim - 2)):
        call = replace(call, dtype="float32")
    return call, (input,)
