"""By how much each level of a pyramid shrinks each axis."""

from collections.abc import Sequence
from math import sqrt

from .._files.raster import Axis, Shape
from .._files.units import METRES

#: By default, the last level is the first with no longer axis of space.
OVERVIEW_LENGTH = 256
#: An axis is halved with the finest one if that leaves the voxels closer to cubes than not.
MOST_COARSENESS = sqrt(2)


def shrunk(shape: Shape, factors: Shape) -> Shape:
    return tuple(-(-length // factor) for length, factor in zip(shape, factors, strict=True))


def _pixel_sizes(axes: Sequence[Axis]) -> dict[int, float]:
    """Return the sizes along the axes of space, in one unit."""
    space = {i: axis for i, axis in enumerate(axes) if axis.kind == "space"}
    units = [METRES[axis.unit] for axis in space.values() if axis.unit in METRES] or [1.0]
    stated = {
        i: abs(axis.scale) * METRES.get(axis.unit or "", units[-1])
        for i, axis in space.items()
        if axis.scale and (axis.unit or axis.scale != 1 or not any(a.unit for a in space.values()))
    }
    # An axis without a size beside calibrated ones is halved from the start.
    return {i: stated.get(i, min(stated.values(), default=1.0)) for i in space}


def level_factors(shape: Shape, axes: Sequence[Axis], count: int | None) -> list[Shape]:
    """Return the powers of two by which at most `count` levels divide `shape`, rounding up."""
    sizes = _pixel_sizes(axes)
    last_length = OVERVIEW_LENGTH if count is None else 1
    levels = [(1,) * len(shape)]
    while len(levels) != count:
        factors, lengths = levels[-1], shrunk(shape, levels[-1])
        if max(lengths[i] for i in sizes) <= last_length:
            break
        current = {i: size * factors[i] for i, size in sizes.items() if lengths[i] > 1}
        halved = {
            i for i, size in current.items() if size <= MOST_COARSENESS * min(current.values())
        }
        levels.append(tuple(2 * f if i in halved else f for i, f in enumerate(factors)))
    return levels
