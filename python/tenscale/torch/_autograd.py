"""Applies a linear map by the cheapest way that PyTorch's present state allows."""

from functools import lru_cache
from typing import Any

import torch
from torch import Tensor
from torch.autograd import forward_ad

from .._libraries import dtype_name
from .._maps import LIKE_INPUT, LinearMap, Unpool
from ._kernels import run
from ._operators import call_operator, scatter_add

_in_torch_func = torch._C._are_functorch_transforms_active
_dispatch_modes = torch._C._len_torch_dispatch_stack
_has_storage = torch._C._has_storage
_PLAIN = (Tensor, torch.nn.Parameter)


@lru_cache(maxsize=1024)
def _transposed(linear: LinearMap, shape: torch.Size, dtype: torch.dtype) -> LinearMap:
    return linear.transposed(shape, dtype_name(dtype))


def _apply_transposed(ctx: Any, grad: Tensor) -> tuple[None, Tensor, None]:
    if not isinstance(ctx.linear, Unpool):
        return None, apply(ctx.transposed, grad), None
    (indices,) = ctx.saved_tensors
    return (
        None,
        (scatter_add if ctx.linear.backward else apply)(ctx.transposed, grad, indices),
        None,
    )


def _apply_to_tangent(ctx: Any, _: None, tangent: Tensor, __: object) -> Tensor:
    return apply(ctx.linear, tangent, *ctx.saved_tensors)


def _remember(ctx: Any, linear: LinearMap, transposed: LinearMap, indices: Tensor | None) -> None:
    ctx.linear, ctx.transposed = linear, transposed
    if indices is not None:
        if not isinstance(indices, Tensor):
            raise TypeError(
                f"indices is a {type(indices).__name__}; for a gradient it must be a PyTorch tensor"
            )
        ctx.save_for_backward(indices)
        ctx.save_for_forward(indices)


class TenscaleFunction(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, linear: LinearMap, x: Tensor, indices: Tensor | None) -> Tensor:
        _remember(ctx, linear, _transposed(linear, x.shape, x.dtype), indices)
        return run(linear, x, indices) if _has_memory(x) else call_operator(linear, x, indices)

    backward = staticmethod(_apply_transposed)
    jvp = staticmethod(_apply_to_tangent)


class TenscaleTransformable(torch.autograd.Function):
    """The form that torch.func needs. It is several times as slow to call."""

    @staticmethod
    def forward(held: "_Opaque", x: Tensor, indices: Tensor | None) -> Tensor:
        return call_operator(held.linear, x, indices)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
        held, x, indices = inputs
        _remember(ctx, held.linear, held.linear.transposed(x.shape, dtype_name(x.dtype)), indices)

    backward = staticmethod(_apply_transposed)
    jvp = staticmethod(_apply_to_tangent)

    @staticmethod
    def vmap(info: Any, in_dims: tuple[Any, ...], held: Any, *tensors: Any) -> tuple[Tensor, int]:
        batched = [
            t.expand(info.batch_size, *t.shape) if dim is None else t.movedim(dim, 0)
            for t, dim in zip(tensors, in_dims[1:], strict=True)
            if t is not None
        ]
        return apply(held.linear._replace(order=LIKE_INPUT), *batched), 0


class _Opaque:
    """Keeps torch.func from looking inside a map, which is a tuple."""

    def __init__(self, linear: LinearMap) -> None:
        self.linear = linear


def _has_memory(x: Tensor) -> bool:
    return type(x) in _PLAIN and not _dispatch_modes() and not x.is_meta and _has_storage(x)


def is_transformed() -> bool:
    """Tell whether torch.func or forward-mode differentiation is at work."""
    return bool(_in_torch_func()) or forward_ad._current_level >= 0


# The base class's own `apply` spends microseconds on checks that `apply` below has made.
_record = super(torch.autograd.Function, TenscaleFunction).apply


def apply(linear: LinearMap, x: Tensor, indices: Tensor | None = None) -> Tensor:
    if _in_torch_func():
        return TenscaleTransformable.apply(_Opaque(linear), x, indices)
    if forward_ad._current_level < 0:
        if not _has_memory(x):
            return call_operator(linear, x, indices)
        if not (x.requires_grad and torch.is_grad_enabled()):
            return run(linear, x, indices)
    return _record(linear, x, indices)
