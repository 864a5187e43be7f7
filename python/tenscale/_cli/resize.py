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
from .._files.signatures import is_nifti, is_npy
from .console import REFUSALS, complain, integers, numbers, reporting, show_progress
from .destinations import destinations
from .geometry import Axes, array_axes, image_axes, result_shape, target
from .scans import scan_axes, scan_target


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = f"An image may have {MOST_PIXELS:,} pixels over all of its frames."
    add = parser.add_argument
    add("inputs", metavar="IN", nargs="+", type=Path, help="images, scans, .npy files or folders")
    add("output", metavar="OUT", help="a file, or a folder for several inputs")
    add("--width", type=int, help="alone, it keeps the aspect ratio")
    add("--height", type=int, help="alone, it keeps the aspect ratio")
    add("--scale", type=float, help="one factor for every resized axis")
    add("--size", type=integers, metavar="A,B,C", help="lengths, width last; NIfTI's are X,Y,Z")
    add("--spacing", type=numbers, metavar="X,Y,Z", help="the voxels' size in mm, for NIfTI")
    add("--axes", type=integers, metavar="A,B,C", help="by default the last ones, bands aside")
    add("--method", default="linear", help="see `tenscale methods` (default: linear)")
    add("--labels", action="store_true", help="vote, so that no new value or colour appears")
    add("--quality", type=int, metavar="1-100", help="for JPEG, WebP and AVIF")
    add("--series", type=int, metavar="N", help="take one image of a TIFF that has several, from 0")
    add("--overwrite", action="store_true", help="replace existing files")
    parser.set_defaults(run=run)


def _picks_values(method: str) -> bool:
    return "nearest" in method.partition(",")[0].lower()


def _as_labels(pixels: NDArray[Any]) -> NDArray[Any]:
    """Many programs save a mask as floats."""
    if pixels.dtype.kind in "biu":
        return pixels
    with np.errstate(invalid="ignore"):
        labels = pixels.real.astype(np.int32)
    if not np.array_equal(labels, pixels):
        raise TypeError(
            f"a vote needs integers, but the {pixels.dtype.name} values are not all whole; "
            "use --method nearest"
        )
    return labels


def _vote(raster: Raster, axes: Axes, method: str, how: dict[str, Any]) -> NDArray[Any]:
    if _picks_values(method):
        return resize(raster.load(), method=method, axes=axes, **how)
    shape = result_shape(raster.shape, axes, method, how)
    size = [shape[i] for i in axes]
    vote = partial(resize_labels, size=size, method=method, axes=axes, box=how.get("box"))
    winners = resampling.vote(_as_labels(raster.load()), raster.meaning, vote)
    return winners.astype(raster.dtype.newbyteorder("="), copy=False)


def resize_array(raster: Raster, axes: Axes, given: argparse.Namespace) -> Raster:
    """A bare array has no meaning to respect, so it gets the very numbers of `resize`."""
    how = target(raster.shape, axes, given)
    if given.labels:
        return raster.with_pixels(_vote(raster, axes, given.method, how))
    return raster.with_pixels(resize(raster.load(), method=given.method, axes=axes, **how))


def resize_image(raster: Raster, given: argparse.Namespace, report: Report) -> Raster:
    check_pixel_count(prod(raster.shape) // raster.band_count)
    raster = metadata.upright(raster)
    if metadata.PLACEMENT in raster.metadata:
        axes = scan_axes(raster, given)
        how = scan_target(raster, axes, given)
    else:
        axes = image_axes(raster, given.size, given.axes)
        how = target(raster.shape, axes, given)
    shape = result_shape(raster.shape, axes, given.method, how)
    check_pixel_count(prod(shape) // raster.band_count)
    boxes = dict(zip(axes, how.get("box") or (), strict=False))
    if raster.meaning.is_labels or _picks_values(given.method):
        return metadata.resized(raster, _vote(raster, axes, given.method, how), boxes)
    if conversion.is_discrete(raster):
        if shape == raster.shape:
            return raster
        if raster.meaning.colour_key is None:
            report("its colours are blended into new ones; for a mask, add --labels")
        raster = conversion.continuous(raster)

    dtype = raster.dtype.newbyteorder("=")
    blend = partial(resize, method=given.method, axes=axes, **how)
    size = [shape[i] for i in axes]
    area = partial(resize, size=size, method="area", axes=axes, box=how.get("box"))
    pixels = resampling.average(raster.load(), raster.meaning, blend, area, dtype)
    if raster.meaning.bits:
        pixels = np.minimum(pixels, conversion.white(raster))
    return metadata.resized(raster, pixels, boxes)


def resize_file(source: Path, destination: Path, given: argparse.Namespace, report: Report) -> None:
    if given.spacing is not None and not is_nifti(source):
        raise ValueError("--spacing needs a NIfTI file; give --size or --scale for this one")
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
    if has_side + sum(way is not None for way in (given.scale, given.size, given.spacing)) != 1:
        raise ValueError("give --width, --height or both; or --scale; or --size; or --spacing")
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
