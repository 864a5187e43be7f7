"""A series as a Zarr array whose chunks are its strips or tiles. This needs the `dask` extra."""

from typing import Any

import zarr
from zarr.storage import WrapperStore


class _WholeChunks(WrapperStore[Any]):
    """Zarr 3.5 asks for a range of a chunk's bytes, which tifffile refuses. It accepts them all."""

    async def get(self, key: str, prototype: Any, byte_range: Any = None) -> Any:
        return await super().get(key, prototype)


def as_zarr(series: Any) -> Any:
    return zarr.open_array(_WholeChunks(series.aszarr(level=0)), mode="r")
