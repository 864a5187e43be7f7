"""`tenscale identify`."""

import argparse
from math import prod
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from .. import identify
from .._files import conversion, formats
from .._files.metadata import upright
from .._files.raster import check_pixel_count
from .._files.signatures import is_npy
from .console import REFUSALS, complain, integers, reporting


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("before", metavar="BEFORE", type=Path, help="an image or a .npy file")
    parser.add_argument("after", metavar="AFTER", type=Path, help="its resized form")
    parser.add_argument(
        "--axes", type=integers, metavar="A,B,C", help="by default those that differ"
    )
    parser.set_defaults(run=run)


def _read(path: Path) -> tuple[NDArray[Any], tuple[int, int] | None]:
    """Return the values of the first series, and the axes of height and width if they are known."""
    (raster,) = formats.read(path, series=0)
    if is_npy(path):
        return raster.load(), None
    check_pixel_count(prod(raster.shape) // raster.band_count)
    raster = conversion.continuous(upright(raster))
    return raster.load(), raster.plane


def run(given: argparse.Namespace) -> int:
    """The status is 0 only if some method fits."""
    files = []
    for path in (given.before, given.after):
        try:
            with reporting(path):
                files.append(_read(path))
        except REFUSALS as error:
            complain(path, error)
            return 1
    (before, plane), (after, _) = files
    matches = identify(before, after, axes=given.axes or plane)
    print(matches)
    return 0 if matches[0].fits else 1
