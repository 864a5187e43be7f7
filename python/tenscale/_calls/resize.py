"""Resizing, whole or by windows."""

import re
from dataclasses import dataclass, replace
from typing import Self

from .. import _core
from .._arrays.call import Call, LinearCall
from .._arrays.layout import Layout, Order, Shape, like_input, with_sizes

_OUTSIDE_VALUE = re.compile(r",\s*extrapolation_value[^,]*", re.IGNORECASE)


@dataclass(frozen=True, kw_only=True)
class Resizing(Call):
    """What every call that resizes its first operand to `size` holds."""

    axes: tuple[int, ...]
    methods: tuple[str, ...]
    #: The result's type; by default the first operand's.
    dtype: str = ""
    scale: tuple[float, ...] = ()
    box: tuple[tuple[float, float], ...] = ()
    #: Whether the core checks that `scale` gives `size`.
    scale_sets_size: bool = True
    via: tuple[int, ...] = ()
    crop: tuple[tuple[int, int], ...] = ()

    def options(self) -> _core.ResizeOptions:
        return _core.ResizeOptions(
            self.axes, self.methods, self.scale, self.box, self.scale_sets_size, self.via, self.crop
        )

    def results(self, *operands: Layout) -> list[tuple[str, Shape]]:
        x = operands[0]
        return [(self.dtype or x.dtype, with_sizes("size", x.shape, self.axes, self.size))]


@dataclass(frozen=True, kw_only=True)
class Resize(Resizing, LinearCall):
    name = "resize"

    backward: bool = False

    def prepare(self, *layouts: _core.Layout) -> _core.Call:
        return _core.Call.resize(layouts, self.options(), self.backward)

    def tangent(self) -> Self:
        return replace(self, methods=tuple(_OUTSIDE_VALUE.sub("", m) for m in self.methods))

    def transposed(self, dtype: str, shape: Shape) -> Self:
        return replace(
            self.tangent(),
            size=tuple(shape[axis] for axis in self.axes),
            dtype=dtype,
            backward=not self.backward,
            traced_orders=(),
            caller="",
        )


@dataclass(frozen=True, kw_only=True)
class ResizeWindow(Resizing):
    """`size` is the window's. With `votes`, the block holds labels."""

    name = "resize_window"
    operands = ("block",)

    input_size: tuple[int, ...]
    whole_size: tuple[int, ...]
    ranges: tuple[tuple[int, int], ...]
    votes: bool = False

    def orders(self, *operands: Layout) -> list[Order]:
        """The order is that of the whole arrays, which the lengths of a thin window would hide."""
        longest = [min(max(pair), 2) for pair in zip(self.input_size, self.whole_size, strict=True)]
        return [like_input(operands[0], with_sizes("size", operands[0].shape, self.axes, longest))]

    def prepare(self, *layouts: _core.Layout) -> _core.Call:
        window = _core.Window(self.input_size, self.whole_size, self.ranges)
        make = _core.Call.labels if self.votes else _core.Call.window
        return make(layouts, self.options(), window)
