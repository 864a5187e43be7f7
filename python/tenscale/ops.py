"""PaddlePaddle's interpolate operator, with the attributes that a saved program holds."""

from collections.abc import Sequence
from typing import Any

from . import _core
from ._api.arguments import Reader, flag, integer, integers, reals, text
from ._api.operators import set_attributes, translated
from ._arrays.call import Array
from ._arrays.layout import Shape, with_sizes
from ._arrays.library import library_of
from ._arrays.run import apply
from ._arrays.tracing import traceable
from ._calls.resize import Resize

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


def _call(shape: Shape, version: object, given: dict[str, Any]) -> Resize:
    attributes = _core.InterpolateAttributes()
    set_attributes(attributes, _READERS, {"version": version, **given})
    return translated(*_core.translate_interpolate(list(map(int, shape)), attributes))


@traceable
def interpolate(x: Array, version: str = "v2", **attributes: Any) -> Array:
    """Run the operator of `version` "v2", "v1", "2016" or "onednn".

    The attributes are `interp_method`, `data_layout`, `align_corners` and `align_mode`, and the
    size as the first given of `size_tensor`, `out_size`, `scale_tensor`, `scale`, and `out_d`,
    `out_h` and `out_w`.
    """
    return apply(_call(library_of("x", x).shape(x), version, attributes), x)


@traceable
def interpolate_grad(
    grad: Array, input_shape: Sequence[int], version: str = "v2", **attributes: Any
) -> Array:
    """Return the gradient of `interpolate`'s input, which had the whole shape `input_shape`."""
    given, shape = library_of("grad", grad).shape(grad), tuple(integers("input_shape", input_shape))
    forward = _call(shape, version, attributes)
    if given != (expected := with_sizes("size", shape, forward.axes, forward.size)):
        raise ValueError(f"grad has shape {given}; these attributes turn {shape} into {expected}")
    return apply(forward.transposed("", shape), grad)
