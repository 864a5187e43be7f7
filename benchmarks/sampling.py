"""Time grid_sample, roi_align and average pooling beside PyTorch. The CPU takes smaller batches."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from statistics import geometric_mean
from typing import Any

import tenscale.torch
import torch
import torch.nn.functional as F
import torchvision
from torch import Tensor

from . import results, timing

#: A name, the function's name, the operands that have a gradient, and the other arguments.
Job = tuple[str, str, list[Tensor], tuple[Any, ...]]


def rotated(x: Tensor, angle: float) -> Tensor:
    dims = x.ndim - 2
    matrix = torch.eye(dims, dims + 1, device=x.device)
    cos, sin = math.cos(angle), math.sin(angle)
    matrix[:2, :2] = torch.tensor([[cos, -sin], [sin, cos]])
    return F.affine_grid(matrix.expand(len(x), -1, -1), list(x.shape), False).to(x.dtype)


def jobs(device: str) -> Iterator[Job]:
    def batch(samples: int, *shape: int) -> Tensor:
        return torch.randn(
            samples if device == "cuda" else max(samples // 12, 1), *shape, device=device
        )

    def scattered(x: Tensor, *points: int) -> list[Tensor]:
        return [x, 2 * torch.rand(len(x), *points, 2, device=device) - 1]

    def grid(name: str, operands: list[Tensor], mode: str = "bilinear") -> Job:
        return name, "grid_sample", operands, (mode, "zeros", False)

    yield grid("Deformable attention", scattered(batch(16, 32, 100, 167), 22223, 4))
    yield grid("Tri-plane", scattered(batch(12, 32, 256, 256), 1, 400_000))
    yield grid("RT-DETR", scattered(batch(128, 32, 80, 80), 300, 4))
    x = batch(8, 64, 256, 448)
    last = x.contiguous(memory_format=torch.channels_last)
    # PyTorch 2.16 crashes on the float16 features on the CPU.
    half = [(", float16", x.half())] if device == "cuda" else []
    for name, features in (("", x), (", channels last", last), *half):
        yield grid(f"Features{name}", [features, rotated(features, 0.05)])
    x = batch(32, 3, 512, 512)
    yield grid("Images", [x, rotated(x, 0.5)])
    yield grid("Images, bicubic", [x, rotated(x, 0.5)], "bicubic")
    x = batch(2, 1, 160, 192, 224)
    yield grid("Volumes", [x, rotated(x, 0.5)])
    x, centres = scattered(batch(22816, 1, 46, 62), 1, 1)
    steps = torch.cartesian_prod(*[torch.arange(-4.0, 5, device=device)] * 2).view(9, 9, 2)
    yield grid("RAFT", [x, centres + 2 * steps / steps.new_tensor([62, 46])])

    x = batch(8, 256, 200, 304)
    samples = torch.arange(len(x), device=device).repeat_interleave(512)[:, None]
    sides = 8 + 24 * torch.rand(len(samples), 2, device=device)
    corners = torch.rand_like(sides) * (sides.new_tensor([304, 200]) - sides)
    boxes = torch.cat([samples, corners, corners + sides], 1)
    yield "`roi_align` to 7x7", "roi_align", [x], (boxes, 7, 1.0, 2)
    yield "`avg_pool2d` by 2", "avg_pool2d", [batch(16, 128, 256, 256)], (2,)
    yield "`adaptive_avg_pool2d` to 6", "adaptive_avg_pool2d", [batch(16, 2048, 60, 60)], (6,)


def both_ways(
    function: Callable[..., Tensor], job: Job, device: str
) -> tuple[Tensor, float, float]:
    _, _, operands, arguments = job
    leaves = [x.detach().requires_grad_() for x in operands]
    y = function(*leaves, *arguments)
    backward = partial(torch.autograd.grad, y, leaves, y.detach().clone(), retain_graph=True)
    calls = partial(function, *operands, *arguments), backward
    forward_time, backward_time = (1e6 * timing.seconds(call, device, least=3) for call in calls)
    return y.detach(), forward_time, backward_time


def main() -> None:
    given = results.start(results.parser(__doc__))
    device = given.device
    timing.keep_freed_memory_mapped()
    columns = ("Floor, us", "Forward", "PyTorch", "Backward", "PyTorch")
    table = results.Table(given, "sampling", "Job", "Input", *columns)
    for job in jobs(device):
        name, function, operands, _ = job
        if function == "roi_align":
            means = map(geometric_mean, list(zip(*table.rows, strict=True))[2:])
            table.add("**Mean of `grid_sample`**", None, *means)
        peer = torchvision.ops if function == "roi_align" else F
        (got, *ours), (expected, *theirs) = (
            both_ways(getattr(module, function), job, device) for module in (tenscale.torch, peer)
        )
        # PyTorch works out the coordinates of float16 in float16.
        assert (got - expected).abs().float().mean() < (0.2 if got.itemsize == 2 else 1e-4), name
        floor = 1e6 * timing.floor_seconds(sum(x.nbytes for x in (*operands, got)), device)
        table.add(
            name, str(tuple(operands[0].shape)), floor, ours[0], theirs[0], ours[1], theirs[1]
        )


if __name__ == "__main__":
    main()
