"""Time the kinds of call that lie far from a model's layers, with the default allocator."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import tenscale as ts
import tenscale.torch
import torch
import torch.nn.functional as F
from torch import Tensor

from . import results, timing
from .timing import Call

#: CV-CUDA 0.19's floors on an H100 for batches of RGB bytes, by the fastest of its four resizes.
CV_CUDA = {
    ((1080, 1920), (224, 224), "pillow.bicubic"): 8.9,
    ((1080, 1920), (540, 960), "pillow.bicubic"): 4.4,
    ((1080, 1920), (720, 1280), "pillow.bilinear"): 3.9,
    ((1080, 1920), (720, 1280), "opencv.linear"): 1.23,
    ((1080, 1920), (540, 960), "opencv.linear"): 1.05,
    ((540, 960), (1080, 1920), "opencv.linear"): 1.49,
    ((540, 960), (1080, 1920), "opencv.cubic"): 2.57,
    ((1080, 1920), (720, 1280), "opencv.nearest"): 0.89,
}


@dataclass
class Job:
    name: str
    x: Tensor
    ours: Callable[[], Tensor]
    #: PyTorch's call, unless the name says otherwise.
    theirs: Call | None = None


def random(device: str, *shape: int, dtype: torch.dtype = torch.float32) -> Tensor:
    return (200 * torch.rand(shape, device=device)).to(dtype)


def named(x: Tensor, size: tuple[int, ...], method: str) -> str:
    dtype = "" if x.dtype == torch.float32 else f"{str(x.dtype).removeprefix('torch.')} "
    return f"{dtype}{tuple(x.shape)} to {'x'.join(map(str, size))}, {method}"


def adapter(x: Tensor, size: tuple[int, ...], mode: str, kind: str = "") -> Job:
    both = (partial(module.interpolate, x, size, mode=mode) for module in (tenscale.torch, F))
    return Job(kind + named(x, size, mode), x, *both)


def own(x: Tensor, size: tuple[int, ...], method: str, axes: tuple[int, ...] | None = None) -> Job:
    axes = axes or tuple(range(-len(size), 0))
    return Job(named(x, size, method), x, partial(ts.resize, x, size, method, axes=axes))


def backward(job: Job) -> Job:
    job.x.requires_grad_()

    def gradient(y: Tensor) -> Callable[[], Tensor]:
        grad = torch.ones_like(y)
        return lambda: torch.autograd.grad(y, job.x, grad, retain_graph=True)[0]

    y = job.ours()
    return Job(f"Backward of {job.name}", y, gradient(y), job.theirs and gradient(job.theirs()))


def new_lengths(x: Tensor, mode: str) -> Job:
    def calls(interpolate: Callable[..., Tensor]) -> Callable[[], Tensor]:
        lengths = itertools.count(x.shape[-1], -1)
        return lambda: interpolate(x[..., : next(lengths)], scale_factor=160 / 441, mode=mode)

    name = f"A new length near {x.shape[-1]} on each call, {mode}"
    return Job(name, x, calls(tenscale.torch.interpolate), calls(F.interpolate))


def unpool(x: Tensor, kind: str) -> Job:
    pooled, indices = F.max_pool2d(x, 2, return_indices=True)
    both = (partial(module.max_unpool2d, pooled, indices, 2) for module in (tenscale.torch, F))
    moved = torch.empty(pooled.nbytes + indices.nbytes, dtype=torch.uint8, device="meta")
    return Job(f"Unpooling {kind}{tuple(x.shape)}", moved, *both)


def gpu_jobs() -> Iterator[Job]:
    make = partial(random, "cuda")
    # The taps of the first length repeat after 160 outputs, and those of the second never do.
    for length in (26_460_000, 26_460_001):
        yield adapter(x := make(1, 2, length), (28_800_000,), "linear")
        yield own(x, (28_800_000,), "lanczos")
        yield backward(adapter(x, (28_800_000,), "linear"))
    yield own(make(8, 3, 4000, 6000), (20, 30), "cubic")
    # PyTorch 2.11 reads out of bounds on this one.
    yield replace(adapter(make(1, 1, 40_000_000), (100,), "area"), theirs=None)
    yield own(make(8, 3, 20, 30), (4000, 6000), "cubic")
    yield own(make(16, 1024, 1024, dtype=torch.int32), (2048, 2048), "linear")
    yield own(make(300, 512, 512, dtype=torch.int16), (450, 400, 400), "linear")
    yield own(make(32, 1080, 1920, 3, dtype=torch.uint8), (540, 960), "lanczos", (1, 2))
    yield (job := unpool(x := make(16, 256, 256, 64).movedim(-1, 1), "from channels last to "))
    pooled = F.max_pool2d(x, 2, return_indices=True)
    kept = partial(ts.max_unpool, *pooled, (256, 256), axes=(2, 3), check=False)
    yield Job("The same to a channels-last result, by `ts.max_unpool`", job.x, kept)


def beside_opencv(x: Tensor, size: tuple[int, int], method: str, mode: str) -> Job:
    import cv2

    cv2.setNumThreads(1)
    job = own(x, size, method, (0, 1))
    flag = getattr(cv2, f"INTER_{mode.upper()}")
    return Job(
        f"{job.name} (OpenCV)",
        x,
        job.ours,
        partial(cv2.resize, x.numpy(), size[::-1], interpolation=flag),
    )


def cpu_jobs() -> Iterator[Job]:
    make = partial(random, "cpu")
    yield adapter(make(1, 128, 128, 128), (256, 256), "bilinear", "A fresh result: ")
    yield adapter(make(1, 150, 128, 128), (512, 512), "bilinear", "A fresh result: ")
    yield adapter(make(1, 32, 48, 64, 64), (96, 128, 128), "trilinear", "A fresh result: ")
    yield new_lengths(make(1, 1, 160_000), "linear")
    yield new_lengths(make(1, 1, 160_000), "nearest")
    yield adapter(make(1, 1, 530_000), (1_060_000,), "linear")
    yield adapter(make(1, 1, 4_000_000), (100,), "area")
    yield backward(adapter(make(1, 1, 2_200_000), (2,), "area"))
    yield own(make(10**8, dtype=torch.uint8), (1,), "area")
    yield adapter(make(64, 2048, 1, 1), (1, 1), "bilinear")
    yield adapter(make(40, 1000, 256).transpose(1, 2), (100,), "linear", "Transposed ")
    yield unpool(make(256, 512, 2, 2), "to ")
    deep = make(1080, 1920, 3, dtype=torch.uint16)
    yield beside_opencv(deep, (224, 224), "opencv.linear", "linear")
    yield beside_opencv(deep, (540, 960), "area", "area")
    yield beside_opencv(
        make(1080, 1920, dtype=torch.uint8), (700, 1300), "opencv.nearest", "nearest"
    )
    yield beside_opencv(make(540, 960, 3, dtype=torch.uint8), (1080, 1920), "linear", "linear")
    tiny = np.random.default_rng(0).integers(0, 256, (2000, 8, 8, 3), np.uint8)
    images = torch.from_numpy(tiny)
    yield Job(
        "`preprocess` of (2000, 8, 8, 3) to 16x16",
        images,
        partial(ts.preprocess, images, (16, 16)),
        lambda: (
            F.interpolate(images.movedim(-1, 1), (16, 16), mode="bicubic", antialias=True) / 255
        ),
    )


def measure(job: Job, device: str) -> tuple[float, float]:
    """Return tenscale's time in milliseconds and in floors."""
    floor = timing.floor_seconds(job.x.nbytes + job.ours().nbytes, device)
    time = timing.seconds(job.ours, device, least=3)
    return 1e3 * time, time / floor


def main() -> None:
    given = results.start(results.parser(__doc__))
    device = given.device
    table = results.Table(given, "cliffs", "Call", "ms", "Floors", "Peer's ms")
    for job in gpu_jobs() if device == "cuda" else cpu_jobs():
        peer = job.theirs and 1e3 * timing.seconds(job.theirs, device, least=3)
        table.add(job.name, *measure(job, device), peer)
    if device == "cuda":
        table = results.Table(given, "bytes", "Call", "Floors", "CV-CUDA's")
        for (old, new, method), floors in CV_CUDA.items():
            job = own(random(device, 32, *old, 3, dtype=torch.uint8), new, method, (1, 2))
            table.add(job.name, measure(job, device)[1], floors)


if __name__ == "__main__":
    main()
