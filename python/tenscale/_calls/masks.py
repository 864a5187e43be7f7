"""Resizes that end in a class, a mask or a label."""

from dataclasses import dataclass

from .. import _core
from .._arrays.layout import Layout, Order, Shape, like_input, with_sizes
from .resize import Resizing


@dataclass(frozen=True, kw_only=True)
class Argmax(Resizing):
    name = "resize_argmax"

    class_axis: int

    def results(self, *operands: Layout) -> list[tuple[str, Shape]]:
        shape = list(super().results(*operands)[0][1])
        del shape[self.class_axis]
        return [(self.dtype, tuple(shape))]

    def orders(self, *operands: Layout) -> list[Order]:
        x = operands[0]
        gone = self.class_axis % len(x.shape)
        shape = with_sizes("size", x.shape, (*self.axes, gone), (*self.size, 1))
        return [tuple(axis - (axis > gone) for axis in like_input(x, shape) if axis != gone)]

    def prepare(self, *layouts: _core.Layout) -> _core.Call:
        return _core.Call.argmax(layouts, self.options(), self.class_axis)


@dataclass(frozen=True, kw_only=True)
class Threshold(Resizing):
    name = "resize_threshold"

    threshold: float

    def prepare(self, *layouts: _core.Layout) -> _core.Call:
        return _core.Call.threshold(layouts, self.options(), self.threshold)


@dataclass(frozen=True, kw_only=True)
class Labels(Resizing):
    name = "resize_labels"
    operands = ("labels",)

    def prepare(self, *layouts: _core.Layout) -> _core.Call:
        return _core.Call.labels(layouts, self.options(), None)
