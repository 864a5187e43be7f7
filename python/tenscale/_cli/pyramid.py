"""`tenscale pyramid`."""

import argparse
from pathlib import Path

from .._extra import needing_dask_extra
from .console import complain, show_progress


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("input", metavar="IN", type=Path, help="a Zarr store, a TIFF or a .npy file")
    add("output", metavar="OUT.zarr", type=Path, help="the OME-Zarr store to write")
    add("--labels", action="store_true", help="take a majority vote instead of an average")
    add("--axes", metavar="LETTERS", help="what the input's axes are, such as zyx or yxc")
    add("--levels", type=int, metavar="N", help="by default, until no side is longer than 256")
    add("--scheduler", metavar="ADDRESS", help="run on a Dask cluster that sees the same files")
    add("--overwrite", action="store_true", help="replace an existing store")
    parser.set_defaults(run=run)


def run(given: argparse.Namespace) -> int:
    if given.levels is not None and given.levels < 1:
        raise ValueError(f"--levels is {given.levels}; it must be at least 1")
    try:
        with needing_dask_extra("pyramid"):
            from .._pyramid.write import write_pyramid

        write_pyramid(
            given.input,
            given.output,
            letters=given.axes,
            levels=given.levels,
            labels=given.labels,
            overwrite=given.overwrite,
            scheduler=given.scheduler,
            progress=show_progress,
        )
    except ImportError as error:
        complain(error)
        return 1
    return 0
