"""How a call's gradient is found, for autograd functions and registered operators alike."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from .._arrays.call import Call, known_gradient
from .._arrays.layout import known_dtype_name
from .._calls.unpool import Unpool
from ._composites import Apply, NonLinear, composite
from ._private import is_transforming


def remember(
    ctx: Any,
    call: Call,
    operands: Sequence[Tensor],
    results: Sequence[Tensor],
    is_plain: bool = False,
) -> None:
    """A call `is_plain` if it has run, and so holds no symbols."""
    x = operands[0]
    wanted = tuple([operand.requires_grad for operand in operands[: call.differentiable]])
    find = known_gradient if is_plain else type(call).gradient
    ctx.gradient = find(call, known_dtype_name(x.dtype), x.shape, wanted), wanted, len(operands)
    if saved := call.saved(operands, results):
        ctx.save_for_backward(*saved)


def gradients(ctx: Any, grad: Tensor, apply: Apply) -> list[Tensor | None]:
    """Return an entry for each operand."""
    (call, wanted, count), operands = ctx.gradient, (grad, *ctx.saved_tensors)
    if type(call) is Unpool and not call.backward:
        return [_scatter_add(call, *operands), None]
    if (torch.is_grad_enabled() or is_transforming()) and isinstance(call, NonLinear):
        found = _differentiable_gradients(call, operands, wanted, apply)
    else:
        found = [
            x if is_wanted else None
            for x, is_wanted in zip(apply(call, operands), wanted, strict=True)
        ]
    return found + [None] * (count - len(found))


def _differentiable_gradients(
    call: NonLinear, operands: Sequence[Tensor], wanted: Sequence[bool], apply: Apply
) -> list[Tensor | None]:
    creates_graph = torch.is_grad_enabled()
    with torch.enable_grad():
        # Through a view, the gradient of one input leaves out any path through the other.
        grad, *inputs = (x.view_as(x) for x in operands)
        result = composite(call, inputs, apply)
    asked = [x for x, is_wanted in zip(inputs, wanted, strict=False) if is_wanted]
    found = iter(torch.autograd.grad(result, asked, grad, create_graph=creates_graph))
    return [next(found) if is_wanted else None for is_wanted in wanted]


def _scatter_add(unpool: Unpool, x: Tensor, indices: Tensor) -> Tensor:
    """The exact transpose of unpooling's gradient, in which duplicates add up."""
    last = tuple(range(-len(unpool.axes), 0))
    x, indices = (t.movedim(unpool.axes, last).flatten(last[0]) for t in (x, indices.long()))
    total = math.prod(unpool.size)
    is_valid = (indices >= 0) & (indices < total)
    kept = x.masked_fill(~is_valid, 0)
    sums = x.new_zeros((*x.shape[:-1], total)).scatter_add(-1, indices * is_valid, kept)
    return sums.unflatten(-1, unpool.size).movedim(last, unpool.axes)
