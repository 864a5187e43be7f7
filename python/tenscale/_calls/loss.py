"""Cross-entropy on logits that are resized to their target."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from .. import _core
from .._arrays.call import Array, Call
from .._arrays.layout import Layout, Order, Shape, like_input, row_major

#: In the order of the core's enum.
REDUCTIONS = ("none", "sum", "mean")


@dataclass(frozen=True, kw_only=True)
class _LossSettings(Call):
    methods: tuple[str, ...]
    #: Without a weight, the target stands in its place among the operands.
    has_weight: bool
    ignore_index: int
    reduction: str
    label_smoothing: float
    #: The loss's type; by default that of the sums.
    dtype: str = ""

    def prepare(self, *layouts: _core.Layout) -> _core.Call:
        return _core.Call.loss(
            layouts,
            self.methods,
            self.has_weight,
            self.ignore_index,
            REDUCTIONS.index(self.reduction),
            self.label_smoothing,
            self.on_bad_index != "skip",
            self.on_bad_index == "raise",
            isinstance(self, LossBackward),
        )


@dataclass(frozen=True, kw_only=True)
class Loss(_LossSettings):
    """The second result is the state that the gradient needs."""

    name = "resize_cross_entropy"
    operands = ("logits", "target", "weight")
    result_count = 2
    differentiable = 1

    def results(self, *operands: Layout) -> list[tuple[str, Shape]]:
        logits, target, _ = operands
        sums = "float64" if logits.dtype == "float64" else "float32"
        shape = target.shape if self.reduction == "none" else ()
        return [(self.dtype or sums, shape), (sums, (2 * math.prod(target.shape) + 1,))]

    def orders(self, *operands: Layout) -> list[Order]:
        return [row_major(operands[0], shape) for _, shape in self.results(*operands)]

    def backward(self) -> "LossBackward":
        return LossBackward(
            **{**vars(self), "on_bad_index": "skip", "traced_orders": (), "caller": ""}
        )

    def gradient(self, dtype: str, shape: Shape, wanted: tuple[bool, ...]) -> Call:
        return self.backward()

    def saved(self, operands: Sequence[Array], results: Sequence[Array]) -> Sequence[Array]:
        return *operands, results[1]


@dataclass(frozen=True, kw_only=True)
class LossBackward(_LossSettings):
    name = "resize_cross_entropy_backward"
    operands = ("grad", "logits", "target", "weight", "state")

    def results(self, *operands: Layout) -> list[tuple[str, Shape]]:
        return [(operands[1].dtype, operands[1].shape)]

    def orders(self, *operands: Layout) -> list[Order]:
        return [like_input(operands[1], operands[1].shape)]
