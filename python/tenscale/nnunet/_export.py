"""Turns logits into a segmentation at the scan's size, without holding the enlarged logits."""

import math
from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import resize_argmax, resize_threshold, resize_window, source_window
from ._images import Resampling, spline

_TILE_BYTES = 4 << 20
_SPACE = (-3, -2, -1)


def _classes(logits: NDArray[Any], size: Sequence[int], method: str) -> NDArray[Any]:
    result = np.empty(size, np.min_scalar_type(len(logits) - 1))
    # nnU-Net rounds the enlarged logits to their type, where the first of two close ones wins. So
    # a tile of them is stored, which a fused argmax would not round.
    side = max(math.isqrt(_TILE_BYTES // (len(logits) * size[2] * logits.itemsize)), 1)
    for z, y in product(range(0, size[0], side), range(0, size[1], side)):
        window = (slice(z, z + side), slice(y, y + side), slice(None))
        resize = (logits.shape[1:], size, window, method)
        tile = resize_window(logits[:, *source_window(*resize)], *resize, axes=_SPACE)
        result[window] = resize_argmax(tile, tile.shape[1:], "nearest", axis=0, dtype=result.dtype)
    return result


def _regions(
    logits: NDArray[Any], size: Sequence[int], method: str, labels: Sequence[int]
) -> NDArray[Any]:
    """A later region is painted over an earlier one."""
    result = np.zeros(size, np.min_scalar_type(max(labels)))
    for region, label in zip(logits, labels, strict=True):
        result[resize_threshold(region, size, method, axes=_SPACE)] = label
    return result


def segment(logits: NDArray[Any], how: Resampling, regions: Sequence[int] | None) -> NDArray[Any]:
    """`regions` has the label of each channel, if the channels are not exclusive classes.

    Slices must be picked and not blended, since they are picked after the decision.
    """
    size, method = how.shape_between(logits)[1:], spline(how.order)
    if regions is None:
        slices = _classes(logits, size, method)
    else:
        slices = _regions(logits, size, method, regions)
    return how.across_slices(slices, slices.dtype)
