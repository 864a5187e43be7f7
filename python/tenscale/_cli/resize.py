"""`tenscale resize`."""

import argparse
from dataclasses import replace
from functools import partial
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import resize, resize_labels
from .._files import conversion, formats, metadata, resampling
from .._files.raster import MOST_PIXELS, Raster, Report, check_pixel_count
from .._files.signatures import is_npy
from .console import REFUSALS, complain, integers, reporting, show_progress
from .destinations import destinations
from .geometry import Axes, array_axes, image_axes, result_shape, target


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = f"An image may have {MOST_PIXELS:,} pixels over all of its frames."
    add = parser.add_argument
    add("inputs", metavar="IN", nargs="+", type=Path, help="images, .npy files or folders")
    add("output", metavar="OUT", help="a file, or a folder for several inputs")
    add("--width", type=int, help="alone, it keeps the aspect ratio")
    add("--height", type=int, help="alone, it keeps the aspect ratio")
    add("--scale", type=float, help="one factor for every resized axis")
    add("--size", type=integers, metavar="A,B,C", help="one length for each axis, width last")
    add("--axes", type=integers, metavar="A,B,C", help="by default the last ones, bands aside")
    add("--method", default="linear", help="see `tenscale methods` (default: linear)")
    add("--labels", action="store_true", help="vote, so that no new value or colour appears")
    add("--quality", type=int, metavar="1-100", help="for JPEG, WebP and AVIF")
    add("--series", type=int, metavar="N", help="take one image of a TIFF that has several, from 0")
    add("--overwrite", action="store_true", help="replace existing files")
    parser.set_defaults(run=run)


def _picks_values(method: str) -> bool:
    return "nearest" in method.partition(",")[0].lower()


def _vote(raster: Raster, axes: Axes, given: argparse.Namespace) -> NDArray[Any]:
    how = target(raster.shape, axes, given)
    if _picks_values(given.method):
        return resize(raster.load(), method=given.method, axes=axes, **how)
    if raster.dtype.kind not in "biu":
        raise TypeError(f"a vote needs integers, not {raster.dtype.name}; use --method nearest")
    shape = result_shape(raster.shape, axes, given.method, how)
    vote = partial(resize_labels, size=[shape[i] for i in axes], method=given.method, axes=axes)
    return resampling.vote(raster.load(), raster.meaning, vote)


def resize_array(raster: Raster, axes: Axes, given: argparse.Namespace) -> Raster:
    """A bare array has no meaning to respect, so it gets the very numbers of `resize`."""
    if given.labels:
        return raster.with_pixels(_vote(raster, axes, given))
    how = target(raster.shape, axes, given)
    return raster.with_pixels(resize(raster.load(), method=given.method, axes=axes, **how))


def resize_image(raster: Raster, given: argparse.Namespace, report: Report) -> Raster:
    check_pixel_count(prod(raster.shape) // raster.band_count)
    raster = metadata.upright(raster)
    axes = image_axes(raster, given.size, given.axes)
    how = target(raster.shape, axes, given)
    shape = result_shape(raster.shape, axes, given.method, how)
    check_pixel_count(prod(shape) // raster.band_count)
    if raster.meaning.is_labels or _picks_values(given.method):
        return metadata.resized(raster, _vote(raster, axes, given))
    if conversion.is_discrete(raster):
        if shape == raster.shape:
            return raster
        if raster.meaning.colour_key is None:
            report("its colours are blended into new ones; for a mask, add --labels")
        raster = conversion.continuous(raster)

    dtype = raster.dtype.newbyteorder("=")
    blend = partial(resize, method=given.method, axes=axes, **how)
    area = partial(resize, size=[shape[i] for i in axes], method="area", axes=axes)
    pixels = resampling.average(raster.load(), raster.meaning, blend, area, dtype)
    if raster.meaning.bits:
        pixels = np.minimum(pixels, conversion.white(raster))
    return metadata.resized(raster, pixels)


def resize_file(source: Path, destination: Path, given: argparse.Namespace, report: Report) -> None:
    results = []
    for raster in formats.read(source, given.series):
        if given.labels:
            raster = replace(raster, meaning=replace(raster.meaning, is_labels=True))
        if raster.omitted:
            report(f"left out: {', '.join(raster.omitted)}")
        if is_npy(source):
            axes = array_axes(raster.shape, given.size, given.axes)
            result = resize_array(raster, axes, given)
            results.append(result if is_npy(destination) else conversion.as_image(result, axes))
        else:
            results.append(resize_image(raster, given, report))
    formats.write(results, destination, given.quality, report)


def run(given: argparse.Namespace) -> int:
    has_side = given.width is not None or given.height is not None
    if has_side + (given.scale is not None) + (given.size is not None) != 1:
        raise ValueError("give --width, --height or both; or --scale; or --size")
    if given.quality is not None and not 1 <= given.quality <= 100:
        raise ValueError(f"--quality is {given.quality}; it must lie in [1, 100]")
    pairs = destinations(given.inputs, given.output, given.overwrite)
    status = 0
    for done, (source, destination) in enumerate(pairs, 1):
        try:
            with reporting(source) as report:
                resize_file(source, destination, given, report)
        except REFUSALS as error:
            complain(source, error)
            status = 1
        if len(pairs) > 1:
            show_progress(done, len(pairs))
    return status
