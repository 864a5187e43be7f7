"""Divides the resize of a chunked array into tiles that each read about one chunk."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._api.window import resize_window, source_window
from .._arrays.threads import one_thread


@dataclass(frozen=True)
class WholeResize:
    """The checked arguments of a resize. Windows here have a slice for every axis of the array."""

    input_shape: tuple[int, ...]
    shape: tuple[int, ...]
    axes: list[int]
    methods: Sequence[str]
    scale: Sequence[float] | None
    box: Sequence[tuple[float, float]] | None
    input_dtype: np.dtype[Any]
    dtype: object

    def _arguments(self, window: Sequence[slice]) -> dict[str, Any]:
        return {
            "input_size": [self.input_shape[axis] for axis in self.axes],
            "size": [self.shape[axis] for axis in self.axes],
            "window": [window[axis] for axis in self.axes],
            "method": self.methods,
            "scale": self.scale,
            "box": self.box,
        }

    def source(self, axis: int, outputs: slice) -> slice:
        """Return the inputs that `outputs` read along one axis."""
        if axis not in self.axes:
            return outputs
        window = [outputs if other == axis else slice(0, 1) for other in range(len(self.shape))]
        return source_window(**self._arguments(window))[self.axes.index(axis)]

    def compute(self, block: NDArray[Any], window: Sequence[slice]) -> NDArray[Any]:
        # The scheduler already runs one task on each core.
        with one_thread():
            tile = resize_window(block, axes=self.axes, dtype=self.dtype, **self._arguments(window))
        return np.asarray(tile)

    def result_dtype(self) -> np.dtype[Any]:
        """Resize an empty batch, which also refuses now what each task would refuse later."""
        arguments = self._arguments([slice(0, 1)] * len(self.shape))
        lengths = [part.stop - part.start for part in source_window(**arguments)]
        batch = np.empty((0, *lengths), self.input_dtype)
        axes = range(1, batch.ndim)
        empty: NDArray[Any] = resize_window(batch, axes=axes, dtype=self.dtype, **arguments)
        return empty.dtype

    def is_indivisible(self, axis: int) -> bool:
        """OpenCV rounds bytes according to the number of channels, so a tile needs them all."""
        is_opencv = all(name.strip().lower().startswith("opencv.") for name in self.methods)
        return is_opencv and self.input_dtype == np.uint8 and axis > max(self.axes)


class Piece(NamedTuple):
    """What one input chunk gives to a tile's block, along one axis."""

    chunk: int
    in_chunk: slice
    in_block: slice


class Span(NamedTuple):
    """A tile along one axis."""

    outputs: slice
    pieces: list[Piece]


def _cuts(
    whole: WholeResize, axis: int, input_edges: list[int], result_chunks: Sequence[int]
) -> list[int]:
    """Cut at the result's chunks, and also at the input's where a tile would read too much."""
    if whole.is_indivisible(axis):
        return [0, whole.shape[axis]]
    start, stop = 0.0, float(whole.input_shape[axis])
    if whole.box and axis in whole.axes:
        start, stop = whole.box[whole.axes.index(axis)]
    step = (stop - start) / whole.shape[axis]
    seams = sorted(round((edge - start) / step) for edge in input_edges) if step else []
    longest = max(end - begin for begin, end in pairwise(input_edges))
    cuts = {0}
    for begin, end in pairwise(accumulate(result_chunks, initial=0)):
        cuts.add(end)
        if (end - begin) * abs(step) > longest:
            cuts.update(seams[bisect_right(seams, begin) : bisect_left(seams, end)])
    return sorted(cuts)


def _pieces(inputs: slice, edges: list[int]) -> list[Piece]:
    pieces = []
    for chunk in range(bisect_right(edges, inputs.start) - 1, bisect_left(edges, inputs.stop)):
        begin, end = max(inputs.start, edges[chunk]), min(inputs.stop, edges[chunk + 1])
        if begin < end:
            in_chunk = slice(begin - edges[chunk], end - edges[chunk])
            pieces.append(Piece(chunk, in_chunk, slice(begin - inputs.start, end - inputs.start)))
    return pieces


def spans(
    whole: WholeResize, axis: int, input_chunks: Sequence[int], result_chunks: Sequence[int]
) -> list[Span]:
    """Return the tiles along one axis, in order."""
    edges = list(accumulate(input_chunks, initial=0))
    parts = [slice(*ends) for ends in pairwise(_cuts(whole, axis, edges, result_chunks))]
    return [Span(part, _pieces(whole.source(axis, part), edges)) for part in parts]
