"""Converts between the ways in which pixels can stand for the same picture."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from .._api.arguments import MOST_CHANNELS
from .metadata import ICC_PROFILE
from .raster import BANDS_OF_COLOUR, Meaning, Raster, named


def white(raster: Raster) -> int:
    """Return the value of full intensity, for bool and unsigned integers."""
    bits = 1 if raster.dtype == bool else raster.meaning.bits or 8 * raster.dtype.itemsize
    return (1 << bits) - 1


def bands_last(raster: Raster) -> NDArray[Any]:
    axis, pixels = raster.meaning.band_axis, raster.load()
    return pixels[..., None] if axis is None else np.moveaxis(pixels, axis, -1)


def _with_bands(raster: Raster, bands: NDArray[Any], **changes: Any) -> Raster:
    """The inverse of `bands_last`. The `changes` are to the meaning."""
    axes = [axis for i, axis in enumerate(raster.axes) if i != raster.meaning.band_axis]
    if bands.shape[-1] == 1:
        meaning = replace(raster.meaning, band_axis=None, **changes)
        return raster.with_pixels(bands[..., 0], axes=axes, meaning=meaning)
    meaning = replace(raster.meaning, band_axis=len(axes), **changes)
    return raster.with_pixels(bands, axes=[*axes, named("c")], meaning=meaning)


def meaning_of_bands(count: int, axis: int) -> Meaning:
    """Read one to four bands as grey, grey with alpha, RGB or RGBA."""
    return Meaning(axis, "RGB" if count > 2 else "grey", count - 1 if count in (2, 4) else None)


def as_image(array: Raster, resized_axes: tuple[int, ...]) -> Raster:
    """Name the axes of a bare array. Height and width come last, or just before the bands."""
    rank = len(array.shape)
    if rank < 2 or 0 in array.shape:
        raise ValueError(f"shape {array.shape} is no image; write a .npy file")
    has_bands = rank > 2 and rank - 1 not in resized_axes
    names = [*[None] * rank, "y", "x", *["c"] * has_bands][-rank:]
    meaning = Meaning(rank - 1 if has_bands else None)
    if has_bands and array.shape[-1] <= MOST_CHANNELS and array.dtype == np.uint8:
        meaning = meaning_of_bands(array.shape[-1], rank - 1)
    meaning = replace(meaning, is_labels=array.meaning.is_labels)
    return replace(array, axes=[named(name) for name in names], meaning=meaning)


def to_8_bits(raster: Raster) -> Raster:
    most = white(raster)
    if most == 255:
        return raster
    table = np.rint(np.arange(most + 1) * (255 / most)).astype(np.uint8)
    pixels = raster.load()
    # Pillow's bools hold 255 for true, so they are cast and not viewed.
    indices = pixels.astype(np.uint8) if pixels.dtype == bool else pixels
    return raster.with_pixels(table[indices], meaning=replace(raster.meaning, bits=None))


def without_palette(raster: Raster) -> Raster:
    if raster.meaning.palette is None:
        return raster
    colours = (raster.meaning.palette >> 8).astype(np.uint8)
    alpha = 3 if colours[:, 3].min() < 255 else None
    bands = colours[:, : 4 if alpha else 3].take(raster.load(), axis=0, mode="clip")
    return _with_bands(raster, bands, colour="RGB", alpha=alpha, palette=None, bits=None)


def without_colour_key(raster: Raster) -> Raster:
    """Turn the transparent colour into an alpha band."""
    key = raster.meaning.colour_key
    if key is None:
        return raster
    is_opaque = (bands_last(raster) != key).any(-1, keepdims=True)
    raster = to_8_bits(raster) if white(raster) < 255 else raster
    alpha = is_opaque * raster.dtype.type(white(raster))
    bands = np.concatenate([bands_last(raster), alpha], -1)
    return _with_bands(raster, bands, alpha=len(key), colour_key=None)


def is_discrete(raster: Raster) -> bool:
    """Tell whether a blend of two values has no place among the values."""
    meaning = raster.meaning
    return meaning.is_indexed or meaning.colour_key is not None or raster.dtype == bool


def continuous(raster: Raster) -> Raster:
    raster = without_colour_key(without_palette(raster))
    return to_8_bits(raster) if raster.dtype == bool else raster


def with_straight_alpha(raster: Raster) -> Raster:
    """For unsigned integers whose last band is alpha."""
    if not raster.meaning.is_premultiplied:
        return raster
    bands, most = bands_last(raster).copy(), white(raster)
    gain = np.float32(most) / np.maximum(bands[..., -1:], 1)
    bands[..., :-1] = np.rint(bands[..., :-1] * gain).clip(0, most)
    return _with_bands(raster, bands, is_premultiplied=False)


def with_black_as_zero(raster: Raster) -> Raster:
    if raster.meaning.colour != "inverted grey":
        return raster
    bands = bands_last(raster).copy()
    bands[..., 0] = white(raster) - bands[..., 0]
    return _with_bands(raster, bands, colour="grey")


def to_rgb(raster: Raster) -> Raster:
    """For 8-bit CMYK and YCbCr. A profile of CMYK does not hold for the result."""
    bands, colour = bands_last(raster), raster.meaning.colour
    count = BANDS_OF_COLOUR[colour]
    size = (bands.shape[-2], bands[..., 0, 0].size)
    rgb = np.asarray(Image.frombytes(colour, size, bands[..., :count].tobytes()).convert("RGB"))
    bands = np.concatenate([rgb.reshape(*bands.shape[:-1], 3), bands[..., count:]], -1)
    if colour == "CMYK":
        metadata = {name: entry for name, entry in raster.metadata.items() if name != ICC_PROFILE}
        raster = replace(raster, metadata=metadata)
    return _with_bands(raster, bands, colour="RGB", alpha=raster.meaning.alpha and 3)


def on_white(raster: Raster) -> Raster:
    """For grey or RGB whose last band is alpha."""
    bands, most = bands_last(raster), white(raster)
    opacity = bands[..., -1:] / np.float32(most)
    colours = np.rint(most - (most - bands[..., :-1]) * opacity).astype(bands.dtype)
    return _with_bands(raster, colours, alpha=None)
