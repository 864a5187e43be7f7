"""Describes each image of a TIFF as a raster."""

import json
import struct
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from PIL.ExifTags import Base
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, PLANARCONFIG

from ..exif import without_geometry
from ..metadata import EXIF, ICC_PROFILE, ORIENTATION, RESOLUTION, XMP, present
from ..raster import BANDS_OF_COLOUR, Axis, Meaning, Raster, named, storable_no_data
from ..units import plane_axes
from . import geo, imagej, ome, tags
from .series import access, fresh_contents, refusing_damage

OVERVIEWS = "the overviews"
USER_JSON = "the JSON description"

COLOUR_OF_PHOTOMETRIC = {
    PHOTOMETRIC.MINISWHITE: "inverted grey",
    PHOTOMETRIC.MINISBLACK: "grey",
    PHOTOMETRIC.RGB: "RGB",
    PHOTOMETRIC.SEPARATED: "CMYK",
    PHOTOMETRIC.YCBCR: "YCbCr",
    PHOTOMETRIC.PALETTE: "grey",
    PHOTOMETRIC.MASK: "grey",
}
JPEGS = {COMPRESSION.JPEG, COMPRESSION.OJPEG, COMPRESSION.JPEG_LOSSY, COMPRESSION.ALT_JPEG}


def _band_axis(series: Any) -> int | None:
    """tifffile may store three slices as the samples of one page, which makes them no bands."""
    page, rank = series.keyframe, len(series.shape)
    axis = rank - 1 if page.planarconfig == PLANARCONFIG.CONTIG else rank - 3
    has_samples = (
        page.samplesperpixel > 1 and axis >= 0 and series.shape[axis] == page.samplesperpixel
    )
    return axis if has_samples and series.axes[axis].upper() in "SC" else None


def _is_ramp(colormap: Any) -> bool:
    """Tell whether the colours only get brighter, and do so at most of the steps."""
    steps = np.diff(colormap.astype(int))
    return bool(steps.min() >= 0 and steps.any(0).mean() > 0.5)


def _meaning(series: Any) -> Meaning:
    page, axis = series.keyframe, _band_axis(series)
    colour = COLOUR_OF_PHOTOMETRIC.get(page.photometric)
    if colour is None:
        raise ValueError(
            f"a TIFF whose colours are {PHOTOMETRIC(page.photometric).name} cannot be read"
        )
    if colour == "YCbCr" and page.compression in JPEGS and page.planarconfig == PLANARCONFIG.CONTIG:
        colour = "RGB"  # The decoder converts it.
    if BANDS_OF_COLOUR[colour] > (1 if axis is None else page.samplesperpixel):
        colour = "grey"
    is_packed = series.dtype.kind == "u" and page.bitspersample in range(8 * series.dtype.itemsize)
    meaning = Meaning(
        axis,
        colour,
        bits=page.bitspersample if is_packed else None,
        no_data=storable_no_data(geo.no_data(page), series.dtype),
        is_labels=page.is_mask,
    )
    if page.photometric == PHOTOMETRIC.PALETTE and series.kind != "imagej":
        if axis is not None:
            raise ValueError("a TIFF with both a palette and further bands cannot be read")
        opaque = np.full(page.colormap.shape[1], 65535, np.uint16)
        palette = np.column_stack([*page.colormap, opaque])
        # Microscopes colour intensities. Any other palette in a TIFF is nearly always of classes.
        is_table = series.kind in ("ome", "lsm") or _is_ramp(page.colormap)
        return replace(meaning, palette=palette, is_lookup_table=is_table, is_labels=not is_table)
    kinds = (EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA)
    alphas = [i for i, kind in enumerate(page.extrasamples) if kind in kinds]
    if alphas and axis is not None and series.axes[axis] == "S":
        alpha = page.samplesperpixel - len(page.extrasamples) + alphas[0]
        is_premultiplied = page.extrasamples[alphas[0]] == EXTRASAMPLE.ASSOCALPHA
        return replace(meaning, alpha=alpha, is_premultiplied=is_premultiplied)
    return meaning


