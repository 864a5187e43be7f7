"""The plan of one multiscale image, checked before anything is written."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .. import resize
from .._files.conversion import without_colour_key
from .._files.raster import Axis, Meaning, Raster, Shape
from .axes import completed, stored_order
from .levels import level_factors, shrunk


@dataclass(frozen=True)
class Image:
    source: Raster
    name: str
    #: For each stored axis, the source's axis. The fields below are in the stored order.
    order: Sequence[int]
    axes: Sequence[Axis]
    meaning: Meaning
    #: What each level divides the shape by.
    factors: Sequence[Shape]

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.source.dtype.newbyteorder("=")

    @property
    def shapes(self) -> list[Shape]:
        shape = tuple(self.source.shape[i] for i in self.order)
        return [shrunk(shape, factors) for factors in self.factors]


def _check_type(dtype: np.dtype[Any], is_labels: bool) -> None:
    if is_labels and dtype.kind not in "biu":
        raise TypeError(f"the labels are {dtype.name}; a vote needs integers")
    if not is_labels and dtype.kind == "b":
        raise TypeError("the input is bool, which has no average; add --labels")
    if not is_labels:
        resize(np.zeros(2, dtype), 1, "area")


def _image(
    source: Raster, name: str, letters: str | None, levels: int | None, labels: bool
) -> Image:
    meaning = source.meaning
    # The indices of a palette have no mean.
    is_labels = labels or meaning.is_labels or meaning.is_indexed
    _check_type(source.dtype, is_labels)
    axes = completed(source.axes, source.shape, letters)
    order = stored_order(axes)
    if meaning.band_axis is not None and axes[meaning.band_axis].kind == "channel":
        meaning = replace(meaning, band_axis=order.index(meaning.band_axis))
    elif meaning.band_axis is not None:
        meaning = Meaning(no_data=meaning.no_data)
    axes = [axes[i] for i in order]
    factors = level_factors(tuple(source.shape[i] for i in order), axes, levels)
    return Image(source, name, order, axes, replace(meaning, is_labels=is_labels), factors)


def _label_image(source: Raster, name: str, image: Image) -> Image:
    """A label image has as many levels as its image, and halves the same axes at each."""
    # Where the user renamed the image's axes, the labels' axes of the old names follow.
    renamed = {
        image.source.axes[i].name: new.name for i, new in zip(image.order, image.axes, strict=True)
    }
    names = [renamed.get(axis.name) or "?" for axis in source.axes]
    letters = "".join(names) if set(names) <= set("tczyx") else None
    labels = _image(source, name, letters, 1, labels=True)
    space = {axis.name: i for i, axis in enumerate(image.axes) if axis.kind == "space"}
    if not {axis.name for axis in labels.axes if axis.kind == "space"} <= set(space):
        raise ValueError(f"the label image '{name}' has an axis of space that its image lacks")
    factors = [
        tuple(level[space[axis.name]] if axis.kind == "space" else 1 for axis in labels.axes)
        for level in image.factors
    ]
    return replace(labels, factors=factors)


def images_of(
    source: Raster, name: str, letters: str | None, levels: int | None, labels: bool
) -> list[Image]:
    """Return the image, and then its label images."""
    image = _image(without_colour_key(source), source.name or name, letters, levels, labels)
    return [image, *(_label_image(raster, key, image) for key, raster in source.labels.items())]
