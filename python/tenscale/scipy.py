"""SciPy's `ndimage.zoom`, run by tenscale."""

import operator
from collections import Counter
from collections.abc import Sequence
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

from ._api.arguments import plain
from ._arrays.call import Array
from ._arrays.layout import dtype_name
from ._drop_in.array_kinds import (
    as_array,
    is_cupy,
    is_tensor,
    module_of,
    served_or_handed_back,
    through_numpy,
)
from ._drop_in.report import OTHER_ARGUMENTS, Counts, HandBack, handed_back, report_of
from ._drop_in.reshaping import check_enough_lines, is_integer, resized_to, working_type

__all__ = ["report", "zoom"]

handed_back["scipy.zoom"] = Counter()
_MODES = {
    **{name: name for name in ("constant", "grid-constant", "nearest", "mirror", "reflect")},
    "grid-mirror": "reflect",
}


def _is_array(output: object) -> bool:
    return isinstance(output, np.ndarray) or is_tensor(output) or is_cupy(output)


def _method(order: int, mode: str, cval: float, prefilter: bool, grid_mode: bool) -> str:
    if mode not in _MODES:
        raise HandBack("a periodic border" if mode in ("wrap", "grid-wrap") else OTHER_ARGUMENTS)
    if cval != 0 and (mode == "grid-constant" or (mode == "constant" and grid_mode)):
        raise HandBack("a cval other than zero")
    if order > 1 and not prefilter:
        raise HandBack("a spline without its prefilter")
    on_grid = bool(grid_mode)
    return f"scipy.zoom,order={operator.index(order)},mode={_MODES[mode]},grid_mode={on_grid}"


def _zoom(x: Array, zoom: Any, output: Any, order: int, **options: Any) -> Array:
    method = _method(order, **options)
    # A factor keeps its type, which decides how its product with a length rounds.
    factors = list(zoom) if np.iterable(zoom) else [zoom] * x.ndim
    shape = [round(n * factor) for n, factor in zip(x.shape, factors, strict=True)]
    check_enough_lines(x, shape, order)
    out = output if _is_array(output) else None
    own = dtype_name(x.dtype)
    dtype = own if output is None else dtype_name(output if out is None else out.dtype)
    if dtype != own and all(factor == 1 for factor in factors):
        raise HandBack("a cast without a zoom")
    work = working_type(own, dtype)
    # A spline's sum is a half only by chance, but wide integers need the taps of float64.
    is_direct = work == "float32" if order > 1 else order == 0 and "float" not in own
    if is_direct or not is_integer(dtype):
        return resized_to(x, shape, method, dtype, out)
    values = resized_to(x, shape, method, work)
    # SciPy rounds halves away from zero, so each value moves that way by its last bit.
    values *= 1 + float(np.finfo(work).eps)
    return resized_to(values, shape, "nearest", dtype, out)


def _hand_back(x: Array, zoom: Any, output: Any, **options: Any) -> Array:
    ndimage = import_module("cupyx.scipy.ndimage" if is_cupy(x) else "scipy.ndimage")
    if not is_tensor(x):
        return ndimage.zoom(x, zoom, output, **options)
    if not is_tensor(output):
        dtype = dtype_name(output) if isinstance(output, module_of(x).dtype) else output
        return through_numpy(lambda host: ndimage.zoom(host, zoom, dtype, **options), x)
    # SciPy checks the shape of the array that it is given.
    draft = np.empty(output.shape, dtype_name(output.dtype))
    return output.copy_(through_numpy(lambda host: ndimage.zoom(host, zoom, draft, **options), x))


def zoom(
    input: Any,
    zoom: float | Sequence[float],
    output: Any = None,
    order: int = 3,
    mode: str = "constant",
    cval: float = 0.0,
    prefilter: bool = True,
    *,
    grid_mode: bool = False,
) -> Array:
    """Zoom an array by spline interpolation, with the arguments of `scipy.ndimage.zoom`.

    A CuPy array or a PyTorch tensor gives one of its kind, on its device. What tenscale cannot
    serve goes to SciPy, or to CuPy for its arrays, and `report` counts it.
    """
    x = as_array(input)
    zoom = plain(zoom) if is_tensor(zoom) or is_cupy(zoom) else zoom
    options: dict[str, Any] = {
        "order": order,
        "mode": mode,
        "cval": cval,
        "prefilter": prefilter,
        "grid_mode": grid_mode,
    }
    serve, hand_back = (partial(way, x, zoom, output, **options) for way in (_zoom, _hand_back))
    return served_or_handed_back("scipy.zoom", x, serve, hand_back)


def report(*, reset: bool = False) -> dict[str, Counts]:
    """Count the calls served, and by reason those handed back. `reset` starts again from zero."""
    return report_of("scipy", reset)
