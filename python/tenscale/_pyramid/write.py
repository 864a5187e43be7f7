"""Writes a pyramid, one level after another."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import zarr
from zarr.codecs import BloscCodec

from .._npy import is_npy
from .axes import Axis, completed, stored_order
from .blocks import block_shape, copy_block, shrink, shrink_block, windows
from .destination import check_destination, replacing_store
from .levels import Shape, level_shapes, multiscale
from .read_npy import open_npy
from .read_tiff import open_tiff
from .read_zarr import is_zarr, open_zarr
from .source import Source, Window
from .workers import run_each, workers

#: A chunk's length along each axis of space, by the number of those axes that are longer than 1.
CHUNK_LENGTHS = {0: 1, 1: 1 << 20, 2: 1024, 3: 128}

Stage = tuple[Callable[[Window], None], list[Window]]


def compressor() -> BloscCodec:
    """Shuffled bytes compress several times faster than with Zarr's default, plain Zstandard."""
    return BloscCodec(cname="zstd", clevel=1, shuffle="shuffle")


def _open(path: Path) -> Source:
    if not path.exists():
        raise ValueError(f"{path} does not exist")
    if path.is_dir() and not is_zarr(path):
        raise ValueError(f"{path} is a folder, but not a Zarr store")
    reader = open_zarr if path.is_dir() else open_npy if is_npy(path) else open_tiff
    try:
        return reader(path)
    except (ValueError, LookupError, AttributeError, SyntaxError) as error:
        raise ValueError(f"{path} cannot be read as a Zarr, TIFF or .npy array: {error}") from error


def _check_type(dtype: np.dtype[Any], labels: bool) -> None:
    if labels and dtype.kind not in "biu":
        raise TypeError(f"the input is {dtype}; --labels needs integers")
    if not labels and dtype.kind == "b":
        raise TypeError("the input is bool, which has no average; add --labels")
    shrink(np.zeros(2, dtype), (2,), (1,), (slice(0, 1),), labels)


def _chunk(shape: Shape, axes: Sequence[Axis]) -> Shape:
    space = [n if axis.kind == "space" else 1 for n, axis in zip(shape, axes, strict=True)]
    length = CHUNK_LENGTHS[sum(n > 1 for n in space)]
    return tuple(min(n, length) for n in space)


def _create_levels(
    store: Path,
    source: Source,
    axes: list[Axis],
    order: list[int],
    shapes: list[Shape],
    labels: bool,
) -> list[Stage]:
    """Create each level's empty array, and return the work that fills it."""
    dtype, names = source.dtype.newbyteorder("="), [axis.name for axis in axes]
    space = sum(axis.kind == "space" for axis in axes)
    stages: list[Stage] = []
    for level, shape in enumerate(shapes):
        path, chunk = store / str(level), _chunk(shape, axes)
        zarr.create_array(
            path,
            shape=shape,
            dtype=dtype,
            chunks=chunk,
            dimension_names=names,
            compressors=compressor(),
        )
        if level == 0:
            task = partial(copy_block, source, order, path)
            block = block_shape(chunk, tuple(source.grain[i] for i in order), dtype.itemsize)
        else:
            finer = store / str(level - 1)
            task = partial(shrink_block, finer, path, shapes[level - 1][-space:], labels)
            block = block_shape(chunk, shape, dtype.itemsize * 2**space)
        stages.append((task, windows(shape, block)))
    return stages


def write_pyramid(
    input_path: Path,
    output: Path,
    *,
    letters: str | None,
    levels: int | None,
    labels: bool,
    overwrite: bool,
    scheduler: str | None,
    progress: Callable[[int, int], None],
) -> None:
    # A cluster's workers have their own working folders.
    input_path, output = input_path.absolute(), output.resolve()
    source = _open(input_path)
    _check_type(source.dtype.newbyteorder("="), labels)
    axes = completed(source.axes, source.shape, letters)
    order = stored_order(axes)
    axes = [axes[i] for i in order]
    shapes = level_shapes(tuple(source.shape[i] for i in order), axes, levels)
    check_destination(output, input_path.resolve(), overwrite)

    with replacing_store(output, overwrite) as store:
        stages = _create_levels(store, source, axes, order, shapes, labels)
        done, total = 0, sum(len(parts) for _, parts in stages)
        with workers(scheduler) as executor:
            progress(done, total)
            for task, parts in stages:
                for _ in run_each(executor, task, parts):
                    done += 1
                    progress(done, total)
        # Only this makes the folder an image, so what a killed run leaves is not one.
        image = {
            "version": "0.5",
            "multiscales": [multiscale(input_path.stem, axes, shapes, labels)],
        }
        zarr.create_group(store, attributes={"ome": image | source.attributes})
