"""Max-unpooling."""

from dataclasses import dataclass
from typing import Self

from .. import _core
from .._arrays.call import LinearCall
from .._arrays.layout import Layout, Shape, with_sizes


@dataclass(frozen=True, kw_only=True)
class Unpool(LinearCall):
    name = "max_unpool"
    operands = ("x", "indices")

    axes: tuple[int, ...]
    backward: bool = False

    def results(self, *operands: Layout) -> list[tuple[str, Shape]]:
        x, indices = operands
        shape = (
            indices.shape if self.backward else with_sizes("size", x.shape, self.axes, self.size)
        )
        return [(x.dtype, shape)]

    def prepare(self, *layouts: _core.Layout) -> _core.Call:
        check, wait = self.on_bad_index != "skip", self.on_bad_index == "raise"
        return _core.Call.unpool(layouts, self.axes, check, wait, self.backward)

    def transposed(self, dtype: str, shape: Shape) -> Self:
        """The gradient goes to every duplicate, so with duplicates this is not exact."""
        size = tuple(shape[axis] for axis in self.axes)
        return type(self)(size=size, axes=self.axes, backward=not self.backward, order=self.order)
