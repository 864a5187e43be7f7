"""The geometry of `tenscale resize` for a scan, in which every point must keep its place."""

import argparse
import math
from typing import Any

import numpy as np

from .. import resize
from .._files.raster import MOST_PIXELS, Raster
from .._files.units import METRES
from .geometry import Axes, result_shape, target

#: A header holds its spacing in float32, so extents this close are the same.
SAME_EXTENT = 1e-6


def scan_axes(raster: Raster, given: argparse.Namespace) -> Axes:
    """Choose the axes of space. NIfTI lists them with x first, and the raster has x last."""
    space = [i for i, axis in enumerate(raster.axes) if axis.kind == "space"][::-1]
    if given.axes:
        if not set(given.axes) <= set(range(len(space))):
            raise ValueError(f"--axes holds {given.axes}; a scan's are 0 to {len(space) - 1}")
        space = [space[axis] for axis in given.axes]
    if given.width is not None or given.height is not None:
        return tuple(space[::-1]) if given.axes else raster.plane
    return tuple(space[: len(given.size)] if given.size and not given.axes else space)


def _check_centred(method: str) -> None:
    """A ramp shows where a method samples, since its values are the positions."""
    positions = resize(np.arange(120.0), 200, method)
    centres = (np.arange(200) + 0.5) * 0.6 - 0.5
    # This part is clear of the edge, and off the middle, where every method agrees.
    if abs(np.mean((positions - centres)[25:75])) > 0.01:
        raise ValueError(
            f"--method {method} does not sample at the voxels' centres, so it would move the scan; "
            "use one that does, such as cubic or scipy.zoom,grid_mode,mode=nearest"
        )


def _grid(length: int, step: float) -> tuple[int, tuple[float, float]]:
    """Return how many steps cover an axis, and their box.

    The box is centred, so that no voxel's centre lies outside, whichever way the axis points.
    """
    if length > step * MOST_PIXELS:
        raise ValueError(f"--spacing gives more than the limit of {MOST_PIXELS:,} voxels")
    count = max(math.floor(length / step + 0.5), 1)
    if math.isclose(count * step, length, rel_tol=SAME_EXTENT):
        return count, (0, length)
    return count, ((length - count * step) / 2, (length + count * step) / 2)


def _to_spacing(raster: Raster, axes: Axes, given: argparse.Namespace) -> dict[str, Any]:
    spacing = given.spacing * len(axes) if len(given.spacing) == 1 else given.spacing
    if len(spacing) != len(axes) or not all(0 < entry < math.inf for entry in spacing):
        raise ValueError(
            f"--spacing is {','.join(f'{entry:g}' for entry in given.spacing)}; "
            f"it needs one positive number, or one for each of {len(axes)} axes"
        )
    grids = []
    for i, new in zip(axes, spacing, strict=True):
        axis = raster.axes[i]
        old = axis.scale * METRES[axis.unit or "millimeter"] / METRES["millimeter"]
        if not 0 < old < math.inf:
            raise ValueError(f"its spacing along {axis.name} is {old:g}; give --size or --scale")
        grids.append(_grid(raster.shape[i], new / old))
    size, box = zip(*grids, strict=True)
    if not any(start for start, _ in box):
        return {"size": size}
    if "." in given.method.partition(",")[0]:
        raise ValueError(
            f"--method {given.method} cannot reach a spacing that does not divide the scan; "
            "use nearest, linear, cubic, lanczos or area, or give --size"
        )
    return {"size": size, "box": box}


def scan_target(raster: Raster, axes: Axes, given: argparse.Namespace) -> dict[str, Any]:
    """Return the size, and a box if the extent changes, as arguments of `resize`."""
    _check_centred(given.method)
    if given.spacing is not None:
        return _to_spacing(raster, axes, given)
    # Some libraries sample by a scale, and so cover another extent than their size implies.
    shape = result_shape(raster.shape, axes, given.method, target(raster.shape, axes, given))
    return {"size": [shape[i] for i in axes]}
