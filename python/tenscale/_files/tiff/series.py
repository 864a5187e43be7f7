"""Finds the images in a TIFF, and reads windows of their pixels."""

import logging
import re
import threading
import warnings
import weakref
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache, partial
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from numpy.typing import NDArray

from ..raster import Shape, Window
from . import geo, ome

#: A slide scanner stores these beside the slide.
ACCESSORY_NAMES = {"Thumbnail", "Label", "Macro", "Overview"}
#: Pages that differ in one of these tags are not planes of one image.
DISTINGUISHING_TAGS = (274, 282, 283, 296, 320, 34675, geo.NO_DATA, *geo.TAGS.values())
#: tifffile recovers from these errors without losing pixels: a bad tag, or a stale description.
HARMLESS_ERRORS = re.compile("TiffTag|read_tags|shaped series")


def _check(records: list[logging.LogRecord]) -> None:
    for record in records:
        message = record.getMessage()
        is_fatal = record.levelno >= logging.ERROR and not HARMLESS_ERRORS.search(message)
        if is_fatal or "Missing data are zeroed" in message:
            cause = re.sub("^<.*?> |[.] Missing data are zeroed", "", message)
            raise ValueError(f"the TIFF is damaged or incomplete: {cause}")
        warnings.warn(message, stacklevel=1)


@contextmanager
def refusing_damage() -> Iterator[None]:
    """tifffile logs a damaged file and goes on with what is left, which would lose planes."""
    records: list[logging.LogRecord] = []

    def intercept(record: logging.LogRecord) -> bool:
        records.append(record)
        return False

    tifffile.logger().addFilter(intercept)
    try:
        yield
    finally:
        tifffile.logger().removeFilter(intercept)
        _check(records)


def _likeness(page: Any) -> tuple[Any, ...]:
    tags = page.tags
    return page.hash, [tags[code].astuple() for code in DISTINGUISHING_TAGS if code in tags]


def _stack(pages: list[Any]) -> Any:
    first = pages[0]
    shape, axes = first.shape, first.axes
    if len(pages) > 1:
        shape, axes = (len(pages), *shape), "I" + axes
    return tifffile.TiffPageSeries(pages, shape, first.dtype, axes, kind="pages")


def _stacks(pages: Iterable[Any]) -> list[Any]:
    """Stack each run of like pages. tifffile's own grouping reorders pages and ignores palettes."""
    pages = [page.aspage() for page in pages]
    full = [page for page in pages if not page.is_reduced] or pages
    return [_stack(list(run)) for _, run in groupby(full, _likeness)]


def _has_no_layout(file: tifffile.TiffFile) -> bool:
    """Tell whether the file is only a list of pages, as when planes are written one at a time."""
    if file.pages.first.is_reduced and file.pages.first.subifds:
        return False
    if file.is_shaped and len(file.series) > 1:
        return all(series.shape == series.keyframe.shape for series in file.series)
    return file.series[0].kind in ("generic", "uniform", "geotiff")


def _find_series(file: tifffile.TiffFile) -> list[Any]:
    """Return series that hold all the pages, even those that a description leaves out."""
    if _has_no_layout(file):
        return _stacks(file.pages)
    first = file.series[0]
    if first.kind == "imagej" and len(file.pages) * first.keyframe.size > first.size:
        raise ValueError("it has more pages than its ImageJ description accounts for")
    if first.kind != "ome":
        return list(file.series)
    home = file.filehandle.path
    described = {
        page.offset
        for series in file.series
        for page in series
        if page is not None and page.parent.filehandle.path == home
    }
    return [*file.series, *_stacks(page for page in file.pages if page.offset not in described)]


def _is_accessory(series: Any) -> bool:
    is_named_by_scanner = series.kind not in ("ome", "shaped")
    return series.keyframe.is_reduced or (is_named_by_scanner and series.name in ACCESSORY_NAMES)


