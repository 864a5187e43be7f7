"""Chooses the reader or writer of a file.

A format is a module with `read(path)`, which returns the file's images, and
`write(rasters, file, quality, report)`. It is imported on first use, since it may need an extra.
"""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import BinaryIO

from PIL import Image

from .._extra import needing_dask_extra, needing_extra
from . import npy, pictures
from .raster import Raster, Report
from .replacing import replacing
from .signatures import is_nifti, is_npy, is_tiff, is_zarr

Writer = Callable[[Sequence[Raster], BinaryIO, int | None, Report], None]

TIFF_SUFFIXES = {".tif", ".tiff", ".btf", ".tf2", ".tf8"}


def _reader(path: Path) -> Callable[[Path], list[Raster]]:
    if path.is_dir():
        if not is_zarr(path):
            raise ValueError("it is a folder, but not a Zarr store")
        with needing_dask_extra("Zarr"):
            from . import zarr
        return zarr.read
    if is_npy(path):
        return npy.read
    if is_nifti(path):
        with needing_extra("files", "NIfTI"):
            from . import nifti
        return nifti.read
    if is_tiff(path):
        with needing_extra("files", "TIFF"):
            from . import tiff
        return tiff.read
    return pictures.read


def format_of(path: Path) -> str | None:
    """Return the name of the format that a file of this name is written in."""
    if is_npy(path):
        return ".npy"
    if is_nifti(path):
        return "NIfTI"
    suffix = path.suffix.lower()
    name = "TIFF" if suffix in TIFF_SUFFIXES else Image.registered_extensions().get(suffix)
    return name if name == "TIFF" or name in pictures.CAPACITIES else None


def _writer(path: Path, count: int) -> Writer:
    name = format_of(path)
    if name is None:
        raise ValueError(f"cannot write '{path.name}'; use an extension such as .png, .tif or .npy")
    if name == "TIFF":
        with needing_extra("files", "TIFF"):
            from . import tiff
        return tiff.write
    if count > 1:
        raise ValueError(f"{name} cannot store {count} series; write a .tif, or add --series")
    if name == "NIfTI":
        with needing_extra("files", "NIfTI"):
            from . import nifti
        return partial(nifti.write, is_compressed=path.suffix.lower() == ".gz")
    return npy.write if name == ".npy" else partial(pictures.write, name)


def read(path: Path, series: int | None = None) -> list[Raster]:
    """Return all the images of a file, or only the one with the index `series`."""
    reader = _reader(path)
    try:
        rasters = reader(path)
    except (LookupError, AttributeError, SyntaxError, EOFError, RuntimeError) as error:
        # Libraries raise these on metadata that is not as its format prescribes.
        raise ValueError(f"the file is damaged ({type(error).__name__}: {error})") from error
    if series is None:
        return rasters
    if not 0 <= series < len(rasters):
        raise ValueError(f"--series is {series}, but the file has series 0 to {len(rasters) - 1}")
    return [rasters[series]]


def read_one(path: Path, series: int | None) -> Raster:
    rasters = read(path, series)
    if len(rasters) > 1:
        entries = [f"{i}: {r.name} {r.shape}".replace("  ", " ") for i, r in enumerate(rasters[:6])]
        raise ValueError(
            f"it holds {len(rasters)} series; choose one with --series "
            f"({', '.join(entries)}{', ...' * (len(rasters) > len(entries))})"
        )
    return rasters[0]


def write(rasters: Sequence[Raster], path: Path, quality: int | None, report: Report) -> None:
    """Write a file whole or not at all. What it cannot store is reported, or else refused."""
    writer = _writer(path, len(rasters))
    with replacing(path) as file:
        writer(rasters, file, quality, report)
