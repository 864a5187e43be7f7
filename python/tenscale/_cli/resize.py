"""`tenscale resize`."""

import argparse
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import resize
from .._api.arguments import MOST_CHANNELS
from .._npy import is_npy, read_npy
from .console import REFUSALS, complain, integers, show_progress
from .files import replacing
from .pictures import picture_of, read_picture, write_picture


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("inputs", metavar="IN", nargs="+", type=Path, help="images or .npy files")
    add("output", metavar="OUT", type=Path, help="a file, or a folder for several inputs")
    add("--width", type=int, help="alone, it keeps the aspect ratio")
    add("--height", type=int, help="alone, it keeps the aspect ratio")
    add("--scale", type=float, help="one factor for every resized axis")
    add("--size", type=integers, metavar="A,B,C", help="one length for each axis, height first")
    add("--axes", type=integers, metavar="A,B,C", help="for .npy; by default the last ones")
    add("--method", default="linear", help="see `tenscale methods` (default: linear)")
    add("--overwrite", action="store_true", help="allow the output to replace an input")
    parser.set_defaults(run=run)


def array_axes(shape: tuple[int, ...], size: tuple[int, ...] | None) -> tuple[int, ...]:
    """Choose the last axes of a .npy array, unless its channels may be among them."""
    rank = len(shape)
    count = len(size) if size else min(rank, 2)
    last = tuple(range(rank - count, rank))
    if count > rank:
        raise ValueError(f"--size has {count} entries, but the array has shape {shape}")
    may_end_in_channels = count < rank and shape[-1] <= MOST_CHANNELS
    if (count == 2 and rank == 3) or (rank > 2 and (not size or may_end_in_channels)):
        raise ValueError(
            f"shape {shape} is ambiguous; add --axes {','.join(str(axis - 1) for axis in last)} if "
            f"the channels come last, or --axes {','.join(map(str, last))} if they come first"
        )
    return last


def target(
    shape: tuple[int, ...], axes: tuple[int, ...], given: argparse.Namespace
) -> dict[str, Any]:
    """Return the size or scale, as arguments of `resize`."""
    if given.size is not None:
        return {"size": given.size}
    if given.scale is not None:
        return {"scale": given.scale}
    if len(axes) != 2 or not all(-len(shape) <= axis < len(shape) and shape[axis] for axis in axes):
        raise ValueError(f"--width and --height need two axes of shape {shape}, not {axes}")
    height, width = (shape[axis] for axis in axes)
    if given.width is None:
        return {"size": (given.height, max(1, round(width * given.height / height)))}
    if given.height is None:
        return {"size": (max(1, round(height * given.width / width)), given.width)}
    return {"size": (given.height, given.width)}


def resize_with_alpha(pixels: NDArray[np.uint8], **arguments: Any) -> NDArray[np.uint8]:
    """Weight colours by their opacity, so that invisible ones leave no fringe."""
    weighted = pixels.astype(np.float32)
    # Where everything is transparent, this trace of weight keeps the hidden colours.
    trace = 1e-6
    weighted[..., -1] += trace
    weighted[..., :-1] *= weighted[..., -1:]
    result = resize(weighted, **arguments)
    result[..., :-1] /= np.maximum(result[..., -1:], trace)
    return np.rint(result.clip(0, 255)).astype(np.uint8)


def resize_file(source: Path, destination: Path, given: argparse.Namespace) -> None:
    report = partial(complain, source)
    picture = None if is_npy(source) else read_picture(source, report)
    pixels = picture.pixels if picture else read_npy(source)
    axes = given.axes or ((0, 1) if picture else array_axes(pixels.shape, given.size))
    if picture and not set(axes) <= {0, 1}:
        raise ValueError(
            f"--axes is {axes}; an image has axis 0 for its height and 1 for its width"
        )
    arguments = {"method": given.method, "axes": axes, **target(pixels.shape, axes, given)}
    is_translucent = picture and picture.has_alpha and pixels[..., -1].min() < 255
    result = (resize_with_alpha if is_translucent else resize)(pixels, **arguments)

    if not is_npy(destination):
        stored = picture.with_pixels(result) if picture else picture_of(result)
        return write_picture(stored, destination, report)
    if picture and picture.metadata:
        report(f".npy cannot store {' or '.join(picture.metadata)}")
    with replacing(destination) as file:
        np.save(file, result, allow_pickle=False)


def destinations(inputs: list[Path], output: Path, overwrite: bool) -> list[Path]:
    if len(inputs) == 1 and not output.is_dir():
        paths = [output]
    elif output.is_dir() or not (output.suffix or output.exists()):
        paths = [output / source.name for source in inputs]
    else:
        raise ValueError(f"there are {len(inputs)} inputs, so {output} must be a folder")
    if len(set(paths)) < len(paths):
        raise ValueError("two inputs have the same name, so one result would replace the other")
    identities = {(path.stat().st_dev, path.stat().st_ino) for path in inputs if path.exists()}
    for path in paths:
        if (
            not overwrite
            and path.exists()
            and (path.stat().st_dev, path.stat().st_ino) in identities
        ):
            raise ValueError(f"{path} is an input; add --overwrite to replace it")
    if len(inputs) > 1:
        output.mkdir(parents=True, exist_ok=True)
    return paths


def run(given: argparse.Namespace) -> int:
    has_side = given.width is not None or given.height is not None
    if has_side + (given.scale is not None) + (given.size is not None) != 1:
        raise ValueError("give --width, --height or both; or --scale; or --size")
    paths = destinations(given.inputs, given.output, given.overwrite)
    status = 0
    for done, (source, destination) in enumerate(zip(given.inputs, paths, strict=True), 1):
        try:
            resize_file(source, destination, given)
        except REFUSALS as error:
            complain(source, error)
            status = 1
        if len(paths) > 1:
            show_progress(done, len(paths))
    return status
