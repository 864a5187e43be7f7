"""The ONNX Resize operator of opset 19."""

from typing import Any

from . import _core
from ._arguments import Reader, flag, integers, real, reals, set_attributes, text
from ._libraries import Array
from ._operands import Operand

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


def resize(
    X: Array, roi: Any = None, scales: Any = None, sizes: Any = None, **attributes: Any
) -> Array:
    """Run the operator, with its inputs and attributes by their names in the specification.

    At most three axes may change.
    """
    source, node = Operand("X", X), _core.OnnxResize()
    set_attributes(node, _READERS, {"roi": roi, "scales": scales, "sizes": sizes, **attributes})
    shape, how = _core.translate_onnx(source.shape, node)
    result, view = source.result(shape)
    _core.resize(source.view, view, how, source.context)
    return result
