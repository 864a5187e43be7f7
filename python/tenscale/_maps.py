"""Resizing and unpooling as linear maps, which is all that automatic differentiation needs.

Axes count from the end, so a map also applies to an array with further leading axes.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from . import _core
from ._arguments import with_sizes
from ._libraries import Array
from ._operands import Operand

#: The memory order of a result: the input's, the one that PyTorch suggests for it, or row-major.
LIKE_INPUT, SUGGESTED, ROW_MAJOR = range(3)
#: What an index out of range leads to: nothing, an IndexError, or PyTorch's kinds of error.
SKIP, RAISE, ASSERT = range(3)


_parsed_options = lru_cache(maxsize=256)(_core.ResizeOptions)


def from_the_end(axes: Sequence[int], rank: int) -> tuple[int, ...]:
    return tuple(axis - rank if axis >= 0 else axis for axis in axes)


def unpooled_size(
    lengths: Sequence[Any],
    kernel: Sequence[int],
    stride: Sequence[int],
    padding: Sequence[int],
    given: Sequence[Any] | None,
) -> tuple[Any, ...] | None:
    """Apply the rule that PyTorch and Paddle share. None means that they refuse the size."""
    count = len(lengths)
    usual = [
        (n - 1) * step + width - 2 * pad
        for n, width, step, pad in zip(lengths, kernel, stride, padding, strict=True)
    ]
    if given is not None and len(given) not in (count, count + 2):
        return None
    size = tuple(usual if given is None else given[-count:])
    fits = all(
        m > 0 and n - step < m < n + step for m, n, step in zip(size, usual, stride, strict=True)
    )
    return size if fits else None


def run_resize(
    x: Array,
    shape: Sequence[int],
    how: _core.ResizeOptions,
    backward: bool,
    dtype: object,
    out: Array | None = None,
    row_major: bool = False,
) -> Array:
    source = Operand("grad" if backward else "x", x)
    result, view = source.result(shape, dtype, out, row_major)
    function = _core.resize_backward if backward else _core.resize
    function(source.view, view, how, source.context)
    return result


class Resize(NamedTuple):
    size: tuple[Any, ...]
    axes: tuple[int, ...]
    methods: tuple[str, ...]
    dtype: str
    scale: tuple[float, ...] = ()
    box: tuple[tuple[float, float], ...] = ()
    backward: bool = False
    order: int = LIKE_INPUT

    def transposed(self, input_shape: Sequence[int], input_dtype: str) -> "Resize":
        size = tuple(input_shape[axis] for axis in self.axes)
        return self._replace(size=size, dtype=input_dtype, backward=not self.backward)

    def options(self) -> _core.ResizeOptions:
        return _parsed_options(self.axes, self.methods, self.scale, self.box, False)

    def run(self, x: Array) -> Array:
        shape = with_sizes("size", x.shape, self.axes, self.size)
        return run_resize(
            x, shape, self.options(), self.backward, self.dtype, row_major=self.order == ROW_MAJOR
        )


class Unpool(NamedTuple):
    size: tuple[Any, ...]
    axes: tuple[int, ...]
    on_bad_index: int
    backward: bool = False
    order: int = LIKE_INPUT

    def transposed(self, input_shape: Sequence[int], input_dtype: str) -> "Unpool":
        """The gradient goes to every duplicate, so with duplicates this is not exact."""
        size = tuple(input_shape[axis] for axis in self.axes)
        return Unpool(size, self.axes, SKIP, not self.backward, self.order)

    def run(self, x: Array, indices: Array, out: Array | None = None, all_valid: int = 0) -> Array:
        source, places = Operand("grad" if self.backward else "x", x), Operand("indices", indices)
        shape = (
            places.shape
            if self.backward
            else with_sizes("size", source.shape, self.axes, self.size)
        )
        result, view = source.result(shape, None, out, row_major=self.order == ROW_MAJOR)
        function = _core.max_unpool_backward if self.backward else _core.max_unpool
        check = self.on_bad_index != SKIP and not all_valid
        function(source.view, places.view, view, self.axes, check, all_valid, source.context)
        return result


LinearMap = Resize | Unpool
