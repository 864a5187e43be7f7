"""The stand-in for `F.cross_entropy`."""

import torch
from torch import Tensor

from .._calls.loss import REDUCTIONS, Loss
from .._drop_in.report import HandBack
from ._arguments import (
    check_first_derivatives_suffice,
    integers,
    is_autocast,
    known_call,
    reals,
    served_type,
)
from ._drop_in import Reading, stands_in


@stands_in()
def cross_entropy(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    ignore_index: int = -100,
    reduce: bool | None = None,
    reduction: str = "mean",
    label_smoothing: float = 0.0,
) -> Reading:
    """As `torch.nn.functional.cross_entropy`. It serves class indices with spatial axes."""
    if not 3 <= input.ndim <= 5:
        raise HandBack("no spatial axes, or more than three")
    if not isinstance(target, Tensor) or target.is_floating_point():
        raise HandBack("a target of probabilities")
    check_first_derivatives_suffice()
    widens = is_autocast(input)
    if not (
        input.is_floating_point()
        and input.numel() > 0
        and (target.dtype, target.device) == (torch.int64, input.device)
        and target.shape == (input.shape[0], *input.shape[2:])
        and size_average is None
        and reduce is None
        and reduction in REDUCTIONS
        and (weight is None or _suits(weight, input, widens))
    ):
        raise ValueError(reduction)
    (smoothing,) = reals(label_smoothing, 1)
    if not 0 <= smoothing <= 1:
        raise ValueError(smoothing)
    call = known_call(
        Loss,
        methods=("nearest",),
        has_weight=weight is not None,
        ignore_index=int(integers(ignore_index, 1)[0]),
        reduction=reduction,
        label_smoothing=smoothing,
        dtype="float32" if widens else served_type(input.dtype),
        on_bad_index="defer",
        caller="torch.cross_entropy",
    )
    return call, (input, target, target if weight is None else weight)


def _suits(weight: object, logits: Tensor, widens: bool) -> bool:
    return (
        isinstance(weight, Tensor)
        and (weight.shape, weight.device) == (logits.shape[1:2], logits.device)
        and (is_autocast(weight) if widens else weight.dtype == logits.dtype)
        and not weight.requires_grad
    )
