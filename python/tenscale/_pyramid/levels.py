"""The shapes of a pyramid's levels, and the OME-Zarr metadata that places them."""

from collections.abc import Sequence
from typing import Any

from .axes import Axis

Shape = tuple[int, ...]

#: By default, the last level is the first with no longer axis of space.
OVERVIEW_LENGTH = 256


def level_shapes(shape: Shape, axes: Sequence[Axis], count: int | None) -> list[Shape]:
    """Halve the axes of space, rounding up, for at most `count` levels."""
    space = [i for i, axis in enumerate(axes) if axis.kind == "space"]
    last_length = OVERVIEW_LENGTH if count is None else 1
    shapes = [shape]
    while len(shapes) != count and max(shapes[-1][i] for i in space) > last_length:
        shapes.append(tuple((n + 1) // 2 if i in space else n for i, n in enumerate(shapes[-1])))
    return shapes


def _placement(axes: Sequence[Axis], finest: Shape, shape: Shape) -> list[dict[str, Any]]:
    """All levels cover the same extent, and coordinates are those of pixel centres."""
    scales = [axis.scale * (n / m) for axis, n, m in zip(axes, finest, shape, strict=True)]
    offsets = [a.offset + (scale - a.scale) / 2 for a, scale in zip(axes, scales, strict=True)]
    return [{"type": "scale", "scale": scales}, {"type": "translation", "translation": offsets}]


def multiscale(
    name: str, axes: Sequence[Axis], shapes: Sequence[Shape], labels: bool
) -> dict[str, Any]:
    return {
        "name": name,
        "type": "mode" if labels else "area",
        "axes": [
            {"name": axis.name, "type": axis.kind} | ({"unit": axis.unit} if axis.unit else {})
            for axis in axes
        ],
        "datasets": [
            {"path": str(level), "coordinateTransformations": _placement(axes, shapes[0], shape)}
            for level, shape in enumerate(shapes)
        ],
    }
