"""Resizes Dask arrays, with the bits of the one-call result."""

from typing import Any

import numpy as np

from .._api.arguments import Axes, Methods, Scales, Sizes
from .._api.resize import resize_call
from .._arrays.layout import with_sizes
from .._extra import needing_dask_extra

with needing_dask_extra("tenscale.dask"):
    import dask.array as da

    from ._graph import resize_by_tiles
    from ._tiling import WholeResize

__all__ = ["resize"]


def _check_array(array: object) -> None:
    if not isinstance(array, da.Array):
        raise TypeError(f"array is of type {type(array).__name__}; it must be a Dask array")
    if type(array._meta) not in (np.ndarray, np.memmap):
        raise TypeError(
            f"array has chunks of type {type(array._meta).__name__}; they must be NumPy arrays"
        )
    if np.isnan(array.shape).any():
        raise ValueError(f"array has shape {array.shape}; call its compute_chunk_sizes() first")


def resize(
    array: da.Array,
    size: Sizes | None = None,
    method: Methods = "linear",
    *,
    scale: Scales | None = None,
    axes: Axes | None = None,
    chunks: Any = None,
    **options: Any,
) -> da.Array:
    """Resize one to three axes of a Dask array, lazily.

    `size`, `method`, `scale` and `axes` are as for `tenscale.resize`.

    Args:
        array: A Dask array of NumPy chunks, which may be uneven.
        chunks: The result's chunks, in any form that `rechunk` takes. By default they have the
            shape of the input's largest chunk, or a larger one if that is tiny.
        **options: The method's options, and `box` and `dtype` as for `tenscale.resize`.

    Returns:
        A Dask array with the bits that `tenscale.resize` gives for the whole array in C order.
    """
    _check_array(array)
    box, dtype = options.pop("box", None), options.pop("dtype", None)
    call = resize_call(array.shape, True, size, method, scale, axes, box, "", options)
    whole = WholeResize(
        input_shape=array.shape,
        shape=with_sizes("size", array.shape, call.axes, call.size),
        axes=[axis % array.ndim for axis in call.axes],
        methods=call.methods,
        scale=call.scale or None,
        box=call.box or None,
        input_dtype=array.dtype,
        dtype=dtype,
    )
    return resize_by_tiles(array, whole, chunks)
