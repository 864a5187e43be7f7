"""Makes a call on tensors, by the cheapest way that PyTorch's present state allows."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import torch
from torch import Tensor

from .._arrays.call import Call
from .._arrays.run import Runner, repeatable, run
from ._composites import NonLinear, composite
from ._gradients import gradients, remember
from ._operators import call_operator
from ._private import (
    in_forward_mode,
    in_torch_func,
    is_functionalizing,
    is_profiling,
    is_transforming,
)
from ._tensors import TENSORS, have_values


def _backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
    return None, *gradients(ctx, grad, apply)


def _jvp(ctx: Any, _: None, tangent: Tensor, *unused: object) -> Tensor:
    return apply(replace(ctx.call.tangent(), caller=""), (tangent, *ctx.saved_tensors))[0]


class TenscaleFunction(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, how: tuple[Call, Runner | None], *operands: Tensor) -> Tensor:
        # Operands that have values come with a way to run the call.
        call, run_on = how
        results = run_on(operands) if run_on else call_operator(call, operands)
        remember(ctx, call, operands, results, run_on is not None)
        if in_forward_mode():
            ctx.call = call
            ctx.save_for_forward(*operands[1:])
        return results[0]

    backward = staticmethod(_backward)
    jvp = staticmethod(_jvp)


class TenscaleTransformable(torch.autograd.Function):
    """The form that torch.func needs. It is several times as slow to call."""

    @staticmethod
    def forward(call: Call, *operands: Tensor) -> Tensor:
        return call_operator(call, operands)[0]

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
        ctx.call, *operands = inputs
        if ctx.call.differentiable:
            remember(ctx, ctx.call, operands, [output])
            ctx.save_for_forward(*operands[1:])

    backward = staticmethod(_backward)
    jvp = staticmethod(_jvp)

    @staticmethod
    def vmap(info: Any, dims: tuple[Any, ...], call: Call, *operands: Tensor) -> tuple[Tensor, int]:
        batched = [
            x.expand(info.batch_size, *x.shape) if dim is None else x.movedim(dim, 0)
            for x, dim in zip(operands, dims[1:], strict=True)
        ]
        if not call.takes_further_batch:
            return torch.stack([apply(call, one)[0] for one in zip(*batched, strict=True)]), 0
        return apply(replace(call, order="like_input"), batched)[0], 0


# The base class's own `apply` spends microseconds on checks that `apply` below has made.
_record = super(torch.autograd.Function, TenscaleFunction).apply


def _apply_transformed(call: Call, operands: Sequence[Tensor]) -> Sequence[Tensor]:
    if not call.differentiable:
        operands = [x.detach() for x in operands]
    elif isinstance(call, NonLinear):
        return (composite(call, operands, apply),)
    if in_torch_func():
        if is_functionalizing():
            return call_operator(call, operands)
        return (TenscaleTransformable.apply(call, *operands),)
    run_on = partial(run, call, TENSORS) if have_values(operands) else None
    if call.differentiable:
        return (_record((call, run_on), *operands),)
    return run_on(operands) if run_on else call_operator(call, operands)


def apply(call: Call, operands: Sequence[Tensor]) -> Sequence[Tensor]:
    if is_transforming():
        return _apply_transformed(call, operands)
    # Only a registered operator has a name in a profile.
    if is_profiling() or not have_values(operands):
        if not call.differentiable:
            operands = [x.detach() if x.requires_grad else x for x in operands]
        return call_operator(call, operands)
    if _is_recorded(call, operands):
        return (_record((call, partial(run, call, TENSORS)), *operands),)
    return run(call, TENSORS, operands)


def _is_recorded(call: Call, operands: Sequence[Tensor]) -> bool:
    if call.differentiable and torch.is_grad_enabled():
        for x in operands:
            if x.requires_grad:
                return True
    return False


def repeat_of(call: Call, operands: Sequence[Tensor]) -> Runner | None:
    """Return what does as `apply` has just done, eagerly, for operands like these."""
    repeat = repeatable(call, TENSORS, operands)
    if repeat is None or not _is_recorded(call, operands):
        return repeat
    how = call, repeat
    return lambda operands: (_record(how, *operands),)
