"""Time `preprocess` beside Pillow on the CPU, and beside a loop of PyTorch calls on a GPU."""

import statistics
from functools import partial
from typing import Any

import numpy as np
import tenscale as ts
import torch
import torch.nn.functional as F
from PIL import Image
from skimage import data

from . import results, timing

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
    parts = []
    for image, box in zip(images, boxes or [None] * 64, strict=True):
        part, size, crop = steps(image, box)
        pixels = np.asarray(Image.fromarray(part).resize(size[::-1], Image.BICUBIC))[crop]
        parts.append(((pixels * np.float32(1 / 255) - mean) / std).transpose(2, 0, 1))
    return np.stack(parts)


def with_pytorch(images: list[Any], boxes: list[Box] | None) -> Any:
    """Only what has to be done image by image is in the loop."""
    parts = []
    for image, box in zip(images, boxes or [None] * 64, strict=True):
        part, size, crop = steps(image, box)
        resized = F.interpolate(
            part.permute(2, 0, 1)[None].float(), size, mode="bicubic", antialias=True
        )
        parts.append(resized[(..., *crop)])
    mean, std = (torch.tensor(values, device="cuda")[:, None, None] for values in (MEAN, STD))
    return (torch.cat(parts).round().clamp(0, 255) / 255 - mean) / std


def with_tenscale(images: list[Any], boxes: list[Box] | None) -> Any:
    how = {"size": (224, 224), "boxes": boxes} if boxes else {"size": 224, "crop": (224, 224)}
    return ts.preprocess(images, mean=MEAN, std=STD, **how)


def main() -> None:
    given = results.start(results.parser(__doc__))
    device, rng = given.device, np.random.default_rng(0)
    timing.keep_freed_memory_mapped()
    photo = np.tile(data.astronaut(), (2, 2, 1))
    peer, photo = (
        (with_pytorch, torch.from_numpy(photo).cuda()) if device == "cuda" else (with_pillow, photo)
    )
    table = results.Table(given, "preprocess", "64 images", "Peer, ms", "tenscale, ms")
    for job, with_boxes in (("Centre crop", False), ("Random boxes", True)):
        times = []
        for _ in range(100 if device == "cuda" else 6):
            batch = fresh_batch(rng, photo, with_boxes)
            calls = (partial(function, *batch) for function in (peer, with_tenscale))
            times.append([1e3 * timing.wall_seconds(call, device) for call in calls])
        error = abs(peer(*batch) - with_tenscale(*batch)).mean()
        assert error < (0.01 if device == "cuda" else 1e-6)
        table.add(job, *map(statistics.median, zip(*times, strict=True)))


if __name__ == "__main__":
    main()
