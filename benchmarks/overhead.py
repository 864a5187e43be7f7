"""Time small calls from Python beside PyTorch's, and a first call beside a repeated one."""

import itertools
import random
import statistics
import time
import timeit
from collections.abc import Callable
from functools import partial

import tenscale.torch
import torch
import torch.nn.functional as F

from . import results


def microseconds(call: Callable[[], object], wait: Callable[[], None]) -> float:
    return (
        1e6
        / 300
        * min(
            timeit.repeat(
                lambda: ([call() is None for _ in range(300)], wait()), number=1, repeat=9
            )
        )
    )


def new_lengths() -> list[tuple[int, int]]:
    """Return sizes in which no length comes twice, on either axis."""
    return [(side, 599 - side) for side in range(200, 400, 2)]


def training_crops() -> list[tuple[int, int]]:
    """Return 3000 sizes that all differ, although their lengths recur."""
    sizes = list(itertools.product(range(150, 450), repeat=2))
    return random.Random(0).sample(sorted(set(sizes) - set(new_lengths())), 3000)


def first_call_extra(
    sizes: list[tuple[int, int]], image: torch.Tensor, wait: Callable[[], None], **how: object
) -> float:
    """Resize a crop of each size to 224x224 until it has a plan, and return the median of
    what the last 100 first calls took more."""
    extras = []
    for height, width in sizes:
        crop, times = image[..., :height, :width], []
        for _ in range(3):
            wait()
            start = time.perf_counter()
            tenscale.torch.interpolate(crop, (224, 224), **how)
            times.append(time.perf_counter() - start)
        extras.append(1e6 * (times[0] - times[2]))
    return statistics.median(extras[-100:])


def main() -> None:
    given = results.start(results.parser(__doc__))
    device = given.device
    wait = torch.cuda.synchronize if device == "cuda" else lambda: None
    table = results.Table(given, "small", "(1, 8, 16, 16) doubled", "PyTorch, us", "tenscale, us")
    x, grad = (torch.rand(1, 8, side, side, device=device) for side in (16, 32))
    leaf = x.clone().requires_grad_()
    calls = {
        "forward": lambda function: function(x),
        "forward, recording": lambda function: function(leaf),
        "forward and backward": lambda function: torch.autograd.grad(function(leaf), leaf, grad),
    }
    for mode in ("nearest", "bilinear"):
        for name, call in calls.items():
            theirs, ours = (
                microseconds(partial(call, partial(function, scale_factor=2, mode=mode)), wait)
                for function in (F.interpolate, tenscale.torch.interpolate)
            )
            table.add(f"{mode}, {name}", theirs, ours)
    table = results.Table(
        given, "first", "More for a first call, us", "New lengths", "Random crops"
    )
    floats = torch.rand(1, 3, 500, 500, device=device)
    photo = (255 * floats).to(torch.uint8, memory_format=torch.channels_last)
    for image, how in (
        (floats, {"mode": "bilinear"}),
        (floats, {"mode": "bicubic", "antialias": True}),
        (photo, {"mode": "bilinear", "antialias": True}),
    ):
        cold, training = (
            first_call_extra(sizes, image, wait, **how)
            for sizes in (new_lengths(), training_crops())
        )
        table.add(
            f"{str(image.dtype)[6:]}, {how['mode']}{', antialiased' * (len(how) - 1)}",
            cold,
            training,
        )


if __name__ == "__main__":
    main()
