"""The ONNX Resize operator of opset 19."""

from typing import Any

from . import _core
from ._api.arguments import Reader, flag, integers, real, reals, text
from ._api.operators import set_attributes, translated
from ._arrays.call import Array
from ._arrays.library import library_of
from ._arrays.run import apply
from ._arrays.tracing import traceable

__all__ = ["resize"]

_READERS: dict[str, Reader] = {
    "roi": reals,
    "scales": reals,
    "sizes": integers,
    "antialias": flag,
    "axes": integers,
    "coordinate_transformation_mode": text,
    "cubic_coeff_a": real,
    "exclude_outside": flag,
    "extrapolation_value": real,
    "keep_aspect_ratio_policy": text,
    "mode": text,
    "nearest_mode": text,
}


@traceable
def resize(
    X: Array, roi: Any = None, scales: Any = None, sizes: Any = None, **attributes: Any
) -> Array:
    """Run the operator, with its inputs and attributes by their names in the specification.

    At most three axes may change.
    """
    shape, node = library_of("X", X).shape(X), _core.OnnxResize()
    set_attributes(node, _READERS, {"roi": roi, "scales": scales, "sizes": sizes, **attributes})
    return apply(translated(*_core.translate_onnx(list(map(int, shape)), node)), X)
