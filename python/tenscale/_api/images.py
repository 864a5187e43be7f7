"""Gathers the images of one call, on one device, for the core."""

import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .. import _core
from .._arrays.call import Array
from .._arrays.launch import launch
from .._arrays.layout import CPU, Layout, Shape, dense_strides
from .._arrays.library import Library, allocator_of, library_of
from .._arrays.run import check_out, layout_of, view_of
from .arguments import is_list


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


def _listed(images: Any) -> list[Array]:
    """A batch stays one entry, since the core takes it apart faster."""
    if hasattr(images, "ndim"):
        if images.ndim != 4 or len(images) == 0:
            raise ValueError(
                f"images has shape {tuple(images.shape)}; "
                "it must be a list of images or one NHWC batch"
            )
        return [images]
    if not is_list(images):
        raise TypeError(f"images is a {type(images).__name__}; it must be a list of images")
    pillow_image = getattr(sys.modules.get("PIL.Image"), "Image", ())
    arrays = [_rgb_bytes(image) if isinstance(image, pillow_image) else image for image in images]
    if not arrays:
        raise ValueError("images is empty; it must hold at least one")
    return arrays


def _layout(number: int, image: Array, ranks: Sequence[int] = (2, 3, 4)) -> Layout:
    layout = layout_of(library_of("an image", image).describe(image))
    if layout.dtype != "uint8":
        raise TypeError(f"image {number} is {layout.dtype}; it must be uint8")
    if len(layout.shape) not in ranks:
        raise ValueError(f"image {number} has shape {layout.shape}; it must have 2 or 3 axes")
    return layout


def _libraries(arrays: list[Array]) -> set[Library]:
    """Return the images' libraries. A graph would not see the work, so it is refused."""
    libraries = set()
    for image in dict(zip(map(type, arrays), arrays, strict=True)).values():
        library = library_of("an image", image)
        if library.is_traced(image):
            raise TypeError("an image is being traced; preprocess must run outside the graph")
        libraries.add(library)
    return libraries


def moved(images: list[Array], device: Any) -> list[Array]:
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
    # Each image keeps its memory order, so that it is copied as one block.
    orders = {
        i: np.argsort(np.negative(image.strides), kind="stable") for i, image in on_host.items()
    }
    on_host = {i: image.transpose(orders[i]) for i, image in on_host.items()}
    for part, image in zip(packed.split(sizes), on_host.values(), strict=True):
        part.numpy().reshape(image.shape)[...] = image
    parts = iter(packed.to(device, non_blocking=True).split(sizes))
    return [
        next(parts).view(on_host[i].shape).permute(*np.argsort(orders[i]).tolist())
        if i in on_host
        else _on_gpu(image, device)
        for i, image in enumerate(images)
    ]


def _on_gpu(image: Array, device: Any) -> Array:
    torch = sys.modules["torch"]
    # DLPack makes PyTorch's stream wait for the one that writes the image.
    return (image if isinstance(image, torch.Tensor) else torch.from_dlpack(image)).to(device)


class Images:
    """`described` holds the addresses of arrays that this keeps alive."""

    def __init__(self, images: Any, input_layout: str | None, device: object) -> None:
        if device is not None and not str(device).startswith(("cpu", "cuda")):
            raise ValueError(f"device is {device!r}; it must be 'cpu', 'cuda' or 'cuda:N'")
        if input_layout not in (None, "HWC", "CHW"):
            raise ValueError(f"input_layout is {input_layout!r}; it must be 'HWC' or 'CHW'")
        has_channels_first = None if input_layout is None else input_layout == "CHW"
        arrays = _listed(images)
        self._libraries = _libraries(arrays)
        self._arrays = arrays = arrays if device is None else moved(arrays, device)
        self._gpu = _layout(0, arrays[0]).gpu
        exchanged = _core.Images.exchanged(arrays, has_channels_first)
        self.described = exchanged or _core.Images(has_channels_first)
        for number, image in enumerate(() if exchanged else arrays):
            library = library_of("an image", image)
            arrays[number] = library.readable(image)
            ranks = (4,) if hasattr(images, "ndim") else (2, 3)
            _, shape, strides, gpu = _layout(number, arrays[number], ranks)
            self.described.add(library.address(arrays[number]), shape, strides, gpu)

    def write(
        self,
        work: Callable[[_core.View, _core.Context], None],
        dtype: str,
        shape: Shape,
        out: Array | None,
    ) -> Array:
        """Have `work` fill `out`, or else a new row-major array like the first image."""
        if out is None:
            library, order = library_of("image 0", self._arrays[0]), tuple(range(len(shape)))
            layout = Layout(dtype, shape, dense_strides(shape, order), self._gpu)
            out = allocator_of(library, layout, order)()
        else:
            library = library_of("out", out)
            check_out(layout_of(library.describe(out)), dtype, shape)
            if library.needs_derivative(out) or library.is_traced(out):
                raise ValueError("out requires a gradient or is being traced; it must be plain")
            library.prepare_to_write(out)
        others = [other for other in self._libraries - {library} if other.has_gpus]
        launch(work, view_of(library, out), library, self._gpu, others)
        return out
