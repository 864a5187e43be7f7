"""The metadata of a pyramid, as OME-Zarr 0.5 has it."""

from collections.abc import Sequence
from math import isfinite
from pathlib import Path
from typing import Any

import numpy as np
import zarr

from .._files.conversion import white
from .._files.raster import Axis, Channel, Shape
from .image import Image

VERSION = "0.5"
RGB_CHANNELS = [Channel("red", "FF0000"), Channel("green", "00FF00"), Channel("blue", "0000FF")]
#: These say what the values mean, so they hold at every level. The others stay with the finest.
VALUE_ATTRIBUTES = {
    *("_FillValue", "missing_value", "nodata", "scale_factor", "add_offset"),
    *("units", "long_name", "standard_name"),
}


def _placement(axes: Sequence[Axis], finest: Shape, shape: Shape) -> list[dict[str, Any]]:
    """All levels cover the same extent, and coordinates are those of pixel centres."""
    scales = [axis.scale * (n / m) for axis, n, m in zip(axes, finest, shape, strict=True)]
    offsets = [a.offset + (scale - a.scale) / 2 for a, scale in zip(axes, scales, strict=True)]
    return [{"type": "scale", "scale": scales}, {"type": "translation", "translation": offsets}]


def _multiscale(image: Image) -> dict[str, Any]:
    axes, shapes = image.axes, image.shapes
    return {
        "name": image.name,
        "type": "mode" if image.meaning.is_labels else "area",
        "axes": [
            {"name": axis.name, "type": axis.kind} | ({"unit": axis.unit} if axis.unit else {})
            for axis in axes
        ],
        "datasets": [
            {"path": str(level), "coordinateTransformations": _placement(axes, shapes[0], shape)}
            for level, shape in enumerate(shapes)
        ],
    }


def _window(image: Image, overview: Any, index: int, channel: Channel) -> dict[str, float]:
    """OME-Zarr requires a display range. By default it spans the overview's central chunk."""
    middle = [
        slice(max(0, n - chunk) // 2, (n + chunk) // 2) if axis.kind == "space" else 0
        for axis, n, chunk in zip(image.axes, overview.shape, overview.chunks, strict=True)
    ]
    place = [
        index if a.kind == "channel" else part for a, part in zip(image.axes, middle, strict=True)
    ]
    values = overview[tuple(place)]
    values = values[np.isfinite(values) & (values != image.meaning.no_data)]
    seen = (values.min(), values.max()) if values.size else (0, 1)
    start, end = map(float, channel.display_range or seen)
    limits: Any = np.iinfo(image.dtype) if image.dtype.kind in "iu" else None
    least, most = (float(limits.min), float(limits.max)) if limits else (start, end)
    return {"min": least, "max": most, "start": start, "end": end}


def _channels(image: Image) -> list[Channel]:
    """Return an entry for each channel, or none if the source says nothing of them."""
    lengths = [
        n for n, axis in zip(image.shapes[0], image.axes, strict=True) if axis.kind == "channel"
    ]
    count, channels = max(lengths, default=1), list(image.source.channels)
    if len(channels) == count and any(channel != Channel() for channel in channels):
        return channels
    if image.meaning.colour != "RGB":
        return []
    whole = (0, white(image.source)) if image.dtype == np.uint8 else None
    colours = [Channel(channel.name, channel.colour, whole) for channel in RGB_CHANNELS]
    return colours + [
        Channel("alpha" if i == image.meaning.alpha else None) for i in range(3, count)
    ]


def _omero(image: Image, group: Path) -> dict[str, Any]:
    overview = zarr.open_array(group / str(len(image.factors) - 1), mode="r")
    channels = [
        {
            "label": channel.name or str(index),
            "color": channel.colour or "FFFFFF",
            "active": index != image.meaning.alpha,
            "window": _window(image, overview, index, channel),
        }
        for index, channel in enumerate(_channels(image))
    ]
    return {"omero": {"channels": channels}} if channels else {}


def _label_mark(image: Image, kept: dict[str, Any], is_nested: bool) -> dict[str, Any]:
    # The version moved out of the mark in 0.5, and a path to the image holds only within a store.
    mark = {key: value for key, value in kept.items() if key not in ("version", "source")}
    if image.meaning.palette is not None:
        colours = enumerate((image.meaning.palette >> 8).tolist())
        mark["colors"] = [{"label-value": value, "rgba": rgba} for value, rgba in colours]
    if is_nested:
        mark["source"] = {"image": "../" * (1 + len(Path(image.name).parts))}
    return {"image-label": mark}


def image_attributes(image: Image, group: Path, is_nested: bool) -> dict[str, Any]:
    """Describe the levels that have been written to `group`."""
    kept = image.source.encoding.get("Zarr", {}).get("ome", {})
    ome = {"version": VERSION, "multiscales": [_multiscale(image)], **kept}
    if image.meaning.is_labels:
        ome |= _label_mark(image, kept.get("image-label", {}), is_nested)
    elif "omero" not in kept:
        ome |= _omero(image, group)
    return {**image.source.attributes, "ome": ome}


def labels_attributes(images: Sequence[Image]) -> dict[str, Any]:
    return {"ome": {"version": VERSION, "labels": [image.name for image in images]}}


def level_attributes(image: Image, level: int) -> dict[str, Any]:
    read = image.source.encoding.get("Zarr", {}).get("array attributes", {})
    attributes = {
        key: value for key, value in read.items() if level == 0 or key in VALUE_ATTRIBUTES
    }
    no_data = image.meaning.no_data
    if no_data is not None and isfinite(no_data):
        attributes.setdefault("missing_value", no_data)
    return attributes
