"""Lets the switch reach average pooling, through kernels for ATen's own operators.

PyTorch's pooling functions are built in, so they have no code to swap. Down here its autograd,
autocast and tracing have already done their work, and pooling in 1D has become 2D.
"""

import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import Any

import torch
from torch import Tensor

from .._arrays.layout import ORDER_RULES, known_dtype_name
from .._arrays.run import layout_of, run
from .._calls.resize import Resize
from .._drop_in.report import HandBack, handed_back
from ._drop_in import REFUSALS, SWITCH, reason_of
from ._obstacles import kernel_obstacle
from ._pool import adaptive_pool, plain_pool
from ._tensors import TENSORS

#: Takes an operator's arguments, and returns the call on the first of them.
Reader = Callable[..., Resize]


def _transposed(call: Resize, grad: Tensor, x: Tensor) -> Resize:
    layout = layout_of(TENSORS.describe(x))
    if call.results(layout) != [(known_dtype_name(grad.dtype), grad.shape)]:
        raise ValueError(grad)
    order = ORDER_RULES[call.order](layout, layout.shape)
    return replace(call.transposed(layout.dtype, layout.shape), traced_orders=(order,))


def _plain_backward(count: int, grad: Tensor, x: Tensor, *settings: Any) -> Resize:
    return _transposed(plain_pool(count, x, *settings), grad, x)


def _adaptive_backward(count: int, grad: Tensor, x: Tensor) -> Resize:
    return _transposed(adaptive_pool(count, x, grad.shape[-count:]), grad, x)


def _kernel(read: Reader, original: Any, caller: str) -> Callable[..., Tensor]:
    def kernel(keys: Any, x: Tensor, *arguments: Any) -> Tensor:
        if SWITCH.is_on:
            try:
                if reason := kernel_obstacle(x):
                    raise HandBack(reason)
                return run(read(x, *arguments), TENSORS, (x,))[0]
            except REFUSALS as refusal:
                handed_back[caller][reason_of(refusal)] += 1
        return original.call_boxed(keys, x, *arguments)

    return kernel


@cache
def _register() -> torch.library.Library:
    library = torch.library.Library("aten", "IMPL")
    readers: dict[str, Reader] = {
        "avg_pool{}d": plain_pool,
        "avg_pool{}d_backward": _plain_backward,
        "_adaptive_avg_pool{}d": adaptive_pool,
        "_adaptive_avg_pool{}d_backward": _adaptive_backward,
    }
    for pattern, read in readers.items():
        for count in (2, 3):
            name = pattern.format(count)
            caller = "torch." + name.removeprefix("_").removesuffix("_backward")
            for key in ("CPU", "CUDA") if torch.version.cuda else ("CPU",):
                original = torch.library.get_kernel(f"aten::{name}", key)
                kernel = _kernel(partial(read, count), original, caller)
                library.impl(name, kernel, key, with_keyset=True, allow_override=True)
    return library


def reach_pooling(on: bool) -> None:
    """The kernels stay when the switch goes off, because another thread may be inside one."""
    # PyTorch before 2.9 cannot give us the kernel to hand a call back to.
    if on and hasattr(torch.library, "get_kernel"):
        with warnings.catch_warnings(action="ignore"):
            _register()
