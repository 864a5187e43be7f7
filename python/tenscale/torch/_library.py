"""PyTorch, as the library of an array that tenscale's own functions are given."""

from collections.abc import Sequence

from torch import Tensor

from .._arrays.call import Array, Call
from .._arrays.library import library_of
from .._arrays.run import check_out, check_owner
from ._autograd import apply
from ._operators import symbolic_layout
from ._tensors import PLAIN, Tensors, has_plain_dispatch, have_values


def _plain(x: Tensor) -> Tensor:
    """A subclass may carry facts, such as a scan's affine, that would be wrong for a result."""
    return x if type(x) in PLAIN or not has_plain_dispatch(x) else x.as_subclass(Tensor)


class Torch(Tensors):
    def follow(
        self, call: Call, operands: Sequence[Array], out: Array | None
    ) -> Sequence[Array] | None:
        x = operands[0]
        for name, operand in zip(call.operands[1:], operands[1:], strict=True):
            if not isinstance(operand, Tensor):
                library_of(name, operand)
                if self.needs_derivative(x) or self.is_traced(x):
                    raise TypeError(
                        f"{name} is a {type(operand).__name__}; "
                        "for a gradient or a graph it must be a PyTorch tensor"
                    )
                return None
        if out is None:
            return apply(call, [_plain(operand) for operand in operands])

        check_owner(self, out)
        for name, tensor in (("the input", x), ("out", out)):
            if self.needs_derivative(tensor):
                raise ValueError(
                    f"{name} requires a gradient, which a call with out would lose; detach it first"
                )
        if have_values((*operands, out)):
            return None
        check_out(symbolic_layout(out), *call.results(*map(symbolic_layout, operands))[0])
        return [out.copy_(apply(call, operands)[0])]


TORCH = Torch()
