"""`tenscale identify`."""

import argparse
from functools import partial
from pathlib import Path

from .. import identify
from .._npy import is_npy, read_npy
from .console import REFUSALS, complain, integers
from .pictures import read_picture


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("before", metavar="BEFORE", type=Path, help="an image or a .npy file")
    parser.add_argument("after", metavar="AFTER", type=Path, help="its resized form")
    parser.add_argument(
        "--axes", type=integers, metavar="A,B,C", help="by default those that differ"
    )
    parser.set_defaults(run=run)


def run(given: argparse.Namespace) -> int:
    """The status is 0 only if some method fits."""
    arrays = []
    for path in (given.before, given.after):
        try:
            arrays.append(
                read_npy(path)
                if is_npy(path)
                else read_picture(path, partial(complain, path)).pixels
            )
        except REFUSALS as error:
            complain(path, error)
            return 1
    matches = identify(*arrays, axes=given.axes or (None if is_npy(given.before) else (0, 1)))
    print(matches)
    return 0 if matches[0].fits else 1
