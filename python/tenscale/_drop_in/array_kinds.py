"""Lets a stand-in for a function on NumPy arrays take CuPy arrays and PyTorch tensors too."""

import sys
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

import numpy as np

from .._arrays.call import Array
from .._arrays.layout import CPU
from .._arrays.library import library_of
from .._arrays.run import runs
from .report import OTHER_ARGUMENTS, HandBack, gpu_obstacle, handed_back


def is_tensor(x: object) -> bool:
    return isinstance(x, getattr(sys.modules.get("torch"), "Tensor", ()))


def is_cupy(x: object) -> bool:
    return isinstance(x, getattr(sys.modules.get("cupy"), "ndarray", ()))


def as_array(x: Any) -> Array:
    if not is_tensor(x):
        return x if is_cupy(x) else np.asarray(x)
    from ..torch._tensors import has_plain_dispatch

    # A subclass would pass its facts, such as a scan's affine, on to a result of another size.
    plain = module_of(x).Tensor
    return x.as_subclass(plain) if type(x) is not plain and has_plain_dispatch(x) else x


def module_of(x: Array) -> Any:
    return sys.modules["torch" if is_tensor(x) else "cupy" if is_cupy(x) else "numpy"]


def as_type(x: Array, name: str) -> Array:
    return x.to(getattr(module_of(x), name)) if is_tensor(x) else x.astype(name, copy=False)


def served_or_handed_back(
    caller: str, x: Array, serve: Callable[[], Array], hand_back: Callable[[], Array]
) -> Array:
    """`serve` raises for a call that the library must make or refuse, before it writes anything."""
    library = library_of("the input", x)
    with x.device if is_cupy(x) else nullcontext():
        try:
            gpu = library.describe(x)[3]
            if gpu != CPU and (obstacle := gpu_obstacle(gpu)):
                raise HandBack(obstacle)
            result = serve()
        except HandBack as refusal:
            reason = str(refusal)
        except (TypeError, ValueError, IndexError, OverflowError):
            reason = OTHER_ARGUMENTS
        except (MemoryError, library.out_of_memory):
            reason = "too little memory"
        else:
            runs[caller] += 1
            return result
        handed_back[caller][reason] += 1
        return hand_back()


def through_numpy(function: Callable[[Array], Array], x: Array) -> Array:
    """Apply a function that knows only NumPy, and return an array of the kind and device of `x`."""
    if is_cupy(x):
        return module_of(x).asarray(function(x.get()))
    if not is_tensor(x):
        return function(x)
    if library_of("the input", x).needs_derivative(x):
        raise ValueError(
            "the input requires a gradient, but this call goes to a library that keeps none; "
            "detach the input, or see report() for what tenscale could not serve"
        )
    return module_of(x).from_numpy(function(x.numpy(force=True))).to(x.device)
