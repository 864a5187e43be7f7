"""Reads PyTorch's arguments. What it would not take raises TypeError or ValueError."""

from functools import lru_cache
from numbers import Integral, Real
from typing import Any

import torch
from torch import Tensor

from .._drop_in.report import HandBack
from . import _private
from ._obstacles import depends_on_data
from ._tensors import have_values

_NAMES = ("float64", "float32", "float16", "bfloat16", "bool")
_DTYPES = {
    getattr(torch, name): name
    for name in (*_NAMES, *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)))
}


def served_type(dtype: torch.dtype) -> str:
    if dtype not in _DTYPES:
        raise HandBack(f"the type {dtype}")
    return _DTYPES[dtype]


def is_widened(x: Tensor, operator: str) -> bool:
    """Tell whether autocast runs PyTorch's operator of this name in float32."""
    return (
        x.dtype in (torch.float16, torch.bfloat16)
        and is_autocast(x)
        and hasattr(torch.ops.aten, operator)
        and _private.has_kernel(f"aten::{operator}", f"Autocast{x.device.type.upper()}")
    )


def _per_axis(value: Any, count: int, kinds: tuple[type, ...]) -> tuple[Any, ...]:
    entries = value if isinstance(value, list | tuple) else [value] * count
    for entry in entries:
        # Reading a traced tensor would leave a symbol behind that nothing uses.
        if depends_on_data(entry) or (isinstance(entry, Tensor) and not have_values([entry])):
            raise HandBack("a size that depends on data")
    entries = tuple(e.item() if isinstance(e, Tensor) and e.numel() == 1 else e for e in entries)
    if len(entries) != count or not all(isinstance(e, kinds) for e in entries):
        raise TypeError(value)
    return entries


def integers(value: Any, count: int) -> tuple[Any, ...]:
    if type(value) is int:
        return (value,) * count
    if type(value) in (list, tuple, torch.Size) and [*map(type, value)] == [int] * count:
        return tuple(value)
    entries = _per_axis(value, count, (int, torch.SymInt, Integral))
    if bool in map(type, entries):
        raise TypeError(value)
    return tuple(entry if isinstance(entry, torch.SymInt) else int(entry) for entry in entries)


def reals(value: Any, count: int) -> tuple[float, ...]:
    if type(value) is float:
        return (value,) * count
    return tuple(map(float, _per_axis(value, count, (float, torch.SymFloat, torch.SymInt, Real))))


def check_first_derivatives_suffice() -> None:
    """The core has no others for a call that is not linear."""
    if _private.is_transforming():
        raise HandBack("torch.func or forward mode")


def is_autocast(x: Tensor) -> bool:
    if not _private.is_autocasting():
        return False
    device = x.device.type
    return device != "meta" and x.dtype != torch.float64 and torch.is_autocast_enabled(device)


#: Makes a call, or finds an equal one, which is faster. Its fields must hold no symbols.
known_call = lru_cache(maxsize=1024)(lambda kind, **fields: kind(**fields))
