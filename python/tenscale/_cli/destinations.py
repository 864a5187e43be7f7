"""Pairs each input of `tenscale resize` with the file to write."""

import os
from collections.abc import Sequence
from pathlib import Path

from .._files.formats import format_of
from .._files.signatures import is_zarr
from .console import complain

#: Pillow writes these, but they are documents and not images to it.
WRITE_ONLY = ("PDF", "EPS")


def _images_in(folder: Path, output: Path) -> list[Path]:
    """List the images at any depth, apart from hidden files and earlier results."""
    if is_zarr(folder):
        raise ValueError(f"{folder} is a Zarr store; use `tenscale pyramid`, or tenscale.dask")
    files = []
    for parent, folders, names in os.walk(folder):
        here = Path(parent)
        folders[:] = [
            f for f in folders if f[0] != "." and (here / f).resolve() != output.resolve()
        ]
        files += [here / name for name in names if name[0] != "."]
    images = sorted(path for path in files if format_of(path) not in (None, *WRITE_ONLY))
    if not images:
        raise ValueError(f"there are no images in {folder}")
    if others := sorted(set(files) - set(images)):
        complain(folder, f"skipped {len(others)} files of other kinds, such as {others[0].name}")
    return images


def _into_folder(inputs: Sequence[Path], output: Path) -> list[tuple[Path, Path]]:
    pairs = []
    for source in inputs:
        if source.is_dir():
            home = output if len(inputs) == 1 else output / source.resolve().name
            pairs += [
                (path, home / path.relative_to(source)) for path in _images_in(source, output)
            ]
        else:
            pairs.append((source, output / source.name))
    return pairs


def destinations(inputs: Sequence[Path], name: str, overwrite: bool) -> list[tuple[Path, Path]]:
    """Check every destination before any is written, and make the folders that they need."""
    output = Path(name)
    is_named_folder = output.is_dir() or name.endswith(os.sep)
    is_batch = is_named_folder or len(inputs) > 1 or inputs[0].is_dir()
    if is_batch and not output.is_dir() and (output.exists() or format_of(output)):
        raise ValueError(f"there are several inputs, so {output} must be a folder")
    pairs = _into_folder(inputs, output) if is_batch else [(inputs[0], output)]
    if len({path for _, path in pairs}) < len(pairs):
        raise ValueError("two inputs have the same name, so one result would replace the other")
    for _, path in pairs:
        if not overwrite and os.path.lexists(path):
            raise ValueError(f"{path} exists; add --overwrite to replace it")
    if is_batch:
        for folder in {path.parent for _, path in pairs}:
            folder.mkdir(parents=True, exist_ok=True)
    return pairs
