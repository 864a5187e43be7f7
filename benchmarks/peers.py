"""tenscale and the other libraries, as functions of a workload's tensors."""

import importlib.util
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import tenscale as ts
import tenscale.torch
import torch
import torch.nn.functional as F
from torch import Tensor

from . import npp, onednn
from .timing import Call
from .workloads import Workload

#: Returns the call to time, or None for a workload that the library cannot do.
Peer = Callable[[Workload, Tensor], Call | None]


def in_framework(module: Any, work: Workload, x: Tensor, *indices: Tensor) -> Tensor:
    if work.op == "unpool":
        return getattr(module, f"max_unpool{len(work.input)}d")(x, *indices, 2)
    corners = None if work.mode == "nearest" else work.align_corners
    return module.interpolate(x, work.output, None, work.mode, corners, antialias=work.antialias)


def ours(work: Workload, x: Tensor, *indices: Tensor) -> Tensor:
    if work.method:
        return ts.resize(x, work.output, work.method)
    return in_framework(tenscale.torch, work, x, *indices)


def pytorch(work: Workload, x: Tensor, *indices: Tensor) -> Tensor:
    if x.is_cuda and x.dtype == torch.uint8 and work.mode != "nearest":
        return pytorch(work, x.float()).round().clamp(0, 255).byte()
    return in_framework(F, work, x, *indices)


def _images(work: Workload, x: Tensor) -> Any:
    """Return the 2D workload as HWC or HW arrays."""
    return x.movedim(1, -1).numpy() if work.channels_last else x.numpy().reshape(-1, *x.shape[2:])


def _is_plain_2d(work: Workload) -> bool:
    return work.op == "resize" and len(work.input) == 2 and work.dtype != torch.bfloat16


def opencv(work: Workload, x: Tensor) -> Call | None:
    import cv2

    if not _is_plain_2d(work) or work.antialias or (work.channels_last and work.channels > 128):
        return None
    cv2.setNumThreads(1)
    mode = {"nearest": cv2.INTER_NEAREST, "bilinear": cv2.INTER_LINEAR, "bicubic": cv2.INTER_CUBIC}[
        work.mode
    ]
    pairs = list(zip(_images(work, x), _images(work, work.random(work.output, "cpu")), strict=True))
    return lambda: [
        cv2.resize(image, work.output[::-1], out, interpolation=mode) for image, out in pairs
    ]


def paddle(work: Workload, x: Tensor) -> Call | None:
    import paddle

    if work.op != "resize" or work.dtype != torch.float32:
        return None
    spatial = "DHW"[-len(work.input) :]
    tensor = paddle.to_tensor((x.movedim(1, -1) if work.channels_last else x).numpy())
    layout = f"N{spatial}C" if work.channels_last else f"NC{spatial}"
    return partial(
        paddle.nn.functional.interpolate,
        tensor,
        list(work.output),
        None,
        work.mode,
        work.align_corners,
        0,
        layout,
        antialias=work.antialias,
    )


def pillow(work: Workload, x: Tensor) -> Call | None:
    from PIL import Image

    if work.dtype != torch.uint8 or not work.antialias:
        return None
    images = [Image.fromarray(image) for image in _images(work, x)]
    return lambda: [image.resize(work.output[::-1], Image.BICUBIC) for image in images]


def fast_image_resize(work: Workload, x: Tensor) -> Call | None:
    import cykooz_resizer as fir

    if work.dtype != torch.uint8 or not work.antialias:
        return None
    options = fir.ResizeOptions(fir.ResizeAlg.convolution(fir.FilterType.catmull_rom))
    images = [
        fir.ImageData(*work.input[::-1], fir.PixelType.U8x3, image.tobytes())
        for image in _images(work, x)
    ]
    out, resizer = fir.ImageData(*work.output[::-1], fir.PixelType.U8x3), fir.Resizer()
    return lambda: [resizer.resize(image, out, options) for image in images]


def _module_version(name: str) -> str | None:
    if not importlib.util.find_spec(name):
        return None
    return getattr(importlib.import_module(name), "__version__", "")


@dataclass(frozen=True)
class Library:
    name: str
    device: str
    #: Returns None if the library is not installed.
    version: Callable[[], str | None]
    forward: Peer
    backward: Peer = lambda work, x: None


#: The peers beside PyTorch.
LIBRARIES = [
    Library("NPP", "cuda", npp.version, npp.forward),
    Library("oneDNN", "cpu", onednn.version, onednn.forward, onednn.backward),
    Library("OpenCV", "cpu", partial(_module_version, "cv2"), opencv),
    Library("Paddle", "cpu", partial(_module_version, "paddle"), paddle),
    Library("Pillow", "cpu", partial(_module_version, "PIL"), pillow),
    Library(
        "fast_image_resize", "cpu", partial(_module_version, "cykooz_resizer"), fast_image_resize
    ),
]
