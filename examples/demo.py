"""Resizes a photograph, unpools it and fits a mask to it; saves a picture and prints the times."""

import sys
import timeit
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import tenscale as ts
from PIL import Image, ImageDraw, ImageFont
from skimage import data

METHODS = ["nearest", "linear", "cubic", "lanczos", "area", "torch.bicubic"]
#: The cubic B-spline of medical imaging.
SPLINE = "scipy.zoom,mode=nearest,grid_mode"
PANEL = 256
AXES = (0, 1)


def max_pool(image: Any) -> tuple[Any, Any]:
    """Return the maximum of each 2x2 block, and its index."""
    height, width, _ = image.shape
    corners = np.stack([image[y::2, x::2] for y in (0, 1) for x in (0, 1)])
    winner = corners.argmax(0)
    y, x = np.mgrid[:height:2, :width:2][..., None]
    return corners.max(0), (y + winner // 2) * width + x + winner % 2


def fitted_logits(classes: Any, count: int) -> Any:
    """Fit logits of an eighth of the size to a class map, by the gradient of the fused loss."""
    logits = np.zeros((1, count, *(n // 8 for n in classes.shape)), np.float32)
    for _ in range(30):
        logits -= 0.1 * ts.resize_cross_entropy_backward(
            np.ones((), np.float32), logits, classes[None], reduction="sum"
        )
    return logits


def draw(photo: Any) -> Image.Image:
    resize = partial(ts.resize, axes=AXES)
    eye = photo[84:116, 186:218]
    panels = {f"eye, 8x: {method}": resize(eye, PANEL, method) for method in METHODS}
    for method in ("linear", "linear,antialias=false"):
        panels[f"1/8: {method}"] = resize(resize(photo, 64, method), PANEL, "nearest")
    half = resize(photo, PANEL, "area")
    error = resize(half, 512, "cubic", dtype="float32") - photo
    gradient = ts.resize_backward(error, PANEL, "cubic", axes=AXES)
    unpooled = ts.max_unpool(*max_pool(resize(photo, 64)), 64, axes=AXES)
    panels["1/2: area"] = half
    panels["gradient of its error at 2x"] = (128 + gradient).clip(0, 255).astype(np.uint8)
    panels["1/8, max-pooled"] = resize(max_pool(resize(photo, 64))[0], PANEL, "nearest")
    panels["and unpooled"] = resize(unpooled, PANEL, "nearest")
    panels["eye, 8x: SciPy's cubic spline"] = resize(eye, PANEL, SPLINE)
    colours = np.uint8([[30, 30, 70], [220, 110, 50], [240, 235, 220]])
    classes = np.digitize(half.mean(2), [70, 170])
    logits = fitted_logits(classes, len(colours))
    loss = ts.resize_cross_entropy(logits, classes[None])
    panels["three classes"] = colours[classes]
    panels["1/8 logits, fitted by the fused loss"] = resize(
        colours[logits[0].argmax(0)], PANEL, "nearest"
    )
    panels[f"their argmax at 8x, loss {loss:.2f}"] = colours[
        ts.resize_argmax(logits, classes.shape)[0]
    ]

    cell = (PANEL + 8, PANEL + 30)
    sheet = Image.new("RGB", (4 * cell[0], 4 * cell[1]), "white")
    for number, (label, pixels) in enumerate(panels.items()):
        left, top = number % 4 * cell[0] + 4, number // 4 * cell[1] + 4
        ImageDraw.Draw(sheet).text((left, top), label, "black", ImageFont.load_default(15))
        sheet.paste(Image.fromarray(pixels), (left, top + 22))
    return sheet


def print_times(photo: Any, arrays: Any, wait: Callable[[], None]) -> None:
    """`arrays` is NumPy or CuPy."""

    def milliseconds(call: Callable[[], object]) -> float:
        return 200 * min(timeit.repeat(lambda: ([call() for _ in range(5)], wait()), number=1))

    def report(label: str, function: Callable[..., Any], *inputs: Any, **options: Any) -> None:
        out = function(*inputs, **options)
        moved = sum(array.nbytes for array in (*inputs, out))
        source, destination = (arrays.asarray(np.ones(moved // 2, np.uint8)) for _ in range(2))
        copy = milliseconds(lambda: arrays.copyto(destination, source))
        took = milliseconds(lambda: function(*inputs, out=out, **options))
        print(f"  {label:28}{took:8.3f} ms   a copy: {copy:7.3f} ms   {took / copy:5.1f}x")

    large = ts.resize(photo, 2048, axes=AXES, dtype="float32")
    pooled, indices = (arrays.asarray(a.transpose(2, 0, 1).copy()) for a in max_pool(large))
    size = {"size": 2048, "axes": (1, 2)}
    for method in METHODS:
        report(method, ts.resize, pooled, method=method, **size)
    report("SciPy's cubic spline", ts.resize, pooled, method=SPLINE, **size)
    grad = ts.resize(pooled, **size)
    report("gradient of linear", ts.resize_backward, grad, input_size=1024, axes=(1, 2))
    report("max_unpool", ts.max_unpool, pooled, indices, check=False, **size)
    logits, target = arrays.ones((1, 150, 128, 128), "float32"), arrays.ones((1, 512, 512), "uint8")
    took = milliseconds(lambda: ts.resize_cross_entropy(logits, target))
    print(f"  the fused loss of 150x128x128 logits at 512x512: {took:.3f} ms")


def main(path: str) -> None:
    photo = data.astronaut()
    draw(photo).save(path)
    print(f"Saved {path} (photograph: NASA, public domain).")
    facts = ts.info()
    task = "3x1024x1024 float32 to 2048x2048"
    print(f"{task} on the CPU ({facts['instruction_set']}, one thread):")
    ts.set_num_threads(1)
    print_times(photo, np, lambda: None)
    if not facts["gpus"]:
        print("No GPU found.")
        return
    import cupy

    print(f"{task} on the {facts['gpus'][0]}:")
    print_times(photo, cupy, cupy.cuda.Device().synchronize)


if __name__ == "__main__":
    main(sys.argv[1])
