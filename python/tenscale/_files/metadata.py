"""The entries of `Raster.metadata` that several formats know, and what a resize does to them."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .raster import Raster, Report

ICC_PROFILE = "the colour profile"  # bytes
EXIF = "EXIF"  # exif.Exif
XMP = "XMP"  # bytes
RESOLUTION = "the resolution"  # units.Resolution
ORIENTATION = "the orientation"  # EXIF's number, from 2 to 8
TIMING = "the frames' timing"  # `duration` and `loop`, as Pillow takes them
PLACEMENT = "the scan's place in the world"  # nifti.Placement

#: For each orientation: whether to swap y and x, and then whether to flip y and to flip x.
TURNS = {
    2: (False, False, True),
    3: (False, True, True),
    4: (False, True, False),
    5: (True, False, False),
    6: (True, False, True),
    7: (True, True, True),
    8: (True, True, False),
}


def upright(raster: Raster) -> Raster:
    """Apply the orientation to the pixels."""
    metadata = dict(raster.metadata)
    turn = TURNS.get(metadata.pop(ORIENTATION, None))
    if turn is None:
        return replace(raster, metadata=metadata)
    swap, *flips = turn
    (y, x), pixels, axes = raster.plane, raster.load(), list(raster.axes)
    if swap:
        pixels = pixels.swapaxes(y, x)
        axes[y], axes[x] = replace(axes[x], name="y"), replace(axes[y], name="x")
        if resolution := metadata.get(RESOLUTION):
            metadata[RESOLUTION] = resolution._replace(x=resolution.y, y=resolution.x)
    pixels = np.flip(pixels, tuple(compress((y, x), flips)))
    return raster.with_pixels(np.ascontiguousarray(pixels), axes=axes, metadata=metadata)


def resized(
    raster: Raster, pixels: NDArray[Any], boxes: Mapping[int, tuple[float, float]]
) -> Raster:
    """Describe `pixels`, which cover all of `raster`, or of an axis the box about its centre.

    An entry of the metadata that depends on the size of a pixel has a method `rescaled`. That takes
    the factor by which the pixels grew, for the name of each axis.
    """
    axes, growth = [], {}
    for i, (axis, length) in enumerate(zip(raster.axes, pixels.shape, strict=True)):
        start, stop = boxes.get(i, (0, raster.shape[i]))
        growth[axis.name] = factor = (stop - start) / length if length else 1.0
        offset = axis.offset + axis.scale * (start + (factor - 1) / 2)
        axes.append(replace(axis, scale=axis.scale * factor, offset=offset))
    metadata = {
        name: entry.rescaled(growth) if hasattr(entry, "rescaled") else entry
        for name, entry in raster.metadata.items()
    }
    return raster.with_pixels(pixels, axes=axes, metadata=metadata)


def present(entries: Mapping[str, Any]) -> dict[str, Any]:
    return {name: entry for name, entry in entries.items() if entry}


def report_losses(raster: Raster, kind: str, stored: Collection[str], report: Report) -> None:
    lost = [name for name in raster.metadata if name not in stored]
    no_data = raster.meaning.no_data
    if kind != "TIFF" and no_data is not None and not np.isnan(no_data):
        lost.append(f"the no-data value {no_data:g}")
    if lost:
        report(f"{kind} cannot store {', '.join(lost)}")
