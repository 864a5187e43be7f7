"""Writes rasters as one TIFF, in the dialect and with the compression that they came in."""

from collections.abc import Sequence
from math import prod
from typing import Any, BinaryIO

import numpy as np
import tifffile
from numpy.typing import NDArray
from PIL.ExifTags import Base
from tifffile import COMPRESSION, EXTRASAMPLE, FILETYPE, PHOTOMETRIC

from .. import conversion
from ..exif import Exif
from ..metadata import EXIF, ICC_PROFILE, RESOLUTION, XMP, report_losses
from ..raster import BANDS_OF_COLOUR, Raster, Report
from ..units import UNIT_OF_TAG
from . import geo, imagej, ome, tags
from .reader import COLOUR_OF_PHOTOMETRIC, JPEGS, OVERVIEWS, USER_JSON

STORED = {
    *(ICC_PROFILE, EXIF, XMP, RESOLUTION, USER_JSON, OVERVIEWS),
    *(geo.GEOREFERENCING, tags.PAGE_TAGS, imagej.IMAGEJ, ome.OME_XML),
}
JPEG_QUALITY = 95
#: Above this many bytes of pixels, the 32-bit offsets of a classic TIFF may not be enough.
MOST_CLASSIC_BYTES = 3 << 30
NO_EXIF = Exif({}, {}, {})


def _encoding(raster: Raster) -> dict[str, Any]:
    return dict(raster.encoding.get("TIFF", {}))


def _letters(raster: Raster) -> str:
    letters = {"t": "T", "z": "Z", "y": "Y", "x": "X", "c": "S"}
    own = "".join(letters.get(axis.name or "", "Q") for axis in raster.axes)
    read: str = _encoding(raster).get("axes", "")
    return read + own[len(read) :]


def _fitted(raster: Raster, report: Report) -> Raster:
    palette = raster.meaning.palette
    if palette is not None and palette[:, 3].min() < 65535:
        report("TIFF cannot store a palette with transparency, so its colours are written")
        raster = conversion.without_palette(raster)
    return conversion.without_colour_key(raster)


def _colour_options(raster: Raster) -> dict[str, Any]:
    meaning = raster.meaning
    if meaning.palette is not None:
        colormap = np.zeros((3, 1 << 8 * raster.dtype.itemsize), np.uint16)
        colormap[:, : len(meaning.palette)] = meaning.palette[: colormap.shape[1], :3].T
        return {"photometric": PHOTOMETRIC.PALETTE, "colormap": colormap}
    photometric = next(p for p, colour in COLOUR_OF_PHOTOMETRIC.items() if colour == meaning.colour)
    if raster.band_count == 1:
        return {"photometric": photometric}
    alpha = EXTRASAMPLE.ASSOCALPHA if meaning.is_premultiplied else EXTRASAMPLE.UNASSALPHA
    extras = range(BANDS_OF_COLOUR[meaning.colour], raster.band_count)
    return {
        "photometric": photometric,
        "planarconfig": "contig" if meaning.band_axis == len(raster.shape) - 1 else "separate",
        "extrasamples": [alpha if i == meaning.alpha else EXTRASAMPLE.UNSPECIFIED for i in extras],
    }


def _compression_options(raster: Raster, quality: int | None, report: Report) -> dict[str, Any]:
    encoding, meaning = _encoding(raster), raster.meaning
    read = COMPRESSION(encoding.get("compression", COMPRESSION.NONE))
    # The decoder gave RGB, which is what this code of Aperio's says that the pixels are not.
    kind = COMPRESSION.APERIO_JP2000_RGB if read == COMPRESSION.APERIO_JP2000_YCBC else read
    is_exact = meaning.is_labels or meaning.no_data is not None or raster.dtype != np.uint8
    if kind in JPEGS and not is_exact:
        level = {"level": quality or JPEG_QUALITY}
        return {"compression": COMPRESSION.JPEG, "compressionargs": level}
    if kind in JPEGS or kind not in tifffile.TIFF.COMPRESSORS:
        report(f"these pixels cannot be compressed as {read.name}, so Deflate is used")
        kind = COMPRESSION.ADOBE_DEFLATE
    options = {"compression": kind, "predictor": encoding.get("predictor")}
    if kind == COMPRESSION.WEBP and quality and not is_exact:
        options["compressionargs"] = {"level": quality, "lossless": False}
    if meaning.bits and kind == COMPRESSION.NONE and meaning.palette is None:
        options["bitspersample"] = meaning.bits
    elif meaning.bits and meaning.palette is None:
        report(f"the values of {meaning.bits} bits are stored unscaled, as {raster.dtype.name}")
    return options


def _resolution_options(raster: Raster) -> dict[str, Any]:
    if (resolution := raster.metadata.get(RESOLUTION)) is None:
        return {}
    unit = next((code for code, name in UNIT_OF_TAG.items() if name == resolution.unit), "none")
    return {"resolution": (resolution.x, resolution.y), "resolutionunit": unit}


