"""Sampling at points and in boxes. These calls have a fixed rank."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from .. import _core
from .._arrays.call import Array, Call, LinearCall
from .._arrays.layout import Layout, Order, Shape, like_input

#: In the order of the core's enums.
MODES = ("nearest", "bilinear", "bicubic")
PADDINGS = ("zeros", "border", "reflection")
#: The core's limit for each side of a box.
MOST_BINS = 1 << 14


@dataclass(frozen=True, kw_only=True)
class _GridSettings(Call):
    mode: str
    padding: str
    align_corners: bool

    def _prepare(
        self, layouts: Sequence[_core.Layout], wanted: tuple[bool, bool] | None
    ) -> _core.Call:
        mode, padding = MODES.index(self.mode), PADDINGS.index(self.padding)
        return _core.Call.grid(layouts, mode, padding, self.align_corners, wanted)


@dataclass(frozen=True, kw_only=True)
class GridSample(_GridSettings):
    name = "grid_sample"
    operands = ("x", "grid")
    differentiable = 2

    def results(self, *operands: Layout) -> list[tuple[str, Shape]]:
        x, grid = operands
        return [(x.dtype, (*x.shape[:2], *grid.shape[1:-1]))]

    def prepare(self, *layouts: _core.Layout) -> _core.Call:
        return self._prepare(layouts, None)

    def backward(self, of_x: bool, of_grid: bool) -> "GridSampleBackward":
        return GridSampleBackward(
            mode=self.mode,
            padding=self.padding,
            align_corners=self.align_corners,
            wanted=(of_x, of_grid),
        )

    def gradient(self, dtype: str, shape: Shape, wanted: tuple[bool, ...]) -> Call:
        return self.backward(*wanted)

    def saved(self, operands: Sequence[Array], results: Sequence[Array]) -> Sequence[Array]:
        return operands


@dataclass(frozen=True, kw_only=True)
class GridSampleBackward(_GridSettings):
    """A gradient that is not wanted comes back empty."""

    name = "grid_sample_backward"
    operands = ("grad", "x", "grid")
    result_count = 2

    wanted: tuple[bool, bool]

    def results(self, *operands: Layout) -> list[tuple[str, Shape]]:
        pairs = zip(operands[1:], self.wanted, strict=True)
        return [(x.dtype, x.shape if wanted else (0,)) for x, wanted in pairs]

    def orders(self, *operands: Layout) -> list[Order]:
        pairs = zip(operands[1:], self.wanted, strict=True)
        return [like_input(x, x.shape) if wanted else (0,) for x, wanted in pairs]

    def prepare(self, *layouts: _core.Layout) -> _core.Call:
        return self._prepare(layouts, self.wanted)


@dataclass(frozen=True, kw_only=True)
class RoiAlign(LinearCall):
    """`size` holds the bins, or backward the samples, height and width of the input."""

    name = "roi_align"
    operands = ("x", "boxes")
    takes_further_batch = False

    spatial_scale: float
    sampling_ratio: int
    aligned: bool
    backward: bool = False

    def results(self, *operands: Layout) -> list[tuple[str, Shape]]:
        x, boxes = operands
        count = self.size[0] if self.backward else boxes.shape[0]
        return [(x.dtype, (count, x.shape[1], *self.size[-2:]))]

    def prepare(self, *layouts: _core.Layout) -> _core.Call:
        return _core.Call.roi(
            layouts, self.spatial_scale, self.sampling_ratio, self.aligned, self.backward
        )

    def transposed(self, dtype: str, shape: Shape) -> Self:
        size = tuple(shape[2:]) if self.backward else (shape[0], *shape[2:])
        return replace(self, size=size, backward=not self.backward, traced_orders=(), caller="")
