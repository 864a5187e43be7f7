"""Applies a linear map to a Paddle tensor, with its gradient."""

from typing import Any

import paddle

from ._libraries import Array, dtype_name
from ._maps import LinearMap

#: How many times tenscale's kernels have run. Tests read it.
runs = 0


class TenscaleLayer(paddle.autograd.PyLayer):
    @staticmethod
    def forward(ctx: Any, x: Array, linear: LinearMap, indices: dict[str, Array]) -> Array:
        """`indices` is wrapped so that Paddle does not ask for its gradient."""
        global runs
        runs += 1
        ctx.transposed, ctx.indices = linear.transposed(x.shape, dtype_name(x.dtype)), indices
        return linear.run(x.detach(), **indices)

    @staticmethod
    def backward(ctx: Any, grad: Array) -> Array:
        return TenscaleLayer.apply(grad, ctx.transposed, ctx.indices)


def apply(linear: LinearMap, x: Array, indices: Array | None = None) -> Array:
    return TenscaleLayer.apply(x, linear, {} if indices is None else {"indices": indices})
