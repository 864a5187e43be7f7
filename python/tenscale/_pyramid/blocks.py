"""The tasks of a pyramid. Each reads from storage and writes whole chunks that are its alone.

So no task holds data for another, and one that a lost worker began can simply run again.
"""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import product
from math import prod
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import zarr
from numpy.typing import NDArray

from .._api.window import resize_labels_window, resize_window, source_window
from .._arrays.threads import one_thread
from .._files import resampling
from .._files.raster import Meaning, Shape, Window, read_checked
from .._files.zarr import read_window

#: A task reads about this much at most, unless one chunk of its result needs more.
BLOCK_BYTES = 64 << 20
#: A copy of less than this would spend its time opening arrays, as with thousands of small planes.
LEAST_COPY_BYTES = 1 << 20


def block_shape(chunk: Shape, wanted: Shape, bytes_per_element: int, most_bytes: int) -> Shape:
    """Grow a chunk by whole chunks towards the `wanted` shape, up to `most_bytes`."""
    block = list(chunk)
    while short := [i for i, length in enumerate(block) if length < wanted[i]]:
        axis = min(reversed(short), key=lambda i: block[i] // chunk[i])
        grown = prod(block) // block[axis] * (block[axis] + chunk[axis])
        if grown * bytes_per_element > most_bytes:
            break
        block[axis] += chunk[axis]
    return tuple(block)


def windows(shape: Shape, block: Shape) -> list[Window]:
    parts = [
        [slice(begin, min(begin + step, length)) for begin in range(0, length, step)]
        for length, step in zip(shape, block, strict=True)
    ]
    return list(product(*parts))


class Target(NamedTuple):
    """An array that is the base divided by `factors`, rounding up."""

    path: Path
    factors: Shape


def copy_block(
    read: Callable[[Window], NDArray[Any]], order: Sequence[int], level: Path, window: Window
) -> None:
    block = read_checked(read, tuple(window[order.index(axis)] for axis in range(len(order))))
    zarr.open_array(level, mode="r+")[window] = block.transpose(order)


def _shrink(
    block: NDArray[Any], meaning: Meaning, dtype: np.dtype[Any], **geometry: Any
) -> NDArray[Any]:
    how = {**geometry, "method": "area", "axes": range(-len(geometry["size"]), 0)}
    with one_thread():
        if meaning.is_labels:
            return resampling.vote(block, meaning, partial(resize_labels_window, **how))
        area = partial(resize_window, **how)
        return resampling.average(block, meaning, area, area, dtype)


def shrink_block(
    base: Path, size: Shape, targets: Sequence[Target], meaning: Meaning, window: Window
) -> None:
    """Read `window` of the base once, and write each target's share of it.

    `size` has the base's last axes, which are those of space. The window starts at multiples of
    all the factors.
    """
    first = len(window) - len(size)
    arrays = [zarr.open_array(target.path, mode="r+") for target in targets]
    shares = [
        tuple(slice(w.start // f, -(-w.stop // f)) for w, f in zip(window, factors, strict=True))
        for _, factors in targets
    ]
    # Where a length is odd, a share's area begins up to one of its pixels before the window.
    needs = [
        source_window(size, array.shape[first:], share[first:], "area")
        for array, share in zip(arrays, shares, strict=True)
    ]
    whole = tuple(
        slice(min(part.start for part in parts), max(part.stop for part in parts))
        for parts in zip(*needs, strict=True)
    )
    block = read_window(base, window[:first] + whole)
    for array, share, need in zip(arrays, shares, needs, strict=True):
        cut = [slice(n.start - w.start, n.stop - w.start) for n, w in zip(need, whole, strict=True)]
        geometry = {"input_size": size, "size": array.shape[first:], "window": share[first:]}
        array[share] = _shrink(
            block[(slice(None),) * first + tuple(cut)], meaning, array.dtype, **geometry
        )
