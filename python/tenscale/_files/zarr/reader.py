"""Describes a Zarr array, or the finest level of an OME-Zarr image, as a raster."""

import base64
import struct
from dataclasses import replace
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import Any

import numpy as np
import zarr
from numpy.typing import NDArray

from ..raster import Meaning, Raster, Window, named, storable_no_data
from ..signatures import is_zarr
from . import ngff

NO_DATA_ATTRIBUTES = ("_FillValue", "missing_value", "nodata")
OME_ATTRIBUTES = ("ome", "multiscales", "omero", "image-label")


def read_window(path: Path, window: Window) -> NDArray[Any]:
    return np.asarray(zarr.open_array(path, mode="r")[window])


def _attributes(path: Path) -> dict[str, Any]:
    return dict(zarr.open(store=path, mode="r").attrs) if is_zarr(path) else {}


def _ome(path: Path) -> Any:
    """OME-Zarr keeps its attributes under "ome" from version 0.5 on, and at the top before."""
    attributes = _attributes(path)
    return attributes.get("ome", attributes)


def _no_data(array: Any, is_level: bool) -> float | None:
    values = [array.attrs.get(name) for name in NO_DATA_ATTRIBUTES]
    if isinstance(values[0], str) and values[0].endswith("="):
        # This is how xarray writes a float in Zarr 3.
        (values[0],) = struct.unpack("<d", base64.b64decode(values[0]))
    if "_ARRAY_DIMENSIONS" in array.attrs and array.metadata.zarr_format == 2 and not is_level:
        # In Zarr 2, xarray and GDAL use the fill value for it. Zero is only Zarr's default.
        values.append(array.metadata.fill_value or None)
    # NaN is missing without being declared.
    declared = [
        float(value) for value in values if value is not None and not np.isnan(float(value))
    ]
    return storable_no_data(declared[0], array.dtype) if declared else None


def _array(path: Path, is_level: bool) -> Raster:
    array: Any = zarr.open(store=path, mode="r")
    if not isinstance(array, zarr.Array):
        raise ValueError(
            "this Zarr group is no OME-Zarr image; give the path of an array or image within it"
        )
    attributes: dict[str, Any] = dict(array.attrs)
    names: Any = attributes.pop("_ARRAY_DIMENSIONS", None)
    names = getattr(array.metadata, "dimension_names", None) or names or [None] * array.ndim
    return Raster(
        array.shape,
        array.dtype,
        [named(name) for name in names],
        partial(read_window, path),
        array.chunks,
        Meaning(no_data=_no_data(array, is_level), is_labels="image-label" in _ome(path)),
        encoding={"Zarr": {"array attributes": attributes}},
    )


def _labels(group: Path) -> dict[str, Raster]:
    """A label image that its group forgot to list is read too."""
    if not group.is_dir():
        return {}
    unlisted = [path.name for path in sorted(group.iterdir()) if "multiscales" in _ome(path)]
    result = {}
    for name in dict.fromkeys([*_ome(group).get("labels", []), *unlisted]):
        if not (group / name).resolve().is_relative_to(group.resolve()) or not is_zarr(
            group / name
        ):
            raise ValueError(f"the label image '{name}' is listed, but is not in {group}")
        raster, *others = read(group / name)
        if others:
            raise ValueError(f"the label image '{name}' holds several multiscales")
        result[name] = replace(raster, meaning=replace(raster.meaning, is_labels=True))
    return result


def _level(image: Path, multiscale: Any, level: Any) -> Raster:
    ome = _ome(image)
    ngff.check_version(ome, multiscale)
    raster = _array(image / level["path"], is_level=True)
    axes, transformations = ngff.level_axes(multiscale, level)
    if len(axes) != len(raster.shape):
        raise ValueError(f"it names {len(axes)} axes for an array of shape {raster.shape}")
    is_labels = (
        "image-label" in ome or "labels" in _ome(image.parent) or multiscale.get("type") == "mode"
    )
    attributes = {k: v for k, v in _attributes(image).items() if k not in OME_ATTRIBUTES}
    levels = {Path(d["path"]).parts[0] for m in ome["multiscales"] for d in m["datasets"]}
    others = [
        p.name for p in sorted(image.iterdir()) if p.name not in {*levels, "labels"} and is_zarr(p)
    ]
    omitted = [f"{name}/" for name in others]
    if transformations:
        omitted.append("the transformations to further coordinate systems")
    kept = {key: ome[key] for key in ("omero", "image-label") if key in ome}
    return replace(
        raster,
        axes=axes,
        meaning=replace(raster.meaning, is_labels=is_labels),
        encoding={"Zarr": {**raster.encoding["Zarr"], "ome": kept}},
        name=multiscale.get("name") or "",
        attributes=attributes,
        labels=_labels(image / "labels"),
        omitted=omitted,
    )


def read(path: Path) -> list[Raster]:
    path = path.resolve()
    if multiscales := _ome(path).get("multiscales"):
        return [_level(path, multiscale, multiscale["datasets"][0]) for multiscale in multiscales]
    # The array may be a level of an image, which then describes it.
    for image in takewhile(is_zarr, path.parents):
        for multiscale in _ome(image).get("multiscales", []):
            for level in multiscale["datasets"]:
                if image / level["path"] == path:
                    return [_level(image, multiscale, level)]
    return [_array(path, is_level=False)]
