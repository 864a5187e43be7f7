"""Puts a store in place whole or not at all."""

import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .._files.signatures import is_zarr


def check_destination(path: Path, source: Path, overwrite: bool) -> None:
    if source.is_relative_to(path) or path.is_relative_to(source):
        raise ValueError(f"{path} overlaps the input; choose another place")
    if not path.parent.is_dir():
        raise ValueError(f"the folder {path.parent} does not exist")
    if not path.exists():
        return
    if not path.is_dir() or not (is_zarr(path) or not any(path.iterdir())):
        raise ValueError(f"{path} exists and is not a Zarr store; choose another place")
    if not overwrite:
        raise ValueError(f"{path} exists; add --overwrite to replace it")


@contextmanager
def replacing_store(path: Path, overwrite: bool) -> Iterator[Path]:
    """Yield a new folder that takes the place of `path` only if the block ends normally."""
    token = secrets.token_hex(4)
    draft, old = (path.with_name(f"{path.name}.{state}-{token}") for state in ("partial", "old"))
    draft.mkdir()
    try:
        yield draft
        if overwrite and path.exists():
            path.rename(old)
        draft.rename(path)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
        if old.exists() and not path.exists():
            old.rename(path)
        elif old.exists():
            # Without its metadata, a half-deleted store cannot pass for a whole one.
            for name in ("zarr.json", ".zattrs", ".zarray"):
                (old / name).unlink(missing_ok=True)
            shutil.rmtree(old)
