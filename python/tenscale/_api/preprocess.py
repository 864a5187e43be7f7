"""Turns images of different sizes into one batch for a model."""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import _core
from .._arrays.call import Array
from .._arrays.launch import launch
from .._arrays.layout import CPU, Layout, dtype_name
from .._arrays.library import Library, library_of
from .._arrays.run import check_out, layout_of, view_of
from .arguments import (
    Scales,
    Sizes,
    for_each_axis,
    integers,
    is_list,
    plain,
    real,
    reals,
    shown,
    text,
)


def _rgb_bytes(image: Any) -> Array:
    """Pillow's own conversion clips values of more than 8 bits."""
    if image.mode.startswith("I;16"):
        grey = ((np.asarray(image).astype(np.uint32) + 128) // 257).astype(np.uint8)
        return np.broadcast_to(grey[..., None], (*grey.shape, 3))
    if image.mode in ("I", "F"):
        raise TypeError(
            f"an image has mode {image.mode}, whose range is unknown; scale it to uint8 first"
        )
    return np.asarray(image if image.mode == "RGB" else image.convert("RGB"))


def _listed_images(images: Any) -> list[Array]:
    if hasattr(images, "ndim") and images.ndim != 4:
        raise ValueError(
            f"images has shape {tuple(images.shape)}; it must be a list of images or one NHWC batch"
        )
    if not is_list(images):
        raise TypeError(f"images is a {type(images).__name__}; it must be a list of images")
    pillow_image = getattr(sys.modules.get("PIL.Image"), "Image", ())
    arrays = [
        np.asarray(image if image.mode == "RGB" else image.convert("RGB"))
        if isinstance(image, pillow_image)
        else image
        for image in images
    ]
    if not arrays:
        raise ValueError("images is empty; it must hold at least one")
    return arrays


def _describe(number: int, image: Array, gpu: int | None) -> Description:
    _, dtype, shape, _, place = description = library_of("an image", image).describe(image)
    if dtype != "uint8":
        raise TypeError(f"image {number} is {dtype}; it must be uint8")
    if len(shape) not in (2, 3) or gpu not in (None, place):
        raise ValueError(
            f"image {number} has shape {tuple(shape)}; "
            "each must be (height, width, channels), all on one device"
        )
    return description


def _described(arrays: list[Array]) -> _core.Images:
    images, gpu = _core.Images(), None
    for number, image in enumerate(arrays):
        # The list keeps a copy alive, if one has to be made.
        arrays[number] = library_of("an image", image).readable(image)
        address, _, shape, strides, gpu = _describe(number, arrays[number], gpu)
        images.add(address, shape, strides, gpu)
    return images


def _moved(images: list[Array], device: Any) -> list[Array]:
    """Return the images on `device`. Those on the host go to a GPU in one copy."""
    if str(device) == "cpu":
        return [library_of("an image", image).on_host(image) for image in images]
    import torch

    on_host = {
        i: np.asarray(image)
        for i, image in enumerate(images)
        if library_of("an image", image).describe(image)[4] == CPU
    }
    for i, image in on_host.items():
        _describe(i, image, CPU)
    sizes = [image.size for image in on_host.values()]
    packed = torch.empty(sum(sizes), dtype=torch.uint8, pin_memory=True)
    for part, image in zip(packed.split(sizes), on_host.values(), strict=True):
        part.numpy().reshape(image.shape)[...] = image
    parts = iter(packed.to(device, non_blocking=True).split(sizes))
    return [
        next(parts).view(image.shape) if i in on_host else torch.as_tensor(image, device=device)
        for i, image in enumerate(images)
    ]


def _set_boxes(options: _core.PreprocessOptions, boxes: Any) -> None:
    if type(boxes) is list and options.set_boxes(boxes):
        return
    if not options.set_boxes([integers("boxes", box) for box in plain(boxes)]):
        raise ValueError("boxes must hold one (top, left, height, width) for each image")


def preprocess(
    images: Sequence[Any] | Array,
    size: Sizes,
    method: str = "pillow.bicubic",
    *,
    crop: Sizes | None = None,
    boxes: Sequence[Sequence[int]] | None = None,
    rescale: float = 1 / 255,
    mean: Scales | None = None,
    std: Scales | None = None,
    dtype: object = "float32",
    layout: str = "NCHW",
    device: object = None,
    out: Array | None = None,
) -> Array:
    """Resize, crop and normalise uint8 images into one batch.

    Args:
        images: uint8 HWC or HW arrays of any sizes, Pillow images (read as RGB), or an NHWC batch.
        size: (height, width), or a number for the shorter side.
        method: Before they are normalised, the pixels are exactly this method's bytes.
        crop: The (height, width) of a centre crop.
        boxes: For each image, a (top, left, height, width) that is cut out first.
        rescale: The result is `(pixel * rescale - mean) / std`.
        mean: One number, or one for each channel.
        std: The same.
        dtype: float32, float16, bfloat16, or uint8 for the plain bytes.
        layout: "NCHW" or "NHWC".
        device: "cuda" uploads host images together, and gives a PyTorch tensor. By default the
            batch is of the same kind as the images, and on their device.
        out: An array to write the batch to. Its type takes the place of `dtype`.
    """
    if layout not in ("NCHW", "NHWC"):
        raise ValueError(f"layout is {layout!r}; it must be 'NCHW' or 'NHWC'")
    if device is not None and not str(device).startswith(("cpu", "cuda")):
        raise ValueError(f"device is {device!r}; it must be 'cpu', 'cuda' or 'cuda:N'")
    arrays = list(images) if type(images) is list else _listed_images(images)
    if device is not None:
        arrays = _moved(_listed_images(arrays), device)
    if (described := _core.Images.exchanged(arrays)) is None:
        arrays = _listed_images(arrays)
        described = _described(arrays)
    options = _core.PreprocessOptions(
        integers("size", size),
        text("method", method),
        [] if crop is None else integers("crop", crop) * (1 if is_list(plain(crop)) else 2),
        real("rescale", rescale),
        [] if mean is None else reals("mean", mean),
        [] if std is None else reals("std", std),
    )
    if boxes is not None:
        _set_boxes(options, boxes)
    channels_first = layout == "NCHW"
    if out is None:
        library = library_of("image 0", arrays[0])
        name = "uint8" if dtype is None else dtype_name(dtype)
        wanted = described.batch_layout(options, channels_first, name)
        out = library.empty(arrays[0], name, wanted.shape, wanted.strides)
        view = _core.View(library.address(out), wanted)
    else:
        library = library_of("out", out)
        shape = described.batch_layout(options, channels_first, "uint8").shape
        _, view = Operand("out", out).result(shape, None, out)
    described.preprocess(view, options, channels_first, library.context(out))
    return out
