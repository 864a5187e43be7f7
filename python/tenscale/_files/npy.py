"""Reads and writes .npy files."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from .metadata import report_losses
from .raster import Axis, Raster, Report, Window


def _mapped(path: Path) -> NDArray[Any]:
    """Mapping cannot unpickle, so a file of Python objects is refused."""
    try:
        return np.asarray(np.lib.format.open_memmap(path, mode="r"))
    except (ValueError, EOFError) as error:
        raise ValueError(f"not a whole .npy file of plain numbers ({error})") from None


def _read_window(path: Path, window: Window) -> NDArray[Any]:
    # Each window has a mapping of its own, so its pages are released with it.
    return _mapped(path)[window]


def read(path: Path) -> list[Raster]:
    array = _mapped(path)
    row = tuple(
        length if stride == array.itemsize else 1
        for length, stride in zip(array.shape, array.strides, strict=True)
    )
    axes = [Axis()] * array.ndim
    return [Raster(array.shape, array.dtype, axes, partial(_read_window, path), row)]


def write(rasters: Sequence[Raster], file: BinaryIO, quality: int | None, report: Report) -> None:
    (raster,) = rasters
    report_losses(raster, ".npy", (), report)
    if raster.meaning.palette is not None:
        report(".npy cannot store a palette, so the indices are written")
    if raster.meaning.colour_key is not None:
        report(".npy cannot store which colour is transparent")
    np.save(file, raster.load(), allow_pickle=False)
