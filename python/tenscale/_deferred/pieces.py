"""Strided blocks of a row-major array, and where in an image their values come from."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import cycle
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from .recipe import Recipe

#: The axes of a source. A level with step 0 repeats its values, whatever its axis.
FRAME, CHANNEL, ROW, COLUMN = range(4)
Numbers = tuple[float, ...]


class Unfusable(Exception):
    """The pieces cannot express this step, so its library must run it."""


@dataclass(eq=False, slots=True)
class Source:
    """Bytes of shape (frames, channels, rows, columns). They are given, or made from a `parent`."""

    shape: tuple[int, ...]
    #: An array of that shape, a Pillow image, or a recipe that has as many elements.
    given: "Any | Recipe" = None
    parent: "Source | None" = None
    #: The (top, left, height, width) of the parent that `method` resizes.
    box: tuple[int, int, int, int] | None = None
    method: str = "nearest"
    #: The frame of the parent that is frame 0 here.
    first_frame: int = 0
    #: The bytes, for each device that they have been brought to.
    pixels: dict[str, Any] = field(default_factory=dict)


class Level(NamedTuple):
    """A loop that advances by `stride` in the array, and by `step` along `axis` of the source."""

    size: int
    stride: int
    axis: int = FRAME
    step: int = 0


class Piece(NamedTuple):
    """Its values are `byte * scale + shift`, or without a source just `shift[0]`."""

    source: Source | None
    #: The place in the source of the element at `offset`.
    origin: tuple[int, ...]
    offset: int
    #: Innermost first. Each is longer than 1, and its stride exceeds the reach of those before it.
    levels: tuple[Level, ...]
    #: One number for each channel of the source.
    scale: Numbers
    shift: Numbers

    @property
    def end(self) -> int:
        """An offset beyond all of its elements."""
        return self.offset + (self.levels[-1][0] * self.levels[-1][1] if self.levels else 1)

    def moved(self, offset: int, levels: tuple[Level, ...] | None = None) -> "Piece":
        levels = self.levels if levels is None else levels
        return Piece(self.source, self.origin, offset, levels, self.scale, self.shift)

    def scaled(self, scale: Numbers, shift: Numbers) -> "Piece":
        """Each has one number, or one for each channel of the source."""
        return Piece(*self[:4], *_composed(self.scale, self.shift, scale, shift))

    def part(self, number: int, start: int, stop: int) -> "Piece":
        """Keep these turns of level `number`."""
        _, stride, axis, step = self.levels[number]
        kept = (Level(stop - start, stride, axis, step),) if stop - start > 1 else ()
        origin = list(self.origin)
        origin[axis] += start * step
        levels = self.levels[:number] + kept + self.levels[number + 1 :]
        offset = self.offset + start * stride
        return Piece(self.source, tuple(origin), offset, levels, self.scale, self.shift)

    def merged(self) -> "Piece":
        """Join neighbouring levels that act as one."""
        levels: list[Level] = []
        for level in self.levels:
            if levels:
                size, stride, axis, step = levels[-1]
                if level[1:] == (size * stride, axis, size * step):
                    levels[-1] = Level(size * level.size, stride, axis, step)
                    continue
            levels.append(level)
        return self.moved(self.offset, tuple(levels))


@lru_cache(maxsize=256)
def _composed(
    scale: Numbers, shift: Numbers, factors: Numbers, addends: Numbers
) -> tuple[Numbers, Numbers]:
    scale = tuple(a * b for a, b in zip(scale, cycle(factors)))
    shift = tuple(a * b + c for a, b, c in zip(shift, cycle(factors), cycle(addends)))
    # The core divides by the scale, and takes only finite numbers.
    if not (all(1e-30 < abs(a) < 1e30 for a in scale) and all(abs(a) < 1e30 for a in shift)):
        raise Unfusable
    return scale, shift


def aligned(piece: Piece, period: int) -> list[Piece]:
    """Split `piece` until each level stays within a period, or advances by whole periods."""
    reach = piece.offset % period
    for number, (size, stride, axis, step) in enumerate(piece.levels):
        if stride % period == 0:
            continue
        if reach + (size - 1) * stride < period:
            reach += (size - 1) * stride
            continue
        turns, first = period // stride, piece.offset % period // stride
        if period % stride or reach // stride != first:
            raise Unfusable
        if first == 0 and size % turns == 0:
            halves = (
                Level(turns, stride, axis, step),
                Level(size // turns, period, axis, step * turns),
            )
            levels = piece.levels[:number] + halves + piece.levels[number + 1 :]
            return aligned(piece.moved(piece.offset, levels), period)
        cut = turns - first if first else size - size % turns
        head, tail = piece.part(number, 0, cut), piece.part(number, cut, size)
        return aligned(head, period) + aligned(tail, period)
    return [piece]


def along(piece: Piece, inner: int, length: int) -> list[Piece]:
    """Align `piece` with both ends of an axis of `length`, whose stride is `inner`."""
    halves = aligned(piece, inner) if inner > 1 else [piece]
    if len(halves) == 1:
        return aligned(halves[0], inner * length)
    return [part for half in halves for part in aligned(half, inner * length)]


def within(piece: Piece, inner: int, length: int, start: int, stop: int) -> Iterator[Piece]:
    """Yield what lies from `start` to `stop` on an axis that `piece` is aligned with."""
    first = piece.offset // inner % length
    reach = inner_reach = outermost = 0
    for number, (size, stride, _, _) in enumerate(piece.levels):
        if inner <= stride < inner * length:
            outermost, inner_reach = number, reach
            reach += (size - 1) * (stride // inner)
    if start <= first and first + reach < stop:
        yield piece
    elif first < stop and first + reach >= start:
        size, pitch = piece.levels[outermost].size, piece.levels[outermost].stride // inner
        # The turns from `begin` to `end` lie wholly inside. One on either side may be cut.
        begin = min(max(-((first - start) // pitch), 0), size)
        end = min(max((stop - 1 - first - inner_reach) // pitch + 1, begin), size)
        if begin < end:
            yield piece.part(outermost, begin, end)
        for turn in (begin - 1, end) if inner_reach else ():
            if 0 <= turn < size:
                yield from within(piece.part(outermost, turn, turn + 1), inner, length, start, stop)


def shifted(piece: Piece, inner: int, length: int, new_length: int, distance: int) -> Piece:
    """Move `piece` along an axis that it is aligned with, and which gets a new length."""
    old, new = inner * length, inner * new_length
    outer, rest = divmod(piece.offset, old)
    levels = piece.levels
    if levels and levels[-1].stride >= old:
        levels = tuple(
            level if level[1] < old else Level(level[0], level[1] // old * new, level[2], level[3])
            for level in levels
        )
    return piece.moved(outer * new + rest + distance * inner, levels)
