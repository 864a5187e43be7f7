"""Tells formats apart without importing their libraries."""

from pathlib import Path

from PIL import TiffImagePlugin


def is_npy(path: Path) -> bool:
    return path.suffix.lower() == ".npy"


def is_nifti(path: Path) -> bool:
    return path.name.lower().endswith((".nii", ".nii.gz"))


def is_zarr(path: Path) -> bool:
    return any((path / name).is_file() for name in ("zarr.json", ".zarray", ".zgroup"))


def is_tiff(path: Path) -> bool:
    """Microscopes and slide scanners give their TIFFs suffixes of their own."""
    with path.open("rb") as file:
        return file.read(4) in TiffImagePlugin.PREFIXES
