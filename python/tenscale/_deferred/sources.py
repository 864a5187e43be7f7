"""Makes recipes of the caller's images, and brings their bytes to a device."""

import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from PIL import Image

from .._api.images import moved
from .._api.runtime import get_num_threads
from .pieces import Source
from .recipe import Recipe, of_source

_USUAL_CHANNELS = (1, 3, 4)


def is_plain_picture(image: Any) -> bool:
    """Pillow resizes these modes channel by channel."""
    return isinstance(image, Image.Image) and image.mode in ("RGB", "L") and min(image.size) > 0


def holds_bytes(image: Any, ranks: tuple[int, ...]) -> bool:
    torch = sys.modules.get("torch")
    if torch and type(image) is torch.Tensor:
        is_bytes = image.dtype == torch.uint8 and image.layout == torch.strided
        is_bytes = is_bytes and (image.is_cpu or image.is_cuda)
    else:
        is_bytes = type(image) is np.ndarray and image.dtype == np.uint8
    return bool(is_bytes) and image.ndim in ranks and min(image.shape) > 0


def of_picture(image: Image.Image) -> Recipe:
    """Return it as (channels, height, width)."""
    image.load()
    shape = (len(image.mode), image.height, image.width)
    return of_source(Source((1, *shape), image), shape)


def of_array(array: Any) -> Recipe:
    """Take two to four axes. A wrong guess of which holds the channels costs only time."""
    shape = tuple(array.shape)
    if not isinstance(array, np.ndarray) and array.is_cpu:
        array = array.numpy()
    frames = array[(None,) * (4 - len(shape))]
    if len(shape) == 2 or shape[-3] in _USUAL_CHANNELS or shape[-1] not in _USUAL_CHANNELS:
        return of_source(Source(tuple(frames.shape), frames), shape)
    frames = frames.swapaxes(1, 3).swapaxes(2, 3)
    recipe = of_source(Source(tuple(frames.shape), frames), frames.shape)
    return recipe.permuted((0, 2, 3, 1)).reshaped(shape)


def copy_padded(image: Image.Image, memory: np.ndarray[Any, Any]) -> None:
    """Copy an RGB image to (height, width, 4) bytes, which is how Pillow itself holds it."""
    target = Image.frombuffer("RGBX", image.size, memory, "raw", "RGBX", 0, 1)  # type: ignore[arg-type]
    target.im.paste(image.im, (0, 0, *image.size))


def _pinned(image: Image.Image, device: str) -> Any:
    """Packing the pixels into three bytes would take the host longer than all else in a call."""
    torch = sys.modules["torch"]
    # Pinning makes a context on the current GPU.
    with torch.cuda.device(device):
        return torch.empty((image.height, image.width, 4), dtype=torch.uint8, pin_memory=True)


def uploaded(images: Sequence[Any], device: str) -> Iterator[Any]:
    """Yield RGB images as `pixels_on` would. Pillow copies without the GIL, so threads help."""
    pinned = [_pinned(image, device) for image in images]
    with ThreadPoolExecutor(get_num_threads()) as pool:
        each = pool.map if len(images) > 1 else map
        copied = each(copy_padded, images, [memory.numpy() for memory in pinned])
        for memory, _ in zip(pinned, copied, strict=True):
            yield memory.to(device, non_blocking=True).permute(2, 0, 1)[None, :3]


def is_rgb_picture(given: Any) -> bool:
    return isinstance(given, Image.Image) and given.mode == "RGB"


def pixels_on(given: Any, device: str) -> Any:
    """Return (frames, channels, height, width): a NumPy array on the CPU, and else a tensor."""
    if isinstance(given, Image.Image):
        given = np.atleast_3d(np.asarray(given)).transpose(2, 0, 1)[None]
    if isinstance(given, np.ndarray):
        return given if device == "cpu" else moved([given], device)[0]
    return given.cpu().numpy() if device == "cpu" else given.to(device)
