"""Resizes to a whole shape, as SciPy and scikit-image do."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from .._arrays.call import Array
from .._arrays.layout import dtype_name
from .._arrays.run import apply
from .._calls.resize import Resize
from .array_kinds import is_tensor
from .report import HandBack

MOST_AXES = 3
_FIT_FLOAT32 = {"bool", "uint8", "int8", "uint16", "int16", "float16", "bfloat16", "float32"}
#: Making a spline's taps for one output takes as long as SciPy needs for about six outputs.
LEAST_LINES, LONG_AXIS = 8, 1000


def is_integer(dtype: str) -> bool:
    return dtype.startswith(("int", "uint"))


def working_type(*dtypes: str) -> str:
    return "float32" if _FIT_FLOAT32.issuperset(dtypes) else "float64"


def check_enough_lines(x: Array, shape: Sequence[int], order: int) -> None:
    """Hand back what is faster without a table of taps. A tensor stays, for its gradient."""
    longest = max((m for n, m in zip(x.shape, shape, strict=True) if m != n), default=0)
    is_line = longest > LONG_AXIS and math.prod(shape) < LEAST_LINES * longest
    if order > 1 and is_line and not is_tensor(x):
        raise HandBack("a spline along a few long lines")


def resized_to(
    x: Array, shape: Sequence[int], method: str, dtype: str, out: Array | None = None
) -> Array:
    """Return a row-major array. `method` must copy an axis that keeps its length."""
    axes = tuple(a for a in range(-len(shape), 0) if shape[a] != x.shape[a]) or (-1,)
    if len(axes) > MOST_AXES:
        own, first = dtype_name(x.dtype), axes[-MOST_AXES]
        # Integers that are only picked need no floats, which could not hold them all.
        is_picked = "order=0" in method and "float" not in own
        between = own if is_picked else working_type(own, dtype)
        x = resized_to(x, [*x.shape[:first], *shape[first:]], method, between)
        return resized_to(x, shape, method, dtype, out)
    size = tuple(shape[axis] for axis in axes)
    call = Resize(size=size, axes=axes, methods=(method,), dtype=dtype)
    if out is None and isinstance(x, np.ndarray):
        # For a scan in Fortran order, a resize and a copy take half as long as both in one pass.
        return np.ascontiguousarray(apply(call, x))
    return apply(replace(call, order="row_major"), x, out=out)
