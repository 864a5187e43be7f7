"""`tenscale pyramid`."""

import argparse
from pathlib import Path

from .._extra import needing_dask_extra
from .._files import formats
from .._files.metadata import PLACEMENT
from .console import reporting, show_progress


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("input", metavar="IN", type=Path, help="a Zarr store, a TIFF, a picture or a .npy file")
    add("output", metavar="OUT.zarr", type=Path, help="the OME-Zarr store to write")
    add("--labels", action="store_true", help="vote, though the input is not marked as labels")
    add("--axes", metavar="LETTERS", help="what the input's axes are, such as zyx or yxc")
    add("--series", type=int, metavar="N", help="which image of several to take, from 0")
    add("--levels", type=int, metavar="N", help="by default, until no side is longer than 256")
    add("--scheduler", metavar="ADDRESS", help="run on a Dask cluster that sees the same files")
    add("--overwrite", action="store_true", help="replace an existing store")
    parser.set_defaults(run=run)


def run(given: argparse.Namespace) -> int:
    if given.levels is not None and given.levels < 1:
        raise ValueError(f"--levels is {given.levels}; it must be at least 1")
    with needing_dask_extra("pyramid"):
        from .._pyramid.destination import check_destination
        from .._pyramid.image import images_of
        from .._pyramid.write import write_pyramids

    # A cluster's workers have their own working folders.
    path, output = given.input.absolute(), given.output.resolve()
    if not path.exists():
        raise ValueError(f"{given.input} does not exist")
    with reporting(given.input) as report:
        try:
            raster = formats.read_one(path, given.series)
        except ValueError as error:
            raise ValueError(f"{given.input} cannot be read: {error}") from error
        images = images_of(raster, path.stem, given.axes, given.levels, given.labels)
        check_destination(output, path.resolve(), given.overwrite)
        write_pyramids(images, output, given.overwrite, given.scheduler, show_progress)
        if omitted := [*raster.omitted, *{PLACEMENT}.intersection(raster.metadata)]:
            report(f"left out: {', '.join(omitted)}")
    return 0
