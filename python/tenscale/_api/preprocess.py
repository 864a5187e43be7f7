"""Turns images of different sizes into one batch for a model."""

import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .. import _core
from .._arrays.call import Array
from .._arrays.launch import launch
from .._arrays.layout import CPU, Layout, dtype_name
from .._arrays.library import Library, library_of
from .._arrays.run import check_out, layout_of, view_of
from .._arrays.tracing import outside_graphs
from .arguments import (
    Scales,
    Sizes,
    for_each_axis,
    integers,
    is_list,
    plain,
    real,
    reals,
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
    arrays = [_rgb_bytes(image) if isinstance(image, pillow_image) else image for image in images]
    if not arrays:
        raise ValueError("images is empty; it must hold at least one")
    return arrays


def _layout(number: int, image: Array) -> Layout:
    layout = layout_of(library_of("an image", image).describe(image))
    if layout.dtype != "uint8":
        raise TypeError(f"image {number} is {layout.dtype}; it must be uint8")
    if len(layout.shape) not in (2, 3):
        raise ValueError(f"image {number} has shape {layout.shape}; it must have 2 or 3 axes")
    return layout


def _described(arrays: list[Array], has_channels_first: bool | None) -> _core.Images:
    images = _core.Images(has_channels_first)
    for number, image in enumerate(arrays):
        library = library_of("an image", image)
        # The list keeps a copy alive, if one has to be made.
        arrays[number] = library.readable(image)
        _, shape, strides, gpu = _layout(number, arrays[number])
        images.add(library.address(arrays[number]), shape, strides, gpu)
    return images


def _libraries(arrays: list[Array]) -> set[Library]:
    """Return the images' libraries. A graph would not see the work, so it is refused."""
    libraries = set()
    for image in dict(zip(map(type, arrays), arrays, strict=True)).values():
        library = library_of("an image", image)
        if library.is_traced(image):
            raise TypeError("an image is being traced; preprocess must run outside the graph")
        libraries.add(library)
    return libraries


def _optional(read: Callable[[str, Any], list[Any]], name: str, value: Any) -> list[Any]:
    if value is None:
        return []
    if not (entries := read(name, value)):
        raise ValueError(f"{name} is empty; it must hold numbers, or be None")
    return entries


def _moved(images: list[Array], device: Any) -> list[Array]:
    """Return the images on `device`. Those on the host go to a GPU in one copy."""
    if str(device) == "cpu":
        return [library_of("an image", image).on_host(image) for image in images]
    import torch

    on_host = {
        i: np.asarray(image)
        for i, image in enumerate(images)
        if library_of("an image", image).describe(image)[3] == CPU
    }
    for i, image in on_host.items():
        _layout(i, image)
    sizes = [image.size for image in on_host.values()]
    # Pinning makes a context on the current GPU.
    with torch.cuda.device(device):
        packed = torch.empty(sum(sizes), dtype=torch.uint8, pin_memory=True)
    for part, image in zip(packed.split(sizes), on_host.values(), strict=True):
        part.numpy().reshape(image.shape)[...] = image
    parts = iter(packed.to(device, non_blocking=True).split(sizes))
    return [
        next(parts).view(image.shape) if i in on_host else _on_gpu(image, device)
        for i, image in enumerate(images)
    ]


def _on_gpu(image: Array, device: Any) -> Array:
    torch = sys.modules["torch"]
    # DLPack makes PyTorch's stream wait for the one that writes the image.
    return (image if isinstance(image, torch.Tensor) else torch.from_dlpack(image)).to(device)


def _set_boxes(options: _core.PreprocessOptions, boxes: Any) -> None:
    if type(boxes) is list and boxes and options.set_boxes(boxes):
        return
    if len(boxes) == 0 or not options.set_boxes([integers("boxes", box) for box in plain(boxes)]):
        raise ValueError("boxes must hold one (top, left, height, width) for each image")


@outside_graphs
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
    input_layout: str | None = None,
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
        input_layout: "HWC" or "CHW". It is needed only if an image's shape leaves that in doubt.
        device: "cuda" uploads host images together, and gives a PyTorch tensor. By default the
            batch is of the same kind as the images, and on their device.
        out: An array to write the batch to. Its type takes the place of `dtype`.
    """
    if layout not in ("NCHW", "NHWC"):
        raise ValueError(f"layout is {layout!r}; it must be 'NCHW' or 'NHWC'")
    if device is not None and not str(device).startswith(("cpu", "cuda")):
        raise ValueError(f"device is {device!r}; it must be 'cpu', 'cuda' or 'cuda:N'")
    if input_layout not in (None, "HWC", "CHW"):
        raise ValueError(f"input_layout is {input_layout!r}; it must be 'HWC' or 'CHW'")
    has_channels_first = None if input_layout is None else input_layout == "CHW"
    arrays = _listed_images(images)
    libraries = _libraries(arrays)
    if device is not None:
        arrays = _moved(arrays, device)
    described = _core.Images.exchanged(arrays, has_channels_first)
    described = described or _described(arrays, has_channels_first)
    options = _core.PreprocessOptions(
        integers("size", size),
        text("method", method),
        _optional(lambda name, value: integers(name, for_each_axis(value, 2)), "crop", crop),
        real("rescale", rescale),
        _optional(reals, "mean", mean),
        _optional(reals, "std", std),
    )
    if boxes is not None:
        _set_boxes(options, boxes)

    channels_first = layout == "NCHW"
    library = library_of("image 0", arrays[0]) if out is None else library_of("out", out)
    name = dtype_name(out.dtype if out is not None else "uint8" if dtype is None else dtype)
    batch = described.batch_layout(options, channels_first, name)
    gpu = _layout(0, arrays[0]).gpu
    if out is None:
        wanted = Layout(name, tuple(batch.shape), tuple(batch.strides), gpu)
        out = library.allocator(wanted, (0, 1, 2, 3))()
    else:
        check_out(library, out, name, tuple(batch.shape))
        if library.needs_derivative(out) or library.is_traced(out):
            raise ValueError(
                "out requires a gradient or is being traced; it must be a plain tensor"
            )
        library.prepare_to_write(out)
    launch(
        lambda view, context: described.preprocess(view, options, channels_first, context),
        view_of(library, out),
        library,
        gpu,
        [other for other in libraries - {library} if other.has_gpus],
    )
    return out
