"""Builds the Dask graph of a resize: cut borders from chunks, resize tiles, merge them."""

from collections.abc import Iterable, Sequence
from functools import partial
from itertools import product
from math import prod
from typing import Any

import dask.array as da
import numpy as np
from dask.base import tokenize
from dask.highlevelgraph import HighLevelGraph
from numpy.typing import NDArray

from ._tiling import Span, WholeResize, spans

Window = tuple[slice, ...]

#: Below this many elements, scheduling a task takes longer than running it.
SMALL_CHUNK = 1 << 18


def _lengths(window: Iterable[slice]) -> tuple[int, ...]:
    return tuple(part.stop - part.start for part in window)


def _cut(window: Window, chunk: NDArray[Any]) -> NDArray[Any]:
    # A view would keep the whole chunk in memory.
    return chunk[window].copy()


def _check_chunk(chunk: object, dtype: np.dtype[Any]) -> None:
    """Dask does not hold chunks to what their array declares."""
    if not isinstance(chunk, np.ndarray) or isinstance(chunk, np.ma.MaskedArray):
        raise TypeError(f"a chunk is a {type(chunk).__name__}; chunks must be plain NumPy arrays")
    if chunk.dtype.newbyteorder("=") != dtype.newbyteorder("="):
        raise TypeError(f"a chunk is {chunk.dtype}, but the array declares {dtype}")


def _resize_tile(
    whole: WholeResize,
    window: Window,
    moves: Sequence[tuple[Window, Window]],
    *parts: NDArray[Any],
) -> NDArray[Any]:
    # The order of the sums follows the memory order, so every block gets the same one.
    block = np.empty([end.stop for end in moves[-1][1]], whole.input_dtype)
    for part, (in_part, in_block) in zip(parts, moves, strict=True):
        _check_chunk(part, whole.input_dtype)
        block[in_block] = part[in_part]
    return whole.compute(block, window)


def _tasks(
    array: da.Array, whole: WholeResize, key: tuple[Any, ...], tile: Sequence[Span]
) -> dict[Any, Any]:
    """Return the task of one tile, and those that cut its borders from neighbouring chunks."""
    tasks: dict[Any, Any] = {}
    moves: list[tuple[Window, Window]] = []
    needs: list[tuple[Any, ...]] = []
    for pieces in product(*(span.pieces for span in tile)):
        index, in_chunk, in_block = zip(*pieces, strict=True)
        need = (array.name, *index)
        chunk_size = prod(lengths[i] for lengths, i in zip(array.chunks, index, strict=True))
        # Without this a tile would hold, and a cluster would send, up to 27 whole chunks.
        if 2 * prod(_lengths(in_chunk)) <= chunk_size:
            border = (f"border-{key[0]}", *key[1:], len(needs))
            tasks[border] = (partial(_cut, in_chunk), need)
            need, in_chunk = border, ()
        moves.append((in_chunk, in_block))
        needs.append(need)
    window = tuple(span.outputs for span in tile)
    tasks[key] = (partial(_resize_tile, whole, window, moves), *needs)
    return tasks


def _default_chunk(array: Any, shape: Sequence[int]) -> tuple[int, ...]:
    """Keep the input's largest chunk, but let a small one grow with the axes that are enlarged."""
    chunk = [max(1, min(pair)) for pair in zip(array.chunksize, shape, strict=True)]
    grown = [
        c * m // max(1, n) for c, n, m in zip(array.chunksize, array.shape, shape, strict=True)
    ]
    while prod(chunk) < SMALL_CHUNK and (short := [i for i, c in enumerate(chunk) if c < grown[i]]):
        axis = min(short, key=chunk.__getitem__)
        chunk[axis] = min(2 * chunk[axis], grown[axis])
    return tuple(chunk)


def resize_by_tiles(array: da.Array, whole: WholeResize, chunks: Any) -> da.Array:
    dtype = whole.result_dtype()
    result: da.Array = da.empty(whole.shape, dtype=dtype, chunks=_default_chunk(array, whole.shape))
    if chunks is not None:
        result = result.rechunk(chunks)  # type: ignore[no-untyped-call]
    if result.size == 0:
        return result

    grid = [spans(whole, i, array.chunks[i], result.chunks[i]) for i in range(array.ndim)]
    name = f"resize-{tokenize(array, vars(whole), result.chunks)}"
    graph: dict[Any, Any] = {}
    for index in product(*(range(len(row)) for row in grid)):
        tile = [row[i] for row, i in zip(grid, index, strict=True)]
        graph.update(_tasks(array, whole, (name, *index), tile))
    tiles: Any = da.Array(  # type: ignore[no-untyped-call]
        HighLevelGraph.from_collections(name, graph, dependencies=[array]),  # type: ignore[list-item]
        name,
        chunks=tuple(_lengths(span.outputs for span in row) for row in grid),
        meta=np.empty((0,) * array.ndim, dtype),
    )
    merged: da.Array = tiles.rechunk(result.chunks, method="tasks")
    return merged
