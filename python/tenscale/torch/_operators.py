"""The maps as registered operators, for tracing, and for tensors that have no memory."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from .._libraries import dtype_name
from .._maps import LinearMap, Resize, Unpool
from ._kernels import result_layout, run


def _resize_map(
    size: Sequence[int],
    axes: Sequence[int],
    methods: str,
    dtype: str,
    scale: Sequence[float] | None,
    box: Sequence[float] | None,
    backward: bool,
    order: int,
) -> Resize:
    pairs = tuple(zip(box[::2], box[1::2], strict=True)) if box else ()
    return Resize(
        tuple(size),
        tuple(axes),
        tuple(methods.split(";")),
        dtype,
        tuple(scale or ()),
        pairs,
        backward,
        order,
    )


def _unpool_map(size: Sequence[int], axes: Sequence[int], *rest: Any) -> Unpool:
    return Unpool(tuple(size), tuple(axes), *rest)


@torch.library.custom_op(
    "tenscale::resize",
    mutates_args=(),
    schema="(Tensor x, SymInt[] size, int[] axes, str methods, str dtype, float[]? scale, "
    "float[]? box, bool backward, int order) -> Tensor",
    tags=(torch.Tag.needs_exact_strides,),
)
def _resize(x: Tensor, *fields: Any) -> Tensor:
    return run(_resize_map(*fields), x, None)


@torch.library.custom_op(
    "tenscale::unpool",
    mutates_args=(),
    schema="(Tensor x, Tensor indices, SymInt[] size, int[] axes, int on_bad_index, "
    "bool backward, int order) -> Tensor",
    tags=(torch.Tag.needs_exact_strides,),
)
def _unpool(x: Tensor, indices: Tensor, *fields: Any) -> Tensor:
    return run(_unpool_map(*fields), x, indices)


def call_operator(linear: LinearMap, x: Tensor, indices: Tensor | None) -> Tensor:
    y: Tensor
    if isinstance(linear, Unpool):
        y = torch.ops.tenscale.unpool(x, indices, *linear)
    else:
        box = [end for pair in linear.box for end in pair]
        y = torch.ops.tenscale.resize(
            x,
            linear.size,
            linear.axes,
            ";".join(linear.methods),
            linear.dtype,
            linear.scale or None,
            box or None,
            linear.backward,
            linear.order,
        )
    return y


def scatter_add(gather: Unpool, x: Tensor, indices: Tensor) -> Tensor:
    """The exact transpose of unpooling's gradient, in which duplicates add up."""
    last = tuple(range(-len(gather.axes), 0))
    x, indices = (t.movedim(gather.axes, last).flatten(last[0]) for t in (x, indices.long()))
    total = torch.Size(gather.size).numel()
    is_valid = (indices >= 0) & (indices < total)
    kept = x.masked_fill(~is_valid, 0)
    sums = x.new_zeros((*x.shape[:-1], total)).scatter_add(-1, indices * is_valid, kept)
    return sums.unflatten(-1, gather.size).movedim(last, gather.axes)


def _register(operator: Any, tensor_count: int, make_map: Any) -> None:
    def fake(x: Tensor, *rest: Any) -> Tensor:
        linear = make_map(*rest[tensor_count - 1 :])
        dtype = getattr(torch, linear.dtype) if isinstance(linear, Resize) else x.dtype
        return x.new_empty_strided(*result_layout(linear, x.shape, x.stride()), dtype=dtype)

    def setup(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
        ctx.transposed = make_map(*inputs[tensor_count:]).transposed(
            inputs[0].shape, dtype_name(inputs[0].dtype)
        )
        ctx.save_for_backward(*inputs[1:tensor_count])
        ctx.other_inputs = len(inputs) - 1

    def backward(ctx: Any, grad: Tensor) -> tuple[Any, ...]:
        indices: Any = ctx.saved_tensors[0] if tensor_count > 1 else None
        is_gather = indices is not None and not ctx.transposed.backward
        result = (scatter_add if is_gather else call_operator)(ctx.transposed, grad, indices)
        return result, *[None] * ctx.other_inputs

    operator.register_fake(fake)
    operator.register_autograd(backward, setup_context=setup)


_register(_resize, 1, _resize_map)
_register(_unpool, 2, _unpool_map)
