"""The tasks of a pyramid. Each reads from storage and writes whole chunks that are its alone.

So no task holds data for another, and one that a lost worker began can simply run again.
"""

from collections.abc import Sequence
from itertools import product
from math import prod
from pathlib import Path
from typing import Any

import zarr
from numpy.typing import NDArray

from .._api.window import resize_labels_window, resize_window, source_window
from .._arrays.threads import one_thread
from .levels import Shape
from .read_zarr import read_zarr
from .source import Source, Window

#: A task reads about this much at most, unless one chunk of its result needs more.
BLOCK_BYTES = 64 << 20


def block_shape(chunk: Shape, wanted: Shape, bytes_per_element: int) -> Shape:
    """Grow a chunk by whole chunks towards the `wanted` shape, while the memory allows."""
    block = list(chunk)
    while short := [i for i, length in enumerate(block) if length < wanted[i]]:
        axis = min(reversed(short), key=lambda i: block[i] // chunk[i])
        if (
            prod(block) // block[axis] * (block[axis] + chunk[axis]) * bytes_per_element
            > BLOCK_BYTES
        ):
            break
        block[axis] += chunk[axis]
    return tuple(block)


def windows(shape: Shape, block: Shape) -> list[Window]:
    parts = [
        [slice(begin, min(begin + step, length)) for begin in range(0, length, step)]
        for length, step in zip(shape, block, strict=True)
    ]
    return list(product(*parts))


def shrink(
    block: NDArray[Any], finer: Shape, size: Shape, window: Window, labels: bool
) -> NDArray[Any]:
    """Compute `window` of the last axes, which are those of space."""
    resize = resize_labels_window if labels else resize_window
    with one_thread():
        result: NDArray[Any] = resize(block, finer, size, window, "area", axes=range(-len(size), 0))
    return result


def copy_block(source: Source, order: Sequence[int], level: Path, window: Window) -> None:
    try:
        block = source.read(tuple(window[order.index(axis)] for axis in range(len(order))))
    except Exception as error:  # Each codec has its own exceptions.
        raise ValueError(f"the input's pixels cannot be read ({error})") from error
    zarr.open_array(level, mode="r+")[window] = block.transpose(order)


def shrink_block(finer: Path, level: Path, finer_size: Shape, labels: bool, window: Window) -> None:
    target = zarr.open_array(level, mode="r+")
    first = len(window) - len(finer_size)
    size, part = target.shape[first:], window[first:]
    block = read_zarr(finer, window[:first] + source_window(finer_size, size, part, "area"))
    target[window] = shrink(block, finer_size, size, part, labels)
