"""Turns images of different sizes into a model's input."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .._arrays.call import Array
from .._arrays.layout import dtype_name
from .._arrays.tracing import outside_graphs
from .arguments import (
    Scales,
    Sizes,
    flag,
    for_each_axis,
    integer,
    integers,
    listed,
    plain,
    real,
    reals,
    text,
)
from .images import Images
from .resize import result_type

_ANCHORS = ("centre", "torchvision", "top_left")


def _optional(read: Callable[[str, Any], list[Any]], name: str, value: Any) -> list[Any]:
    if value is None:
        return []
    if not (entries := read(name, value)):
        raise ValueError(f"{name} is empty; it must hold numbers, or be None")
    return entries


def _set_boxes(options: _core.PreprocessOptions, boxes: Any) -> None:
    if type(boxes) is list and boxes and options.set_boxes(boxes):
        return
    if len(boxes) == 0 or not options.set_boxes([integers("boxes", box) for box in plain(boxes)]):
        raise ValueError("boxes must hold one (top, left, height, width) for each image")


def _flags(name: str, value: Any) -> list[bool]:
    return [flag(name, entry) for entry in listed(value)]


def pixel_options(
    method: str,
    rescale: float = 1 / 255,
    mean: Scales | None = None,
    std: Scales | None = None,
    pad: Scales | None = None,
    fill: Scales | None = None,
) -> _core.PixelOptions:
    """Take these arguments as `preprocess` does."""
    lists = {"mean": mean, "std": std, "pad": pad, "fill": fill}
    numbers = [_optional(reals, name, value) for name, value in lists.items()]
    return _core.PixelOptions(text("method", method), real("rescale", rescale), *numbers)


class Placement(NamedTuple):
    """Where one image, or one tile of it, goes in a result. Offsets and strides count elements."""

    image: int
    #: The (height, width) that the image is resized to.
    size: tuple[int, int]
    #: The (top, left, height, width) that is stored of that. Beyond the image it is padding.
    window: tuple[int, int, int, int]
    offset: int
    #: One to three (size, stride) each, outermost first, whose sizes multiply to the window's.
    rows: Sequence[tuple[int, int]]
    columns: Sequence[tuple[int, int]]
    channel_stride: int
    #: The (top, left, height, width) that is cut out before the resize.
    box: tuple[int, int, int, int] | None = None
    #: Whether the window's rows, and its columns, run backwards.
    flips: tuple[bool, bool] = (False, False)
    #: How many times the window is stored, and the stride between the copies.
    copies: tuple[int, int] = (1, 0)


def place(
    images: Images,
    placements: Sequence[Placement],
    options: _core.PixelOptions,
    shape: Sequence[int],
    dtype: object = "float32",
    out: Array | None = None,
) -> Array:
    """Return a row-major array. What the placements leave out is not written."""
    return images.write(
        lambda view, context: images.described.place(view, placements, options, context),
        dtype_name(dtype),
        tuple(shape),
        out,
    )


@outside_graphs
def preprocess(
    images: Sequence[Any] | Array,
    size: Sizes,
    method: str = "pillow.bicubic",
    *,
    max_size: int | None = None,
    letterbox: bool = False,
    crop: Sizes | None = None,
    anchor: str = "centre",
    boxes: Sequence[Sequence[int]] | None = None,
    flips: Sequence[bool] | None = None,
    vertical_flips: Sequence[bool] | None = None,
    rescale: float = 1 / 255,
    mean: Scales | None = None,
    std: Scales | None = None,
    pad: Scales | None = None,
    fill: Scales | None = None,
    dtype: object = "float32",
    layout: str = "NCHW",
    input_layout: str | None = None,
    device: object = None,
    out: Array | None = None,
    return_mapping: bool = False,
) -> Array:
    """Resize, crop or pad, flip and normalise uint8 images into one batch.

    Args:
        images: uint8 HWC or HW arrays of any sizes, Pillow images (read as RGB), or one batch,
            such as the frames of a video.
        size: (height, width), or a number for the shorter side.
        method: Before they are normalised, the pixels are exactly this method's bytes.
        max_size: With a shorter side, the most that the longer may be.
        letterbox: Fit each image into `size` with its proportions kept, and pad the rest.
        crop: The (height, width) that is kept. A smaller image is padded to it.
        anchor: Where a crop or a padded image lies: "centre" as in transformers, "torchvision"
            for the centre as torchvision and timm round it, or "top_left".
        boxes: For each image, a (top, left, height, width) that is cut out first.
        flips: For each image, whether its left and right are swapped.
        vertical_flips: The same for top and bottom.
        rescale: The result is `(pixel * rescale - mean) / std`.
        mean: One number, or one for each channel.
        std: The same.
        pad: The pixel of padding, which is normalised too; by default 0, or 114 in a letterbox.
        fill: Instead of `pad`, the value that padding has in the result.
        dtype: float32, float16, bfloat16, or uint8 for the plain bytes.
        layout: "NCHW" or "NHWC".
        input_layout: "HWC" or "CHW". It is needed only if an image's shape leaves that in doubt.
        device: "cuda" uploads host images together, and gives a PyTorch tensor. By default the
            batch is of the same kind as the images, and on their device.
        out: An array to write the batch to. Its type takes the place of `dtype`.
        return_mapping: Also return `scale` and `offset`, NumPy arrays with an (x, y) for each
            image. A point of the image lies at `point * scale + offset` in the batch.
    """
    if layout not in ("NCHW", "NHWC"):
        raise ValueError(f"layout is {layout!r}; it must be 'NCHW' or 'NHWC'")
    if anchor not in _ANCHORS:
        raise ValueError(f"anchor is {anchor!r}; it must be one of {', '.join(_ANCHORS)}")
    gathered = Images(images, input_layout, device)
    options = _core.PreprocessOptions(
        pixel_options(method, rescale, mean, std, pad, fill),
        integers("size", size),
        _optional(lambda name, value: integers(name, for_each_axis(value, 2)), "crop", crop),
        None if max_size is None else integer("max_size", max_size),
        flag("letterbox", letterbox),
        _ANCHORS.index(anchor),
        _optional(_flags, "flips", flips),
        _optional(_flags, "vertical_flips", vertical_flips),
    )
    if boxes is not None:
        _set_boxes(options, boxes)
    described, channels_first = gathered.described, layout == "NCHW"
    name = result_type(dtype if out is None else None, out) or "uint8"
    batch = gathered.write(
        lambda view, context: described.preprocess(view, options, channels_first, context),
        name,
        tuple(described.batch_layout(options, channels_first, name).shape),
        out,
    )
    if not return_mapping:
        return batch
    mappings = np.array(described.mappings(options))
    return batch, mappings[:, [2, 0]], mappings[:, [3, 1]]