def _is_whole(series: Any) -> bool:
    if series.dataoffset is not None:
        return True
    return bool(sum(page is not None for page in series) * series.keyframe.size >= series.size)


class Contents:
    """An open TIFF and its images."""

    def __init__(self, path: Path) -> None:
        # Micro-Manager's own index fills in missing planes, so its OME-XML is read instead.
        options: dict[str, Any] = {"is_mmstack": False}
        with tifffile.TiffFile(path) as file:
            holder = file.ome_metadata and ome.metadata_file(file.ome_metadata)
        if holder:
            options["omexml"] = _ome_xml(path.with_name(holder))
        self.file = tifffile.TiffFile(path, **options)
        weakref.finalize(self, self.file.close)
        # Counting the pages follows their chain to its end, which shows whether the file was cut.
        if len(self.file.pages) == 0:
            raise ValueError("the TIFF has no pages")
        found = _find_series(self.file)
        self.series = [found[0], *(series for series in found[1:] if not _is_accessory(series))]
        if not all(map(_is_whole, self.series)):
            raise ValueError("the TIFF is damaged or incomplete: it describes planes that it lacks")
        self.accessory_count = len(found) - len(self.series)
        self._chunked: dict[int, Any] = {}
        self._lock = threading.Lock()

    def chunked(self, index: int) -> Any:
        """Return a series as a Zarr array. Threads must share one, since it guards the files."""
        # Only a pyramid reads parts of a series, and it needs Zarr anyway.
        from .chunked import as_zarr

        with self._lock:
            if index not in self._chunked:
                self._chunked[index] = as_zarr(self.series[index])
            return self._chunked[index]


def _ome_xml(path: Path) -> str | None:
    if not path.exists():
        raise ValueError(f"its OME-XML is in {path.name}, which is missing")
    if path.suffix.lower() == ".ome":
        return path.read_text("utf-8")
    with tifffile.TiffFile(path) as file:
        return file.ome_metadata


@lru_cache(maxsize=1)
def _cached_contents(path: Path, version: tuple[int, ...]) -> Contents:
    return Contents(path)


def contents(path: Path) -> Contents:
    """Finding the planes takes time for each of them, so a process does it once for all windows."""
    status = path.stat()
    return _cached_contents(path, (status.st_ino, status.st_size, status.st_mtime_ns))


def fresh_contents(path: Path) -> Contents:
    """Read the file anew, since the others of its set may have changed."""
    _cached_contents.cache_clear()
    return contents(path)


def _decode(path: Path, index: int, window: Window) -> NDArray[Any]:
    held = contents(path)
    series = held.series[index]
    if all(part.indices(n)[:2] == (0, n) for part, n in zip(window, series.shape, strict=True)):
        return np.asarray(series.asarray())
    return np.asarray(held.chunked(index)[window])


def _map(path: Path, layout: dict[str, Any], window: Window) -> NDArray[Any]:
    return np.asarray(np.memmap(path, mode="r", **layout)[window])


def access(path: Path, index: int) -> dict[str, Any]:
    """Return the fields of a raster that say how to read a series."""
    series = contents(path).series[index]
    shape: Shape = series.shape
    if series.is_multifile or series.transform or series.dataoffset is None:
        grain = ((1,) * len(shape) + series.keyframe.chunks)[-len(shape) :]
        read = partial(_decode, path, index)
        return {"shape": shape, "dtype": series.dtype, "read": read, "grain": grain}
    # An uncompressed image is often one strip, which may be larger than memory.
    home = series.keyframe.parent
    dtype = series.dtype.newbyteorder(home.byteorder)
    layout = {"dtype": dtype, "offset": series.dataoffset, "shape": shape}
    read = partial(_map, Path(home.filehandle.path), layout)
    row = (1,) * (len(shape) - 1) + shape[-1:]
    return {"shape": shape, "dtype": dtype, "read": read, "grain": row}
