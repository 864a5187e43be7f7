"""Zarr arrays and OME-Zarr images. Importing this needs the `dask` extra."""

from .reader import read, read_window

__all__ = ["read", "read_window"]
