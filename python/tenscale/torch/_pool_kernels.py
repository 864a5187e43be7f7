"""Lets the switch reach average pooling, through kernels for ATen's own operators.

PyTorch's pooling functions are built in, so they have no code to swap. Down here its autograd,
autocast and tracing have already done their work, and pooling in 1D has become 2D.
"""

import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import cache, lru_cache, partial
from typing import Any

import torch
from torch import Tensor

from .._arrays.layout import ORDER_RULES
from .._arrays.library import RawLayout
from .._arrays.run import layout_of, run
from .._calls.resize import Resize
from .._drop_in.report import HandBack, handed_back
from ._drop_in import REFUSALS, SWITCH, reason_of
from ._obstacles import kernel_obstacle
from ._pool import adaptive_pool, plain_pool
from ._tensors import TENSORS

#: Takes an operator's arguments, with a RawLayout for each tensor and a tuple for each list, and
#: returns the call on the first of them.
Reader = Callable[..., Resize]


def _forward(read: Reader, count: int, x: RawLayout, *settings: Any) -> Resize:
    return read(count, x[1], x[0], *settings)


def _backward(read: Reader, count: int, grad: RawLayout, x: RawLayout, *settings: Any) -> Resize:
    # Adaptive pooling has no settings but the size of its result.
    call = read(count, x[1], x[0], *(settings or [grad[1][-count:]]))
    layout = layout_of(x)
    if call.results(layout) != [layout_of(grad)[:2]]:
        raise ValueError(grad)
    order = ORDER_RULES[call.order](layout, layout.shape)
    return replace(call.transposed(layout.dtype, layout.shape), traced_orders=(order,))


def _kernel(read: Reader, original: Any, caller: str) -> Callable[..., Tensor]:
    known = lru_cache(maxsize=256)(read)

    def kernel(keys: Any, x: Tensor, *arguments: Any) -> Tensor:
        if SWITCH.is_on:
            try:
                if reason := kernel_obstacle(x):
                    raise HandBack(reason)
                plain = [
                    tuple(a)
                    if type(a) is list
                    else TENSORS.describe(a)
                    if isinstance(a, Tensor)
                    else a
                    for a in (x, *arguments)
                ]
                return run(known(*plain), TENSORS, (x,))[0]
            except REFUSALS as refusal:
                handed_back[caller][reason_of(refusal)] += 1
        return original.call_boxed(keys, x, *arguments)

    return kernel


@cache
def _register() -> torch.library.Library:
    library = torch.library.Library("aten", "IMPL")
    readers: dict[str, Reader] = {
        "avg_pool{}d": partial(_forward, plain_pool),
        "avg_pool{}d_backward": partial(_backward, plain_pool),
        "_adaptive_avg_pool{}d": partial(_forward, adaptive_pool),
        "_adaptive_avg_pool{}d_backward": partial(_backward, adaptive_pool),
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