def _common_tags(raster: Raster) -> dict[int, tags.Tag]:
    result = tags.exif_tags(raster.metadata.get(EXIF, NO_EXIF))
    if xmp := raster.metadata.get(XMP):
        result[Base.XMLPacket] = (Base.XMLPacket, "B", len(xmp), xmp, False)
    if (no_data := raster.meaning.no_data) is not None:
        result[geo.NO_DATA] = (geo.NO_DATA, "s", 0, f"{no_data:.17g}", False)
    if place := raster.metadata.get(geo.GEOREFERENCING):
        result |= {tag[0]: tag for tag in place.extratags()}
    return result


def _as_hyperstack(raster: Raster, report: Report) -> tuple[NDArray[Any], dict[str, Any]]:
    """ImageJ has one order of axes, and takes planes of unknown meaning for slices."""
    letters, order = _letters(raster).replace("I", "Z"), "TZCYXS"
    if len(set(letters)) < len(letters):
        raise ValueError("it has more planes than its ImageJ description accounts for")
    pixels = np.expand_dims(raster.load(), tuple(range(len(letters), len(order))))
    pixels = np.moveaxis(pixels, range(len(letters)), [order.index(letter) for letter in letters])
    properties = raster.metadata[imagej.IMAGEJ]
    if any(key in properties.entries for key in imagej.DRAWINGS):
        report("ImageJ's selections and overlays lie on the old pixels, so they are left out")
    entries = {k: v for k, v in properties.entries.items() if k not in (*imagej.DRAWINGS, "order")}
    options = {"metadata": entries | {"axes": order}, "colormap": properties.colormap}
    if pixels.shape[-1] == 1:
        is_inverted = raster.meaning.colour == "inverted grey"
        options["photometric"] = "miniswhite" if is_inverted else "minisblack"
    return pixels, options | {"planarconfig": None, "extrasamples": None}


def _write_raster(
    writer: tifffile.TiffWriter,
    raster: Raster,
    layout: dict[str, Any],
    quality: int | None,
    report: Report,
) -> None:
    report_losses(raster, "TIFF", STORED, report)
    encoding, pixels = _encoding(raster), raster.load()
    if OVERVIEWS in raster.metadata:
        report("the overviews are left out; `tenscale pyramid` makes new ones")
    if unknown := encoding.get("unknown tags"):
        report(f"these tags may not hold at the new size, and are left out: {', '.join(unknown)}")
    options = {
        **_colour_options(raster),
        **_compression_options(raster, quality, report),
        **_resolution_options(raster),
        "iccprofile": raster.metadata.get(ICC_PROFILE),
        "tile": encoding.get("tile"),
        "subfiletype": FILETYPE.MASK if encoding.get("is_mask") else None,
        "software": False,
        **layout,
    }
    if imagej.IMAGEJ in raster.metadata:
        pixels, hyperstack = _as_hyperstack(raster, report)
        options |= hyperstack
    pages = raster.metadata.get(tags.PAGE_TAGS, tags.PageTags([{}])).pages
    is_paged = len(pages) == raster.frame_count > 1
    pointers = tags.pointers(raster.metadata.get(EXIF, NO_EXIF))
    for part, own in zip(pixels if is_paged else [pixels], pages, strict=False):
        extra = _common_tags(raster) | own
        # tifffile keeps this tag first, and adds a second one for the layout if need be.
        description = extra.pop(Base.ImageDescription, (None,) * 4)[3]
        extratags, pointers = [*extra.values(), *pointers], []
        writer.write(part, **{"description": description} | options, extratags=extratags)


def _layouts(rasters: Sequence[Raster], report: Report) -> list[dict[str, Any]]:
    """Return the options that say, for each raster, what its pages are."""
    if described := [raster for raster in rasters if ome.OME_XML in raster.metadata]:
        first = {"metadata": None, "description": ome.document(described, report)}
        return [first, *[{"metadata": None}] * (len(rasters) - 1)]
    is_plain = all(
        _letters(raster).strip("IS") == "YX" and USER_JSON not in raster.metadata
        for raster in rasters
    )
    return [
        {"metadata": None if is_plain else {**r.metadata.get(USER_JSON, {}), "axes": _letters(r)}}
        for r in rasters
    ]


def write(rasters: Sequence[Raster], file: BinaryIO, quality: int | None, report: Report) -> None:
    rasters = [_fitted(raster, report) for raster in rasters]
    encoding = _encoding(rasters[0])
    size = sum(prod(raster.shape) * raster.dtype.itemsize for raster in rasters)
    is_imagej = imagej.IMAGEJ in rasters[0].metadata
    with tifffile.TiffWriter(
        file,
        bigtiff=not is_imagej and (encoding.get("bigtiff") or size > MOST_CLASSIC_BYTES),
        # The tags that are copied hold their numbers in the source's byte order.
        byteorder=encoding.get("byteorder"),
        imagej=is_imagej,
        ome=False,
    ) as writer:
        for raster, layout in zip(rasters, _layouts(rasters, report), strict=True):
            _write_raster(writer, raster, layout, quality, report)
    exifs = [r.metadata.get(EXIF, NO_EXIF) for r in rasters]
    if any(exif.camera or exif.gps for exif in exifs):
        tags.append_directories(file, exifs)
