"""Calls as registered operators, for graphs and profiles, and for tensors that have no memory.

Each takes its operands, the lengths that may be symbols, and the call's other fields as JSON.
"""

import json
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

import torch
from torch import Tensor

from .._arrays.call import Call
from .._arrays.layout import CPU, Layout, examples, known_dtype_name
from .._arrays.run import run
from .._calls.loss import Loss, LossBackward
from .._calls.masks import Argmax, Labels, Threshold
from .._calls.resize import Resize, ResizeWindow
from .._calls.sample import GridSample, GridSampleBackward, RoiAlign
from .._calls.unpool import Unpool
from ._gradients import gradients, remember
from ._tensors import TENSORS

_LIBRARY = torch.library.Library("tenscale", "DEF")


def symbolic_layout(x: Tensor) -> Layout:
    return Layout(known_dtype_name(x.dtype), TENSORS.shape(x), x.stride(), CPU)


def call_operator(call: Call, operands: Sequence[Tensor]) -> Sequence[Tensor]:
    layouts = [
        Layout(dtype, examples(shape), examples(strides), gpu)
        for dtype, shape, strides, gpu in map(symbolic_layout, operands)
    ]
    orders = replace(call, size=examples(call.size)).orders(*layouts)
    settings = {**vars(call), "traced_orders": orders}
    size = settings.pop("size")
    results = getattr(torch.ops.tenscale, call.name)(*operands, size, json.dumps(settings))
    return (results,) if call.result_count == 1 else results


def _tuples(value: Any) -> Any:
    return tuple(map(_tuples, value)) if isinstance(value, list) else value


@lru_cache(maxsize=256)
def _fields(settings: str) -> dict[str, Any]:
    return {name: _tuples(value) for name, value in json.loads(settings).items()}


def _register(kind: type[Call]) -> None:
    def read(*arguments: Any) -> tuple[Call, Sequence[Tensor]]:
        *operands, size, settings = arguments
        return kind(size=tuple(size), **_fields(settings)), operands

    def returned(results: Sequence[Tensor]) -> Any:
        return results[0] if kind.result_count == 1 else tuple(results)

    def kernel(*arguments: Any) -> Any:
        call, operands = read(*arguments)
        try:
            return returned(run(call, TENSORS, operands))
        except IndexError as error:
            # PyTorch's graphs raise this kind of error.
            raise (RuntimeError(str(error)) if call.caller else error) from None

    def fake(*arguments: Any) -> Any:
        call, operands = read(*arguments)
        results = call.results(*map(symbolic_layout, operands))
        device = operands[0].device
        return returned(
            [
                torch.empty_permuted(shape, order, dtype=getattr(torch, dtype), device=device)
                for (dtype, shape), order in zip(results, call.traced_orders, strict=True)
            ]
        )

    def setup(ctx: Any, inputs: Sequence[Any], output: Any) -> None:
        remember(ctx, *read(*inputs), (output,) if kind.result_count == 1 else output)

    def backward(ctx: Any, grad: Tensor, *unused: Tensor) -> tuple[Tensor | None, ...]:
        return *gradients(ctx, grad, call_operator), None, None

    operands = "".join(f"Tensor {name}, " for name in kind.operands)
    results = ", ".join(["Tensor"] * kind.result_count)
    _LIBRARY.define(
        f"{kind.name}({operands}SymInt[] size, str settings) -> ({results})",
        tags=(torch.Tag.needs_exact_strides, torch.Tag.pt2_compliant_tag),
    )
    _LIBRARY.impl(kind.name, kernel, "CompositeExplicitAutograd")
    name = f"tenscale::{kind.name}"
    torch.library.register_fake(name, fake, lib=_LIBRARY)
    if kind.differentiable:
        torch.library.register_autograd(name, backward, setup_context=setup, lib=_LIBRARY)


for _kind in (
    Resize,
    ResizeWindow,
    Argmax,
    Threshold,
    Labels,
    Unpool,
    Loss,
    LossBackward,
    GridSample,
    GridSampleBackward,
    RoiAlign,
):
    _register(_kind)