def _metadata(series: Any) -> dict[str, Any]:
    page = series.keyframe
    exif, page_tags = tags.split(series)
    georeferencing = geo.Georeferencing.of(page)
    # tifffile's oldest descriptions are not JSON, and hold only the shape.
    description = page.shaped_description or ""
    described = json.loads(description) if description.startswith("{") else {}
    return {
        ICC_PROFILE: page.iccprofile,
        EXIF: exif,
        XMP: without_geometry(page.tags.valueof(Base.XMLPacket, b"")),
        RESOLUTION: tags.resolution(page),
        # Georeferencing speaks of the rows as they are stored.
        ORIENTATION: not georeferencing and page.tags.valueof(Base.Orientation),
        geo.GEOREFERENCING: georeferencing,
        tags.PAGE_TAGS: page_tags,
        USER_JSON: {k: v for k, v in described.items() if k not in ("shape", "axes", "truncated")},
        OVERVIEWS: len(series.levels) > 1,
    }


def _encoding(series: Any) -> dict[str, Any]:
    page = series.keyframe
    return {
        "axes": series.axes.upper(),
        "byteorder": page.parent.byteorder,
        "bigtiff": page.parent.is_bigtiff,
        "compression": page.compression,
        "predictor": page.predictor != 1,
        "tile": (page.tilelength, page.tilewidth) if page.is_tiled else None,
        "is_mask": page.is_mask,
        "unknown tags": tags.unknown_tags(page),
    }


def _calibrated(raster: Raster, axes: dict[str, Axis]) -> Raster:
    return replace(raster, axes=[axes.get(axis.name or "", axis) for axis in raster.axes])


def _plain(path: Path, index: int, series: Any) -> Raster:
    # tifffile says S for the samples of a colour, and has other letters for unknown meanings.
    letters = series.axes.lower().replace("s", "c")
    axes = [named(letter) if letter in "tczyx" else Axis() for letter in letters]
    page, metadata = series.keyframe, present(_metadata(series))
    raster = Raster(
        **access(path, index),
        axes=axes,
        meaning=_meaning(series),
        metadata=metadata,
        encoding={"TIFF": _encoding(series)},
        name=series.name if series.kind == "ome" else "",
        channels=geo.band_names(page),
    )
    raster = _calibrated(raster, plane_axes(metadata.get(RESOLUTION)))
    if size := tags.aperio_pixel_size(page):
        raster = _calibrated(
            raster, {name: Axis(name, "space", "micrometer", size) for name in "yx"}
        )
    if place := metadata.get(geo.GEOREFERENCING):
        raster = replace(_calibrated(raster, place.axes), attributes={"geotiff": place.tags})
    return raster


def _with_imagej(raster: Raster, entries: dict[str, Any], colormap: Any) -> Raster:
    properties = imagej.Properties(entries, colormap)
    plain = {key: value for key, value in entries.items() if isinstance(value, int | float | str)}
    return replace(
        _calibrated(raster, properties.axes(raster.metadata.get(RESOLUTION))),
        metadata={**raster.metadata, imagej.IMAGEJ: properties},
        channels=properties.channels(),
        attributes={**raster.attributes, "imagej": plain},
    )


def _with_ome(rasters: list[Raster], xml: str) -> list[Raster]:
    images = ome.images(xml)
    if not rasters or len(images) != len(rasters):
        raise ValueError("its OME-XML describes planes that are missing, or of another size")
    return [
        replace(
            _calibrated(raster, ome.axes(image)),
            metadata={**raster.metadata, ome.OME_XML: ome.Description(xml, index)},
            channels=ome.channels(image),
        )
        for index, (raster, image) in enumerate(zip(rasters, images, strict=True))
    ]


def _rasters(path: Path) -> list[Raster]:
    held = fresh_contents(path)
    file, first = held.file, held.series[0]
    rasters = [_plain(path, index, series) for index, series in enumerate(held.series)]
    if first.kind == "imagej":
        rasters = [_with_imagej(rasters[0], file.imagej_metadata or {}, first.keyframe.colormap)]
    elif file.ome_metadata and not file.is_shaped:
        count = sum(series.kind == "ome" for series in held.series)
        rasters[:count] = _with_ome(rasters[:count], file.ome_metadata)
    if first.kind == "pages" and any(page.aspage().is_reduced for page in file.pages[1:]):
        rasters[0] = replace(rasters[0], metadata={**rasters[0].metadata, OVERVIEWS: True})
    if held.accessory_count:
        omitted = [f"{held.accessory_count} thumbnails or photographs of the slide"]
        rasters[0] = replace(rasters[0], omitted=omitted)
    return rasters


def read(path: Path) -> list[Raster]:
    try:
        with refusing_damage():
            return _rasters(path.absolute())
    except struct.error as error:
        raise ValueError(f"the TIFF is damaged or incomplete: {error}") from error
