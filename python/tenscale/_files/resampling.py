"""Resamples values according to their meaning. The caller supplies the geometry."""

from collections.abc import Callable
from typing import Any, Protocol

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .raster import BANDS_OF_COLOUR, Meaning

#: Where everything is transparent, this share of full opacity keeps the hidden colours.
TRACE_OF_OPACITY = 1e-9


class Resize(Protocol):
    def __call__(self, pixels: NDArray[Any], /, *, dtype: Any) -> NDArray[Any]: ...


def joins_bands(meaning: Meaning) -> bool:
    """Tell whether the result for one band depends on the others."""
    return meaning.alpha is not None or (meaning.is_labels and BANDS_OF_COLOUR[meaning.colour] > 1)


def _working_type(*types: DTypeLike) -> np.dtype[Any]:
    return np.result_type(np.float32, *types)


def rounded(values: NDArray[Any], dtype: np.dtype[Any]) -> NDArray[Any]:
    if dtype.kind == "f":
        return values.astype(dtype, copy=False)
    limits = np.iinfo(dtype)
    # The largest 64-bit integers round up as floats, and would then wrap.
    most = limits.max if float(limits.max) == limits.max else np.nextafter(limits.max, 0)
    return np.rint(values).clip(limits.min, most).astype(dtype)


def _weighted_by_alpha(
    bands: list[NDArray[Any]], meaning: Meaning, alpha: int, resize: Resize, dtype: np.dtype[Any]
) -> list[NDArray[Any]]:
    """Invisible colours get no weight, so they leave no fringe."""
    work = _working_type(bands[0].dtype, dtype)
    trace = TRACE_OF_OPACITY * float(bands[alpha].max()) or 1.0
    opacity = np.add(bands[alpha], trace, dtype=work)
    weight = np.maximum(resize(opacity, dtype=work), trace / 2)
    return [
        rounded(resize(band * opacity, dtype=work) / weight, dtype)
        if index < BANDS_OF_COLOUR[meaning.colour]
        else resize(band, dtype=dtype)
        for index, band in enumerate(bands)
    ]


def _mean_of_valid(
    pixels: NDArray[Any],
    missing: NDArray[np.bool_],
    no_data: float,
    resize: Resize,
    area: Resize,
    dtype: np.dtype[Any],
) -> NDArray[Any]:
    """An output is missing only if all the inputs in its area are."""
    work = _working_type(pixels.dtype, dtype)
    values, valid = np.where(missing, 0, pixels), (~missing).view(np.uint8)
    with np.errstate(divide="ignore", invalid="ignore"):
        coverage = area(valid, dtype=work)
        means = area(values, dtype=work) / coverage
        if resize is not area:
            # Negative lobes can cancel the few valid weights, so there the area's mean stands.
            weight = resize(valid, dtype=work)
            means = np.where(weight >= 0.5, resize(values, dtype=work) / weight, means)
    means[coverage == 0] = no_data
    result = rounded(means, dtype)
    if dtype.kind != "f":
        # A mean of valid values must not pass for a missing one, so it moves by one step.
        clash = (result == no_data) & (coverage > 0)
        limits = np.iinfo(dtype)
        is_up = (no_data == limits.min) | ((means[clash] >= no_data) & (no_data < limits.max))
        result[clash] = no_data + np.where(is_up, 1, -1)
    return result


def _missing(pixels: NDArray[Any], no_data: float) -> NDArray[np.bool_]:
    if pixels.dtype.kind != "f":
        return pixels == no_data
    with np.errstate(over="ignore"):
        return np.isnan(pixels) | (pixels == pixels.dtype.type(no_data))


def average(
    pixels: NDArray[Any], meaning: Meaning, resize: Resize, area: Resize, dtype: np.dtype[Any]
) -> NDArray[Any]:
    """Apply `resize`, leaving out what is transparent or missing. NaN counts as missing.

    `area` is the same resize by the method "area".
    """
    axis, alpha = meaning.band_axis, meaning.alpha
    if axis is not None and alpha is not None and not meaning.is_premultiplied:
        bands = np.split(pixels, pixels.shape[axis], axis)
        if 0 <= bands[alpha].min() < bands[alpha].max():
            return np.concatenate(_weighted_by_alpha(bands, meaning, alpha, resize, dtype), axis)
    if meaning.no_data is None and pixels.dtype.kind != "f":
        return resize(pixels, dtype=dtype)
    no_data = np.nan if meaning.no_data is None else meaning.no_data
    missing = _missing(pixels, no_data)
    if missing.any():
        return _mean_of_valid(pixels, missing, no_data, resize, area, dtype)
    return resize(pixels, dtype=dtype)


def vote(
    pixels: NDArray[Any], meaning: Meaning, resize_labels: Callable[[NDArray[Any]], NDArray[Any]]
) -> NDArray[Any]:
    """Apply `resize_labels`. A colour is one label, since a vote in each band would mix colours."""
    axis = meaning.band_axis
    if axis is None or not joins_bands(meaning):
        return resize_labels(pixels)
    colours = np.moveaxis(pixels, axis, -1)
    bands, size = colours.shape[-1], colours.shape[-1] * colours.itemsize
    if size > 8:
        raise ValueError(f"a colour of {bands} {pixels.dtype} bands is too wide to be a label")
    label_type = np.dtype(np.uint32 if size <= 4 else np.uint64)
    packed = np.zeros((*colours.shape[:-1], 1), label_type)
    packed.view(pixels.dtype)[..., :bands] = colours
    labels = np.moveaxis(packed, -1, axis)
    winners = np.ascontiguousarray(np.moveaxis(resize_labels(labels), axis, -1))
    return np.moveaxis(winners.view(pixels.dtype)[..., :bands], -1, axis)
