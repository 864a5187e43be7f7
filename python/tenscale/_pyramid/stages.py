"""Creates the arrays of an image, and divides the work of filling them into stages.

Every level is computed from level 0, so it is rounded once and a vote is a true majority. One pass
serves all levels: a task reads a block, and writes each level's share of it. Where that share is
less than a chunk, it goes to a scratch array of small chunks, which is copied afterwards.
"""

from collections.abc import Callable, Generator, Iterator, Sequence
from functools import partial
from itertools import count, takewhile
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
import zarr
from zarr.codecs import BloscCodec

from .._files.raster import Shape, Window
from .._files.resampling import joins_bands
from .._files.zarr import read_window
from . import blocks
from .attributes import level_attributes
from .blocks import Target, block_shape, copy_block, shrink_block, windows
from .image import Image
from .levels import shrunk

#: A chunk's length along each axis of space, by the number of those axes that are longer than 1.
CHUNK_LENGTHS = {0: 1, 1: 1 << 20, 2: 1024, 3: 128}

Stage = tuple[Callable[[Window], None], list[Window]]


def compressor() -> BloscCodec:
    """Shuffled bytes compress several times faster than with Zarr's default, plain Zstandard."""
    return BloscCodec(cname="zstd", clevel=1, shuffle="shuffle")


class Planner:
    def __init__(self, image: Image, group: Path, scratch: Path) -> None:
        self.image, self.shapes = image, image.shapes
        self.is_space = [axis.kind == "space" for axis in image.axes]
        self.paths = [group / str(level) for level in range(len(self.shapes))]
        self.scratch_paths = (scratch / str(number) for number in count())

    def stages(self) -> Iterator[Stage]:
        image, source = self.image, self.image.source
        for level, path in enumerate(self.paths):
            described = {
                "dimension_names": [axis.name for axis in image.axes],
                "attributes": level_attributes(image, level),
            }
            self._create(path, level, self._chunk(level), image.dtype, **described)
        grain = tuple(source.grain[i] for i in image.order)
        yield self._copy(source.read, image.order, 0, grain)
        base, path = 0, self.paths[0]
        while base < len(self.paths) - 1:
            base, path = yield from self._shrink(base, path)

    def _chunk_length(self, level: int) -> int:
        lengths = zip(self.shapes[level], self.is_space, strict=True)
        return CHUNK_LENGTHS[sum(n > 1 and is_space for n, is_space in lengths)]

    def _chunk(self, level: int) -> Shape:
        lengths = zip(self.shapes[level], self.is_space, strict=True)
        return tuple(
            min(n, self._chunk_length(level)) if is_space else 1 for n, is_space in lengths
        )

    def _create(self, path: Path, level: int, chunk: Shape, dtype: Any, **options: Any) -> Path:
        if self.image.meaning.no_data is not None:
            options["fill_value"] = self.image.meaning.no_data
        shape = self.shapes[level]
        zarr.create_array(
            path, shape=shape, chunks=chunk, dtype=dtype, compressors=compressor(), **options
        )
        return path

    def _copy(self, read: Any, order: Sequence[int], level: int, grain: Shape) -> Stage:
        itemsize = self.image.dtype.itemsize
        block = block_shape(self._chunk(level), grain, itemsize, blocks.BLOCK_BYTES)
        block = block_shape(block, self.shapes[level], itemsize, blocks.LEAST_COPY_BYTES)
        task = partial(copy_block, read, order, self.paths[level])
        return task, windows(self.shapes[level], block)

    def _reach(self, base: int, itemsize: int) -> dict[int, Shape]:
        """Return the levels that one pass over `base` can make, with their factors from it.

        A task holds all the inputs of an output, so a factor may not outgrow half a chunk.
        """
        own = self.image.factors[base]
        factors = [
            (level, shrunk(self.image.factors[level], own))
            for level in range(base + 1, len(self.paths))
        ]
        if prod(self.shapes[base]) * itemsize <= blocks.BLOCK_BYTES:
            return dict(factors)
        most = max(2, self._chunk_length(base) // 2)
        return dict(takewhile(lambda entry: max(entry[1]) <= most, factors))

    def _block(self, base: int, reach: dict[int, Shape], itemsize: int) -> Shape:
        """A block holds whole chunks of the next level, and whole pixels of the last."""
        nearest, farthest = reach[base + 1], reach[max(reach)]
        least = [c * f for c, f in zip(self._chunk(base + 1), nearest, strict=True)]
        unit = [-(-length // f) * f for length, f in zip(least, farthest, strict=True)]
        meaning = self.image.meaning
        if meaning.band_axis is not None and joins_bands(meaning):
            unit[meaning.band_axis] = self.shapes[base][meaning.band_axis]
        return block_shape(tuple(unit), self.shapes[base], itemsize, blocks.BLOCK_BYTES)

    def _shrink(self, base: int, path: Path) -> Generator[Stage, None, tuple[int, Path]]:
        """Yield the stages of one pass, and return the base of the next."""
        image = self.image
        unrounded = image.dtype if image.meaning.is_labels else np.dtype(np.float64)
        itemsize = (unrounded if base else image.dtype).itemsize
        reach = self._reach(base, itemsize)
        block = self._block(base, reach, itemsize)
        targets, copies = [], []
        for level, factors in reach.items():
            share, shape = shrunk(block, factors), self.shapes[level]
            pieces = zip(share, self._chunk(level), shape, strict=True)
            if all(length % chunk == 0 or length >= n for length, chunk, n in pieces):
                targets.append(Target(self.paths[level], factors))
                continue
            scratch = self._create(next(self.scratch_paths), level, share, image.dtype)
            targets.append(Target(scratch, factors))
            read = partial(read_window, scratch)
            copies.append(self._copy(read, range(len(shape)), level, share))
        last, next_base = max(reach), path
        if last < len(self.paths) - 1:
            share = shrunk(block, reach[last])
            next_base = self._create(next(self.scratch_paths), last, share, unrounded)
            targets.append(Target(next_base, reach[last]))
        size = self.shapes[base][-sum(self.is_space) :]
        task = partial(shrink_block, path, size, targets, image.meaning)
        yield task, windows(self.shapes[base], block)
        yield from copies
        return last, next_base
