"""An array as a list of pieces, and the steps that turn one such list into another."""

from collections.abc import Sequence
from functools import lru_cache
from math import prod
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from .pieces import (
    CHANNEL,
    COLUMN,
    FRAME,
    ROW,
    Level,
    Numbers,
    Piece,
    Source,
    Unfusable,
    aligned,
    along,
    shifted,
    within,
)

_STRIDE = attrgetter("stride")
_BASIC_INDICES = frozenset((int, slice, type(None), type(...)))
_ORIGIN = (0, 0, 0, 0)


def row_major(shape: Sequence[int]) -> list[int]:
    strides = [1] * len(shape)
    for axis in range(len(shape) - 1, 0, -1):
        strides[axis - 1] = strides[axis] * shape[axis]
    return strides


class Recipe(NamedTuple):
    """The pieces cover the array. A piece may overwrite earlier constants, but never an image."""

    shape: tuple[int, ...]
    dtype: str
    pieces: Sequence[Piece]

    def axis(self, axis: int) -> int:
        if not -len(self.shape) <= axis < len(self.shape):
            raise Unfusable
        return axis % len(self.shape)

    def _with_length(self, axis: int, length: int, pieces: Sequence[Piece]) -> "Recipe":
        return Recipe((*self.shape[:axis], length, *self.shape[axis + 1 :]), self.dtype, pieces)

    def _aligned(self, axis: int) -> tuple[int, int, list[Piece]]:
        inner, length = prod(self.shape[axis + 1 :]), self.shape[axis]
        return inner, length, [part for p in self.pieces for part in along(p, inner, length)]

    def reshaped(self, shape: Sequence[int]) -> "Recipe":
        count, known = prod(self.shape), abs(prod(shape))
        lengths = tuple(count // known if n == -1 and known else int(n) for n in shape)
        if prod(lengths) != count or min(lengths, default=1) < 1:
            raise Unfusable
        return Recipe(lengths, self.dtype, self.pieces)

    def permuted(self, order: Sequence[int]) -> "Recipe":
        order = [self.axis(axis) for axis in order]
        if sorted(order) != list(range(len(self.shape))):
            raise Unfusable
        shape = tuple(self.shape[axis] for axis in order)
        old, new = row_major(self.shape), dict(zip(order, row_major(shape), strict=True))
        strides = [(old[axis], new[axis]) for axis, n in enumerate(self.shape) if n > 1]
        pieces = self.pieces
        for stride, _ in strides:
            pieces = [part for piece in pieces for part in aligned(piece, stride)]

        def moved(distance: int) -> int:
            total = 0
            for before, after in strides:
                total += distance // before * after
                distance %= before
            return total

        def permuted(piece: Piece) -> Piece:
            levels = (Level(size, moved(stride), *rest) for size, stride, *rest in piece.levels)
            return piece.moved(moved(piece.offset), tuple(sorted(levels, key=_STRIDE)))

        return Recipe(shape, self.dtype, [permuted(piece) for piece in pieces])

    def with_axis_moved(self, axis: int, destination: int) -> "Recipe":
        order = list(range(len(self.shape)))
        order.insert(self.axis(destination), order.pop(self.axis(axis)))
        return self.permuted(order)

    def with_new_axis(self, axis: int) -> "Recipe":
        if not -len(self.shape) - 1 <= axis <= len(self.shape):
            raise Unfusable
        axis %= len(self.shape) + 1
        return Recipe((*self.shape[:axis], 1, *self.shape[axis:]), self.dtype, self.pieces)

    def squeezed(self, axis: int | None) -> "Recipe":
        axes = range(len(self.shape)) if axis is None else [self.axis(axis)]
        return self.reshaped([n for at, n in enumerate(self.shape) if n > 1 or at not in axes])

    def narrowed(self, axis: int, start: int, stop: int) -> "Recipe":
        if not 0 <= start < stop <= (length := self.shape[axis]):
            raise Unfusable
        if stop - start == length:
            return self
        inner = prod(self.shape[axis + 1 :])
        is_outermost = inner * length == prod(self.shape)
        low, high = start * inner, stop * inner
        pieces = []
        for piece in self.pieces:
            # Taking one image from a long stack must not cost a split of every other.
            if is_outermost and (piece.offset >= high or (end := piece.end) <= low):
                continue
            if is_outermost and piece.offset >= low and end <= high:
                pieces.append(piece.moved(piece.offset - low))
                continue
            for part in along(piece, inner, length):
                for kept in within(part, inner, length, start, stop):
                    pieces.append(shifted(kept, inner, length, stop - start, -start))
        return self._with_length(axis, stop - start, pieces)

    def _widened(self, axis: int, new_length: int, start: int) -> "Recipe":
        """Put the array at `start` of a longer axis. The caller covers the rest."""
        if new_length == self.shape[axis]:
            return self
        if prod(self.shape[:axis]) == 1:
            distance = start * prod(self.shape[axis + 1 :])
            pieces = [piece.moved(piece.offset + distance) for piece in self.pieces]
        else:
            inner, length, parts = self._aligned(axis)
            pieces = [shifted(part, inner, length, new_length, start) for part in parts]
        return self._with_length(axis, new_length, pieces)

    def _region(self, key: Any) -> tuple[list[tuple[int, int]], list[int]]:
        """Return the span that a basic index takes of each axis, and the shape that it gives."""
        keys = key if type(key) is tuple else (key,)
        spans: list[tuple[int, int]] = []
        shape: list[int] = []
        if not _BASIC_INDICES.issuperset(map(type, keys)) or keys.count(...) > 1:
            raise Unfusable
        if (unnamed := len(self.shape) - len(keys) + keys.count(None) + keys.count(...)) < 0:
            raise Unfusable
        for k in keys if ... in keys else (*keys, ...):
            if k is None:
                shape.append(1)
            elif k is ...:
                lengths = self.shape[len(spans) : len(spans) + unnamed]
                spans += [(0, length) for length in lengths]
                shape += lengths
            elif type(k) is slice:
                start, stop, step = k.indices(self.shape[len(spans)])
                if step != 1 or start >= stop:
                    raise Unfusable
                spans.append((start, stop))
                shape.append(stop - start)
            elif -(length := self.shape[len(spans)]) <= k < length:
                spans.append((k % length, k % length + 1))
            else:
                raise Unfusable
        return spans, shape

    def _cut(self, spans: Sequence[tuple[int, int]]) -> "Recipe":
        for axis, (start, stop) in enumerate(spans):
            if stop - start != self.shape[axis]:
                self = self.narrowed(axis, start, stop)
        return self

    def indexed(self, key: Any) -> "Recipe":
        # The processors take each image and each tile out of a stack in this way.
        if type(key) is int and key >= 0 and self.shape:
            return Recipe(self.shape[1:], self.dtype, self.narrowed(0, key, key + 1).pieces)
        spans, shape = self._region(key)
        return Recipe(tuple(shape), self.dtype, self._cut(spans).pieces)

    def assigned(self, key: Any, value: "Recipe") -> "Recipe":
        spans, shape = self._region(key)
        if value.dtype != self.dtype:
            raise Unfusable
        value = value.expanded(shape)
        if prod(shape) == prod(self.shape):
            return Recipe(self.shape, self.dtype, value.pieces)
        value = Recipe(tuple([stop - start for start, stop in spans]), self.dtype, value.pieces)
        strides = row_major(self.shape)
        low = sum([start * stride for (start, _), stride in zip(spans, strides, strict=True)])
        high = sum([(stop - 1) * stride for (_, stop), stride in zip(spans, strides, strict=True)])
        if high - low < prod(shape):
            value = Recipe(self.shape, self.dtype, [p.moved(p.offset + low) for p in value.pieces])
        else:
            for axis in reversed(range(len(spans))):
                value = value._widened(axis, self.shape[axis], spans[axis][0])
        images = [p for p in self.pieces if p.source and p.offset <= high and p.end > low]
        if images and Recipe(self.shape, self.dtype, images)._cut(spans).pieces:
            raise Unfusable
        return Recipe(self.shape, self.dtype, [*self.pieces, *value.pieces])

    def expanded(self, shape: Sequence[int]) -> "Recipe":
        if tuple(shape) == self.shape:
            return self
        if len(shape) < len(self.shape):
            raise Unfusable
        if not self.shape and self.pieces[-1].source is None and min(shape) > 0:
            return constant(shape, self.dtype, self.pieces[-1].shift[0])
        self = Recipe((1,) * (len(shape) - len(self.shape)) + self.shape, self.dtype, self.pieces)
        for axis, length in enumerate(shape):
            if length in (-1, self.shape[axis]):
                continue
            if self.shape[axis] != 1 or length < 1:
                raise Unfusable
            copies = Level(length, prod(self.shape[axis + 1 :]))
            pieces = [
                piece.moved(piece.offset, tuple(sorted((*piece.levels, copies), key=_STRIDE)))
                for piece in self._widened(axis, length, 0).pieces
            ]
            self = self._with_length(axis, length, pieces)
        return self

    def flipped(self, axis: int) -> "Recipe":
        inner, length, parts = self._aligned(self.axis(axis))
        pieces = []
        for piece in parts:
            origin, levels = list(piece.origin), list(piece.levels)
            first = last = piece.offset // inner % length
            for number, (size, stride, source_axis, step) in enumerate(levels):
                if inner <= stride < inner * length:
                    last += (size - 1) * (stride // inner)
                    origin[source_axis] += (size - 1) * step
                    levels[number] = Level(size, stride, source_axis, -step)
            offset = piece.offset + (length - 1 - last - first) * inner
            pieces.append(piece._replace(origin=tuple(origin), offset=offset, levels=tuple(levels)))
        return Recipe(self.shape, self.dtype, pieces)

    def padded(self, widths: Sequence[Sequence[int]], value: float) -> "Recipe":
        """`widths` holds the padding before and after each axis."""
        for axis, (before, after) in enumerate(widths):
            if min(before, after) < 0:
                raise Unfusable
            if before or after:
                shapes = [self._with_length(axis, n, ()).shape for n in (before, after)]
                first, last = (constant(shape, self.dtype, value) for shape in shapes)
                self = joined([part for part in (first, self, last) if part.shape[axis]], axis)
        return self

    def as_floats(self) -> "Recipe":
        if self.dtype not in ("uint8", "float32"):
            raise Unfusable
        return Recipe(self.shape, "float32", self.pieces)

    def scaled(self, scale: Numbers, shift: Numbers, axis: int = -3) -> "Recipe":
        """Return `self * scale + shift` in float32. Each has one number, or one for each entry."""
        if self.dtype not in ("uint8", "float32"):
            raise Unfusable
        if len(scale) == len(shift) == 1:
            return Recipe(self.shape, "float32", [p.scaled(scale, shift) for p in self.pieces])
        axis = self.axis(axis)
        inner, length = prod(self.shape[axis + 1 :]), self.shape[axis]
        if not {len(scale), len(shift)} <= {1, length}:
            raise Unfusable
        channels, pieces = (length, inner, CHANNEL, 1), []
        for piece in self.pieces:
            for part in along(piece, inner, length):
                if channels in part.levels and len(part.scale) == length:
                    pieces.append(part.scaled(scale, shift))
                    continue
                for entry in range(length):
                    terms = (scale[entry % len(scale)],), (shift[entry % len(shift)],)
                    planes = within(part, inner, length, entry, entry + 1)
                    pieces += (plane.scaled(*terms) for plane in planes)
        return Recipe(self.shape, "float32", pieces)

    def normalized(self, rescale: float, mean: Any, std: Any) -> "Recipe":
        """Return `(self * rescale - mean) / std`, for channels before the rows."""
        means, stds = (tuple(x) if isinstance(x, list | tuple) else (x,) for x in (mean, std))
        return self.scaled(*_affine(rescale, means, stds))

    def resized(self, size: Sequence[int], method: str) -> "Recipe":
        """Resize the last two axes of bytes."""
        if self.dtype != "uint8" or len(self.shape) < 3 or len(size) != 2 or min(size) < 1:
            raise Unfusable
        channels, height, width = self.shape[-3:]
        shape = (*self.shape[:-2], int(size[0]), int(size[1]))
        if shape == self.shape:
            return self
        plain, resized = _image_levels(self.shape), _image_levels(shape)
        old, new = prod(self.shape[-3:]), prod(shape[-3:])
        pieces = []
        for piece in self.pieces:
            parent, (frame, channel, top, left), offset, levels = piece.merged()[:4]
            outer = levels[len(plain) :]
            if (
                parent is None
                or levels[: len(plain)] != plain
                or offset % old
                or any(level.stride % old or level.axis != FRAME for level in outer)
            ):
                # The images are more than boxes of a source, so their bytes are made first.
                frames = (prod(self.shape[:-3]), channels, height, width)
                return of_source(Source(frames, self), self.shape).resized(size, method)
            box = (top, left, height, width)
            # A source may be computed whole, so it has only the frames that are used.
            before = -sum(min((level.size - 1) * level.step, 0) for level in outer)
            count = 1 + sum((level.size - 1) * abs(level.step) for level in outer)
            made = (count, parent.shape[CHANNEL], *shape[-2:])
            source = Source(made, None, parent, box, method, frame - before)
            levels = resized + tuple(Level(n, s // old * new, a, step) for n, s, a, step in outer)
            origin = (before, channel, 0, 0)
            pieces.append(Piece(source, origin, offset // old * new, levels, *piece[4:]))
        return Recipe(shape, self.dtype, pieces)


@lru_cache(maxsize=64)
def _affine(rescale: float, mean: Numbers, std: Numbers) -> tuple[Numbers, Numbers]:
    """The libraries round the mean and the deviation to float32."""
    if not all(isinstance(number, int | float) for number in (rescale, *mean, *std)):
        raise Unfusable
    if not (mean and std and all(std)) or len({len(mean), len(std)} - {1}) > 1:
        raise Unfusable
    means, stds = np.array(np.broadcast_arrays(mean, std), np.float32).astype(float)
    return tuple((rescale / stds).tolist()), tuple((-means / stds).tolist())


def _image_levels(shape: Sequence[int]) -> tuple[Level, ...]:
    channels, height, width = shape[-3:]
    levels = (
        Level(width, 1, COLUMN, 1),
        Level(height, width, ROW, 1),
        Level(channels, height * width, CHANNEL, 1),
    )
    return tuple(level for level in levels if level.size > 1)


def of_source(source: Source, shape: Sequence[int]) -> Recipe:
    frames, channels = source.shape[:2]
    levels = _image_levels(source.shape)
    if frames > 1:
        levels += (Level(frames, prod(source.shape[1:]), FRAME, 1),)
    piece = Piece(source, _ORIGIN, 0, levels, (1.0,) * channels, (0.0,) * channels)
    return Recipe(tuple(shape), "uint8", [piece])


def constant(shape: Sequence[int], dtype: str, value: float) -> Recipe:
    if dtype != "float32" and not (0 <= value <= 255 and value == int(value)):
        raise Unfusable
    levels = (Level(count, 1),) if (count := prod(shape)) > 1 else ()
    return Recipe(tuple(shape), dtype, [Piece(None, _ORIGIN, 0, levels, (1.0,), (value,))])


def joined(recipes: Sequence[Recipe], axis: int) -> Recipe:
    first = recipes[0]
    axis = first.axis(axis)
    kinds = {(r.dtype, len(r.shape), r.shape[:axis], r.shape[axis + 1 :]) for r in recipes}
    if len(kinds) > 1:
        raise Unfusable
    length, start = sum(recipe.shape[axis] for recipe in recipes), 0
    pieces: list[Piece] = []
    for recipe in recipes:
        pieces += recipe._widened(axis, length, start).pieces
        start += recipe.shape[axis]
    return first._with_length(axis, length, pieces)


def stacked(recipes: Sequence[Recipe], axis: int = 0) -> Recipe:
    return joined([recipe.with_new_axis(axis) for recipe in recipes], axis)
