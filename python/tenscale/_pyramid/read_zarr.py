"""A Zarr array, or the finest level of an OME-Zarr image, as a source."""

from dataclasses import replace
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import Any

import numpy as np
import zarr
from numpy.typing import NDArray

from .axes import Axis, named
from .source import Source, Window


def is_zarr(path: Path) -> bool:
    return any((path / name).is_file() for name in ("zarr.json", ".zarray", ".zgroup"))


def read_zarr(path: Path, window: Window) -> NDArray[Any]:
    return np.asarray(zarr.open_array(path, mode="r")[window])


def _image_attributes(path: Path) -> Any:
    """OME-Zarr keeps them under "ome" from version 0.5 on, and at the top before."""
    attributes = dict(zarr.open(store=path, mode="r").attrs) if is_zarr(path) else {}
    return attributes.get("ome", attributes)


def _described_axis(entry: Any) -> Axis:
    if isinstance(entry, str):
        return named(entry)
    kind = entry.get("type") or named(entry["name"]).kind or "channel"
    return Axis(entry["name"], kind, entry.get("unit"))


def _level_axes(multiscale: Any, level: Any, rank: int) -> list[Axis]:
    axes = [_described_axis(entry) for entry in multiscale.get("axes", "tczyx"[-rank:])]
    for owner in (level, multiscale):
        for step in owner.get("coordinateTransformations") or []:
            factors, shifts = step.get("scale", [1] * rank), step.get("translation", [0] * rank)
            axes = [
                replace(axis, scale=axis.scale * factor, offset=axis.offset * factor + shift)
                for axis, factor, shift in zip(axes, factors, shifts, strict=True)
            ]
    return axes


def open_zarr(path: Path) -> Source:
    path = path.resolve()
    if multiscales := _image_attributes(path).get("multiscales"):
        path /= multiscales[0]["datasets"][0]["path"]
    array = zarr.open(store=path, mode="r")
    if not isinstance(array, zarr.Array):
        raise ValueError(
            "this Zarr group is no OME-Zarr image; give the path of an array or image within it"
        )
    names: Any = getattr(array.metadata, "dimension_names", None)
    names = names or array.attrs.get("_ARRAY_DIMENSIONS") or [None] * array.ndim
    axes = [named(name) for name in names]
    # The array may be a level of an image, which then describes it.
    groups = takewhile(is_zarr, path.parents)
    image = next((group for group in groups if "multiscales" in _image_attributes(group)), path)
    attributes = _image_attributes(image)
    for multiscale in attributes.get("multiscales", []):
        for level in multiscale["datasets"]:
            if image / level["path"] == path:
                axes = _level_axes(multiscale, level, array.ndim)
    kept = {"omero": attributes["omero"]} if "omero" in attributes else {}
    return Source(array.shape, array.dtype, array.chunks, axes, partial(read_zarr, path), kept)
