"""Converts a raster to what a format can store. Dropping a frame or a band is refused."""

from dataclasses import replace

import numpy as np

from .. import conversion
from ..metadata import TIMING
from ..raster import BANDS_OF_COLOUR, Raster, Report
from .capacities import CAPACITIES

ADVICE = "write a .tif or .npy file"


def _check(raster: Raster, kind: str) -> None:
    capacity, meaning = CAPACITIES[kind], raster.meaning
    is_plain_still = raster.band_count == raster.frame_count == 1
    wide_mode = {"int32": "I", "float32": "F"}.get(raster.dtype.name) if is_plain_still else None
    if raster.dtype.name not in ("bool", "uint8", "uint16") and wide_mode not in capacity.modes:
        raise ValueError(f"{kind} cannot store {raster.dtype.name} pixels; {ADVICE}")
    if raster.band_count != BANDS_OF_COLOUR[meaning.colour] + (meaning.alpha is not None):
        raise ValueError(f"{kind} cannot store {raster.band_count} bands of data; {ADVICE}")
    if raster.frame_count > 1:
        stacked = [i for i, n in enumerate(raster.shape) if n > 1 and i != meaning.band_axis]
        # Most programs show only the first frame of a PNG, so only an animation goes into one.
        is_hidden = kind == "PNG" and TIMING not in raster.metadata
        if not capacity.has_frames or is_hidden or len(set(stacked) - set(raster.plane)) > 1:
            raise ValueError(f"{kind} cannot store these {raster.frame_count} frames; {ADVICE}")


def _fit_palette(raster: Raster, kind: str, report: Report) -> Raster:
    palette = raster.meaning.palette
    if palette is None:
        return raster
    alphas = palette[palette[:, 3] < 65535, 3]
    fits = ("PA" if len(alphas) else "P") in CAPACITIES[kind].modes and len(palette) <= 256
    if fits and (kind != "GIF" or alphas.tolist() in ([], [0])):
        return raster
    report(f"{kind} cannot store this palette, so its colours are written")
    return conversion.without_palette(raster)


def _fit_depth(raster: Raster, kind: str, report: Report) -> Raster:
    modes, meaning, bands = CAPACITIES[kind].modes, raster.meaning, raster.band_count
    if raster.dtype == bool:
        return raster if "1" in modes and bands == 1 else conversion.to_8_bits(raster)
    if raster.dtype == np.uint8:
        is_packed = kind == "PNG" and bands == 1 and meaning.bits in (2, 4)
        return raster if is_packed else conversion.to_8_bits(raster)
    is_plain = raster.frame_count == 1 and meaning.colour in ("grey", "RGB")
    if raster.dtype.name != "uint16" or (
        is_plain and ("I;16" if bands == 1 else "RGB;16") in modes
    ):
        return raster
    if meaning.is_labels:
        raise ValueError(f"{kind} cannot store 16-bit labels; {ADVICE}")
    report(f"{kind} cannot store {meaning.bits or 16} bits, so the values are scaled to 8")
    return conversion.to_8_bits(raster)


def fitted(raster: Raster, kind: str, report: Report) -> Raster:
    modes, meaning = CAPACITIES[kind].modes, raster.meaning
    if (meaning.colour, meaning.alpha, raster.band_count) == ("grey", None, 3):
        raster = replace(raster, meaning=replace(meaning, colour="RGB"))
    _check(raster, kind)
    raster = _fit_palette(raster, kind, report)
    if raster.meaning.palette is not None:
        return raster
    if kind != "PNG":
        raster = conversion.without_colour_key(raster)
    raster = conversion.with_black_as_zero(conversion.with_straight_alpha(raster))
    raster = _fit_depth(raster, kind, report)
    if meaning.colour == "CMYK" and ("CMYK" not in modes or meaning.alpha is not None):
        report(f"{kind} cannot store CMYK, so it is converted to RGB without a colour profile")
        raster = conversion.to_rgb(raster)
    elif meaning.colour == "YCbCr":
        raster = conversion.to_rgb(raster)
    if raster.meaning.alpha is not None and "RGBA" not in modes:
        report(f"{kind} cannot store transparency, so the image is laid on white")
        raster = conversion.on_white(raster)
    if kind == "GIF" and raster.band_count > 1:
        report("GIF keeps only 256 colours, and no partial transparency")
    return raster
