"""The calls that are not linear, made of PyTorch's own operators.

The core has only their first derivatives. These have the higher ones, forward mode and torch.func.
"""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from .._arrays.call import Call
from .._calls.loss import Loss, LossBackward
from .._calls.resize import Resize
from .._calls.sample import PADDINGS, GridSample, GridSampleBackward
from ._private import cross_entropy_loss

#: Makes a call on tensors, in whichever way PyTorch's state then needs.
Apply = Callable[[Call, Sequence[Tensor]], Sequence[Tensor]]
#: A gradient's call stands for the call that it is the gradient of.
NonLinear = Loss | LossBackward | GridSample | GridSampleBackward


def _loss(call: Loss | LossBackward, operands: Sequence[Tensor], apply: Apply) -> Tensor:
    logits, target, weight = operands[:3]
    sums = "float64" if logits.dtype == torch.float64 else "float32"
    axes = tuple(range(2 - logits.ndim, 0))
    resize = Resize(size=tuple(target.shape[1:]), axes=axes, methods=call.methods, dtype=sums)
    resized, target = apply(resize, [logits])[0], target.long()
    if call.on_bad_index == "skip":
        target = target.where((target >= 0) & (target < logits.shape[1]), call.ignore_index)
    loss = cross_entropy_loss(
        resized,
        target,
        weight.to(resized.dtype) if call.has_weight else None,
        ("none", "mean", "sum").index(call.reduction),
        call.ignore_index,
        call.label_smoothing,
    )
    return loss.to(getattr(torch, call.dtype or sums))


def composite(call: NonLinear, operands: Sequence[Tensor], apply: Apply) -> Tensor:
    """Take the operands of the forward call."""
    if isinstance(call, Loss | LossBackward):
        return _loss(call, operands, apply)
    x, grid = operands
    dtype = torch.promote_types(x.dtype, grid.dtype)
    how = ("bilinear", "nearest", "bicubic").index(call.mode), PADDINGS.index(call.padding)
    return torch.grid_sampler(x.to(dtype), grid.to(dtype), *how, call.align_corners).to(x.dtype)
