"""Which axes `tenscale resize` changes, and to what size."""

import argparse
from typing import Any

import numpy as np

from .. import resize
from .._api.arguments import MOST_CHANNELS
from .._files.raster import Raster, Shape

Axes = tuple[int, ...]

#: A stack this many times narrower than it is tall and deep may be one image with its bands last.
SLENDERNESS = 4


def _listed(axes: Axes) -> str:
    return ",".join(map(str, axes))


def array_axes(shape: Shape, size: Shape | None, given: Axes | None) -> Axes:
    """Choose the last axes of a .npy array, unless its channels may be among them."""
    rank = len(shape)
    if given:
        if not all(-rank <= axis < rank for axis in given):
            raise ValueError(f"--axes is {_listed(given)}, but the array has shape {shape}")
        return tuple(axis % rank for axis in given)
    count = len(size) if size else min(rank, 2)
    last = tuple(range(rank - count, rank))
    if count > rank:
        raise ValueError(f"--size has {count} entries, but the array has shape {shape}")
    may_end_in_channels = count < rank and shape[-1] <= MOST_CHANNELS
    if (count == 2 and rank == 3) or (rank > 2 and (not size or may_end_in_channels)):
        raise _ambiguous(shape, last)
    return last


def _ambiguous(shape: Shape, last: Axes) -> ValueError:
    return ValueError(
        f"shape {shape} is ambiguous; add --axes {_listed(tuple(axis - 1 for axis in last))} if "
        f"the channels come last, or --axes {_listed(last)} if they come first"
    )


def image_axes(raster: Raster, size: Shape | None, given: Axes | None) -> Axes:
    """Choose height and width, and for three sizes the depth too. Bands are never resized."""
    counted = [i for i in range(len(raster.shape)) if i != raster.meaning.band_axis]
    free = [i for i in counted if raster.axes[i].kind in ("space", None)]
    if given:
        allowed = tuple(counted.index(i) for i in free)
        if not set(given) <= set(allowed):
            raise ValueError(
                f"--axes is {_listed(given)}; only {_listed(allowed)} of this image can be resized"
            )
        return tuple(counted[axis] for axis in given)
    y, x = raster.plane
    depths = [i for i in free if i not in (y, x)]
    if size and len(size) == 3:
        depths = [i for i in depths if raster.axes[i].kind] or depths
        if len(depths) != 1:
            raise ValueError(
                f"--size has 3 entries, but shape {raster.shape} has no one axis of depth"
            )
        return depths[0], y, x
    # tifffile by default saves an array of (height, width, bands) as a page for each row.
    is_unnamed = y - 1 in depths and not raster.axes[y - 1].kind and raster.band_count == 1
    if is_unnamed:
        width, others = raster.shape[x], min(raster.shape[y - 1 : y + 1])
        if SLENDERNESS * width <= others or width < min(others, MOST_CHANNELS + 1):
            raise _ambiguous(raster.shape, (y, x))
    return y, x


def target(shape: Shape, axes: Axes, given: argparse.Namespace) -> dict[str, Any]:
    """Return the size or scale, as arguments of `resize`."""
    if given.size is not None:
        return {"size": given.size}
    if given.scale is not None:
        return {"scale": given.scale}
    if len(axes) != 2 or not all(shape[axis] for axis in axes):
        raise ValueError(f"--width and --height need two axes of shape {shape}, not {axes}")
    height, width = (shape[axis] for axis in axes)
    if given.width is None:
        return {"size": (given.height, max(1, round(width * given.height / height)))}
    if given.height is None:
        return {"size": (max(1, round(height * given.width / width)), given.width)}
    return {"size": (given.height, given.width)}


def result_shape(shape: Shape, axes: Axes, method: str, how: dict[str, Any]) -> Shape:
    """Resize an empty batch, because each method has its own rounding of a scale."""
    batch = np.empty((0, *shape), np.float32)
    return tuple(resize(batch, method=method, axes=[axis + 1 for axis in axes], **how).shape[1:])
