"""Time preprocess and resize_argmax beside the usual ways to do their jobs."""

import argparse
import statistics
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import tenscale as ts
import torch
import torch.nn.functional as F
from PIL import Image
from skimage import data

from . import timing

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
Box = tuple[int, int, int, int]


def fresh_batch(
    rng: np.random.Generator, photo: Any, with_boxes: bool
) -> tuple[list[Any], list[Box] | None]:
    """64 images of about 500x375, a quarter of them upright."""
    sides = [
        rng.integers((325, 450), (426, 551))[:: rng.choice([1, 1, 1, -1])].tolist()
        for _ in range(64)
    ]
    images = [photo[:height, :width] for height, width in sides]
    images = [image.contiguous() if torch.is_tensor(image) else image.copy() for image in images]
    boxes = []
    for side in sides:
        size = rng.integers(np.floor_divide(side, 3), side)
        boxes.append((*rng.integers(0, side - size).tolist(), *size.tolist()))
    return images, boxes if with_boxes else None


def steps(image: Any, box: Box | None) -> tuple[Any, tuple[int, int], tuple[slice, slice]]:
    """Return the part to resize, its new size, and the crop."""
    if box:
        return image[box[0] : box[0] + box[2], box[1] : box[1] + box[3]], (224, 224), np.s_[:, :]
    height, width = (int(224 * side / min(image.shape[:2])) for side in image.shape[:2])
    top, left = (height - 224) // 2, (width - 224) // 2
    return image, (height, width), np.s_[top : top + 224, left : left + 224]


def with_pillow(images: list[Any], boxes: list[Box] | None) -> Any:
    mean, std = np.float32(MEAN), np.float32(STD)
    results = []
    for image, box in zip(images, boxes or [None] * 64, strict=True):
        part, size, crop = steps(image, box)
        pixels = np.asarray(Image.fromarray(part).resize(size[::-1], Image.BICUBIC))[crop]
        results.append(((pixels * np.float32(1 / 255) - mean) / std).transpose(2, 0, 1))
    return np.stack(results)


def with_pytorch(images: list[Any], boxes: list[Box] | None) -> Any:
    """Only what has to be done image by image is in the loop."""
    results = []
    for image, box in zip(images, boxes or [None] * 64, strict=True):
        part, size, crop = steps(image, box)
        resized = F.interpolate(
            part.permute(2, 0, 1)[None].float(), size, mode="bicubic", antialias=True
        )
        results.append(resized[(..., *crop)])
    mean, std = (torch.tensor(values, device="cuda")[:, None, None] for values in (MEAN, STD))
    return (torch.cat(results).round().clamp(0, 255) / 255 - mean) / std


def with_tenscale(images: list[Any], boxes: list[Box] | None) -> Any:
    how = {"size": (224, 224), "boxes": boxes} if boxes else {"size": 224, "crop": (224, 224)}
    return ts.preprocess(images, mean=MEAN, std=STD, **how)


def wall_milliseconds(call: Callable[[], object], device: str) -> float:
    wait = torch.cuda.synchronize if device == "cuda" else lambda: None
    wait()
    start = time.perf_counter()
    call()
    wait()
    return 1000 * (time.perf_counter() - start)


def compare_preprocessing(device: str) -> None:
    rng = np.random.default_rng(0)
    photo = np.tile(data.astronaut(), (2, 2, 1))
    peer, photo = (
        (with_pytorch, torch.from_numpy(photo).cuda()) if device == "cuda" else (with_pillow, photo)
    )
    for job, with_boxes in (("centre crop", False), ("random boxes", True)):
        times = []
        for _ in range(100 if device == "cuda" else 6):
            batch = fresh_batch(rng, photo, with_boxes)
            times.append(
                [wall_milliseconds(partial(f, *batch), device) for f in (peer, with_tenscale)]
            )
        assert abs(peer(*batch) - with_tenscale(*batch)).mean() < (
            0.01 if device == "cuda" else 1e-6
        )
        theirs, ours = map(statistics.median, zip(*times, strict=True))
        print(
            f"preprocess, {job}: {ours:.2f} ms (second batch {times[1][1]:.2f}); "
            f"{peer.__name__} {theirs:.2f} ms; {theirs / ours:.1f} times as fast"
        )


def peak_megabytes(call: Callable[[], torch.Tensor], device: str) -> float:
    """Return the most memory that the call holds beyond its input and result."""
    if device == "cuda":
        before = torch.cuda.memory_allocated()
        torch.cuda.reset_peak_memory_stats()
        result = call()
        return (torch.cuda.max_memory_allocated() - before - result.nbytes) / 1e6

    def resident(field: str) -> int:
        return 1024 * int(Path("/proc/self/status").read_text().split(field)[1].split()[0])

    Path("/proc/self/clear_refs").write_text("5")
    before = resident("VmRSS:")
    result = call()
    return max(resident("VmHWM:") - before - result.nbytes, 0) / 1e6


def compare_argmax(device: str) -> None:
    logits = torch.randn(8 if device == "cuda" else 1, 150, 128, 128, device=device)
    ours = partial(ts.resize_argmax, logits, (1024, 2048), "torch.bilinear")

    def theirs() -> torch.Tensor:
        return F.interpolate(logits, (1024, 2048), mode="bilinear").argmax(1)

    memory = [peak_megabytes(call, device) for call in (ours, theirs)]
    assert (ours() != theirs()).float().mean() < 1e-4
    times = [min(wall_milliseconds(call, device) for _ in range(2)) for call in (ours, theirs)]
    print(
        f"argmax of {tuple(logits.shape)}: {times[0]:.1f} ms and {memory[0]:.0f} MB more; "
        f"PyTorch {times[1]:.1f} ms and {memory[1]:.0f} MB; "
        f"{times[1] / times[0]:.1f} times as fast"
    )

    logits = torch.randn(1, 100, 96, 128, 128, device=device)
    scan = partial(ts.resize_argmax, logits, (400, 512, 512))
    print(
        f"argmax of a 400x512x512 scan: {peak_megabytes(scan, device):.0f} MB more, "
        f"{wall_milliseconds(scan, device):.0f} ms"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    device = parser.parse_args().device
    if device == "cpu":
        torch.set_num_threads(1)
        ts.set_num_threads(1)
    compare_argmax(device)
    timing.keep_freed_memory_mapped()
    compare_preprocessing(device)


if __name__ == "__main__":
    main()
