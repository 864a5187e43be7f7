"""Writes a picture or an animation."""

from collections.abc import Sequence
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from PIL.ExifTags import Base

from ..conversion import white
from ..exif import Exif
from ..metadata import EXIF, ICC_PROFILE, RESOLUTION, TIMING, XMP, report_losses
from ..raster import Raster, Report
from ..units import METRES, Resolution
from . import gif, png
from .capacities import CAPACITIES, COMMENT, IPTC
from .deep import codecs
from .fitting import fitted

#: JPEG stores whole dots per inch, in 16 bits. The other formats have room for more.
MOST_DPI = {"JPEG": 65535, "MPO": 65535}
MOST_DPI_ELSEWHERE = 50_000_000
MOST_JPEG_XMP_BYTES = 65504
MOST_ICON_LENGTH = 256
#: In milliseconds, for a stack that is written as an animation.
FRAME_DURATION = 100


def _frames(raster: Raster) -> NDArray[Any]:
    """Return the pixels as (frame, y, x), or as (frame, y, x, band) if there are several bands."""
    last = [*raster.plane, *[raster.meaning.band_axis or 0] * (raster.band_count > 1)]
    pixels = np.moveaxis(raster.load(), last, range(-len(last), 0))
    frames = pixels.reshape(-1, *pixels.shape[-len(last) :])
    return frames.astype(frames.dtype.newbyteorder("="), copy=False)


def _image(pixels: NDArray[Any], raster: Raster, kind: str) -> Image.Image:
    meaning, size = raster.meaning, (pixels.shape[1], pixels.shape[0])
    if meaning.palette is not None:
        image = Image.frombytes("P", size, pixels.astype(np.uint8).tobytes())
        colours = (meaning.palette >> 8).astype(np.uint8)
        image.putpalette(colours[:, :3].tobytes())
        if (alphas := colours[:, 3]).min() < 255:
            image.info["transparency"] = int(alphas.argmin()) if kind == "GIF" else alphas.tobytes()
        return image
    if meaning.colour == "CMYK":
        return Image.frombytes("CMYK", size, pixels.tobytes())
    # Pillow holds grey of 2 or 4 bits stretched to 8, and packs it when it saves.
    is_packed = pixels.dtype == np.uint8 and meaning.bits
    image = Image.fromarray(pixels * np.uint8(255 // white(raster)) if is_packed else pixels)
    is_colour_only = kind in ("WEBP", "QOI") or (kind in ("AVIF", "SGI") and image.mode == "LA")
    if is_colour_only and image.mode in ("L", "LA"):
        return image.convert(image.mode.replace("L", "RGB"))
    return image


def _dpi(raster: Raster, kind: str) -> tuple[float, float] | None:
    """Return the pixel size, or else the stated resolution, if the format has room for it."""
    y, x = (raster.axes[i] for i in raster.plane)
    if x.unit in METRES and y.unit == x.unit:
        dpi = Resolution(1 / x.scale, 1 / y.scale, x.unit).dpi
    else:
        dpi = raster.metadata[RESOLUTION].dpi if RESOLUTION in raster.metadata else None
    return (
        dpi if dpi and 1 <= min(dpi) <= max(dpi) <= MOST_DPI.get(kind, MOST_DPI_ELSEWHERE) else None
    )


def _metadata_options(raster: Raster, kind: str, report: Report) -> dict[str, Any]:
    stored = set(CAPACITIES[kind].metadata)
    dpi = _dpi(raster, kind) if RESOLUTION in stored else None
    if dpi is None:
        stored.discard(RESOLUTION)
    if kind in ("JPEG", "MPO") and len(raster.metadata.get(XMP, b"")) > MOST_JPEG_XMP_BYTES:
        stored.discard(XMP)
    report_losses(raster, kind, stored, report)
    kept = {name: entry for name, entry in raster.metadata.items() if name in stored}
    exif = kept.get(EXIF, Exif({}, {}, {}))
    if dpi and kind in ("WEBP", "AVIF"):
        tags = {Base.XResolution: dpi[0], Base.YResolution: dpi[1], Base.ResolutionUnit: 2}
        exif = exif._replace(main={**exif.main, **tags})
    app13 = [b"\xff\xed" + (len(data) + 2).to_bytes(2) + data for data in kept.get(IPTC, ())]
    options = {
        "icc_profile": kept.get(ICC_PROFILE),
        "exif": exif and exif.to_bytes(),
        "xmp": kept.get(XMP),
        "comment": kept.get(COMMENT),
        "extra": b"".join(app13),
        "dpi": dpi,
        "pnginfo": kind == "PNG" and png.info(raster),
    }
    return {name: value for name, value in options.items() if value}


def _animation_options(raster: Raster, kind: str) -> dict[str, Any]:
    count = raster.frame_count
    options = dict(raster.metadata.get(TIMING, {"duration": [FRAME_DURATION] * count, "loop": 0}))
    # A GIF without a count of loops plays once.
    if options["loop"] is None and kind != "GIF":
        options["loop"] = 1
    return options


def _compression_options(
    raster: Raster, kind: str, quality: int | None, report: Report
) -> dict[str, Any]:
    if kind == "PNG":
        return {}
    options, is_labels = dict(raster.encoding.get(kind, {})), raster.meaning.is_labels
    if kind == "WEBP" and (is_labels or (options.pop("lossless", False) and quality is None)):
        return {"lossless": True, "exact": True}
    if default := CAPACITIES[kind].quality:
        options["quality"] = quality or default
        if is_labels:
            report(f"{kind} is lossy, so the labels are not exact")
    return options


def write(
    kind: str, rasters: Sequence[Raster], file: BinaryIO, quality: int | None, report: Report
) -> None:
    (raster,) = rasters
    raster = fitted(raster, kind, report)
    frames, meaning = _frames(raster), raster.meaning
    options = _metadata_options(raster, kind, report)
    options |= _compression_options(raster, kind, quality, report)
    if len(frames) > 1:
        options |= _animation_options(raster, kind)
    if kind in ("PNG", "WEBP") and any(map(np.array_equal, frames, frames[1:])):
        report(f"{kind} stores a repeated frame once, and shows it for longer")
    if key := meaning.colour_key:
        options["transparency"] = key if len(key) > 1 else int(key[0])
    if meaning.bits and meaning.palette is None and frames.dtype == np.uint8:
        options["bits"] = meaning.bits
    if kind == "ICO":
        options["sizes"] = [(frames.shape[2], frames.shape[1])]
        if max(frames.shape[1:3]) > MOST_ICON_LENGTH:
            raise ValueError(f"ICO cannot store a side of more than {MOST_ICON_LENGTH} pixels")

    if frames.dtype == np.uint16 and frames.ndim == 4 and kind == "PNG":
        png.write_deep_colour(frames[0], file, options)
    elif frames.dtype == np.uint16 and frames.ndim == 4:
        file.write(codecs("JPEG 2000").jpeg2k_encode(frames[0], codecformat="jp2"))
    elif kind == "GIF":
        gif.write([_image(frame, raster, kind) for frame in frames], file, options)
    else:
        first, *rest = (_image(frame, raster, kind) for frame in frames)
        if rest:
            options |= {"save_all": True, "append_images": rest}
        first.save(file, kind, **options)
