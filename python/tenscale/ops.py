"""PaddlePaddle's interpolate operator, with the attributes that a saved program holds."""

from collections.abc import Sequence
from typing import Any

from . import _core
from ._arguments import Reader, flag, integer, integers, reals, set_attributes, text
from ._libraries import Array
from ._operands import Operand

__all__ = ["interpolate", "interpolate_grad"]


_READERS: dict[str, Reader] = {
    "version": lambda name, value: str(value),
    "interp_method": text,
    "data_layout": text,
    "align_corners": flag,
    "align_mode": lambda name, value: integer(name, value, bits=32),
    "size_tensor": integers,
    "out_size": integers,
    "scale_tensor": reals,
    "scale": reals,
    "out_d": integer,
    "out_h": integer,
    "out_w": integer,
}


def _attributes(version: object, given: dict[str, Any]) -> _core.InterpolateAttributes:
    attributes = _core.InterpolateAttributes()
    set_attributes(attributes, _READERS, {"version": version, **given})
    return attributes


def interpolate(x: Array, version: str = "v2", **attributes: Any) -> Array:
    """Run the operator of `version` "v2", "v1", "2016" or "onednn".

    The attributes are `interp_method`, `data_layout`, `align_corners` and `align_mode`, and the
    size as the first given of `size_tensor`, `out_size`, `scale_tensor`, `scale`, and `out_d`,
    `out_h` and `out_w`.
    """
    source, how = Operand("x", x), _attributes(version, attributes)
    result, view = source.result(_core.interpolate_shape(source.shape, how))
    _core.interpolate(source.view, view, how, source.context)
    return result


def interpolate_grad(
    grad: Array, input_shape: Sequence[int], version: str = "v2", **attributes: Any
) -> Array:
    """Return the gradient of `interpolate`'s input, which had the whole shape `input_shape`."""
    source, how = Operand("grad", grad), _attributes(version, attributes)
    result, view = source.result(integers("input_shape", input_shape))
    _core.interpolate_grad(source.view, view, how, source.context)
    return result
