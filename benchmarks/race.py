"""Race seeded calls of PyTorch's functions with and without `enable()`, and list those we lose.

Times are wall times with the default allocator. A call is lost if it takes longer than 1.3 times
PyTorch's time and 20 microseconds.
"""

import math
from collections import defaultdict
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import partial

import numpy as np
import tenscale.torch
import torch
import torch.nn.functional as F
import torchvision
from torch import Tensor

from . import results, timing
from .sweep import tensor
from .timing import Call

OPERATORS = {
    "interpolate": 0.64,
    "max_unpool": 0.06,
    "avg_pool": 0.06,
    "adaptive_avg_pool": 0.06,
    "grid_sample": 0.08,
    "cross_entropy": 0.06,
    "roi_align": 0.04,
}
MODES = {
    1: ["nearest", "linear", "linear", "area"],
    2: ["nearest", "nearest-exact", "bilinear", "bilinear", "bicubic", "area"],
    3: ["nearest", "trilinear", "area"],
}
WAYS = ("forward", "backward")


@dataclass
class Case:
    kind: str
    x: Tensor
    #: Looks PyTorch's function up on each call.
    function: Callable[[Tensor], Tensor]


def _spread(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def _shapes(rng: np.random.Generator, dims: int, dtype: torch.dtype) -> tuple[list[int], list[int]]:
    """Return an input's shape and new lengths. Together they hold 64 bytes to a gigabyte."""
    moved = _spread(rng, 2**24, 2**30) if rng.random() < 0.04 else _spread(rng, 64, 2**24)
    while True:
        channels = round(_spread(rng, 1, 512))
        side = _spread(rng, 1, {1: 4e6, 2: 2000, 3: 200}[dims])
        lengths = [max(round(side * _spread(rng, 0.6, 1.6)), 1) for _ in range(dims)]
        ratio = rng.choice([2, 0.5, _spread(rng, 1 / 8, 8), _spread(rng, 1 / 100, 100)])
        new = [max(round(n * ratio), 1) for n in lengths]
        batch = round(moved / (dtype.itemsize * channels * (math.prod(lengths) + math.prod(new))))
        if 1 <= batch <= 128:
            return [batch, channels, *lengths], new


def make_case(seed: int, device: str) -> Case:
    rng = np.random.default_rng(seed)
    operator = rng.choice(list(OPERATORS), p=list(OPERATORS.values()))
    dims = int(
        rng.choice({"roi_align": [2], "grid_sample": [2, 2, 3]}.get(operator, [1, 2, 2, 2, 3]))
    )
    narrow = operator == "interpolate" or (device == "cuda" and operator != "roi_align")
    dtype = torch.bfloat16 if narrow and rng.random() < 0.25 else torch.float32
    shape, new = _shapes(rng, dims, dtype)
    layout = str(rng.choice(["planar", "channels last", "sliced"], p=[0.6, 0.3, 0.1]))
    x, kind = tensor(shape, dtype, layout, device), f"{operator} {dims}D"
    # On a GPU, PyTorch's adaptive pooling does not finish for millions of inputs and outputs.
    pooled = [min(m, 2**31 // n) for n, m in zip(shape[2:], new, strict=True)]
    if operator == "interpolate":
        mode = str(rng.choice(MODES[dims]))
        new = pooled if mode == "area" else new
        blurs = mode.startswith("bi") and dtype == torch.float32 and rng.random() < 0.3
        # PyTorch's antialiasing on a GPU refuses large ratios.
        blurs = blurs and max(n / m for n, m in zip(shape[2:], new, strict=True)) < 8
        return Case(
            f"{mode} {dims}D", x, lambda x: F.interpolate(x, new, mode=mode, antialias=blurs)
        )
    if operator == "adaptive_avg_pool":
        new = [min(n, m) for n, m in zip(shape[2:], pooled, strict=True)]
        return Case(kind, x, lambda x: getattr(F, f"{operator}{dims}d")(x, new))
    kernel = [min(n, int(rng.integers(2, 4))) for n in shape[2:]]
    if operator == "avg_pool":
        stride = kernel if rng.random() < 0.7 else 1
        return Case(kind, x, lambda x: getattr(F, f"{operator}{dims}d")(x, kernel, stride))
    if operator == "max_unpool":
        x, indices = getattr(F, f"max_pool{dims}d")(x, kernel, return_indices=True)
        return Case(
            kind,
            x,
            lambda x: getattr(F, f"{operator}{dims}d")(x, indices, kernel, output_size=shape[2:]),
        )
    if operator == "cross_entropy":
        target = torch.randint(shape[1], (shape[0], *shape[2:]), device=device)
        return Case(kind, x, lambda x: F.cross_entropy(x, target))
    if operator == "grid_sample":
        identity = torch.eye(dims, dims + 1, device=device).expand(shape[0], -1, -1)
        grid = F.affine_grid(identity + 0.1, [*shape[:2], *new], False).to(dtype)
        grid = grid.uniform_(-1, 1) if rng.random() < 0.3 else grid
        return Case(kind, x, lambda x: F.grid_sample(x, grid, align_corners=False))
    count = max(min(shape[0] * math.prod(new) // 49, 2000), 1)
    corners = torch.rand(count, 2, 2).sort(1).values * torch.tensor(shape[:1:-1])
    boxes = torch.cat([torch.randint(shape[0], (count, 1)), corners.flatten(1)], 1).to(device)
    return Case(kind, x, lambda x: torchvision.ops.roi_align(x, boxes, 7, sampling_ratio=2))


def best_seconds(call: Call, device: str) -> float:
    times = [timing.wall_seconds(call, device)]
    while len(times) < 15 and sum(times) < (0.3 if len(times) < 4 else 0.01):
        times.append(timing.wall_seconds(call, device))
    return min(times)


def measure(
    seed: int, device: str, switch: Callable[[], AbstractContextManager[None]]
) -> list[float]:
    torch.manual_seed(seed)
    case = make_case(seed, device)
    with switch():
        y = case.function(leaf := case.x.detach().requires_grad_())
        backward = partial(torch.autograd.grad, y, leaf, torch.ones_like(y), retain_graph=True)
        return [best_seconds(call, device) for call in (partial(case.function, case.x), backward)]


def pytorchs_times(first_seed: int, count: int, device: str) -> dict[int, list[float]]:
    """Time the first `count` cases that PyTorch can run. Its GPU kernels refuse a few shapes."""
    times: dict[int, list[float]] = {}
    for seed in range(first_seed, first_seed + 2 * count):
        try:
            times[seed] = measure(seed, device, nullcontext)
        except RuntimeError as error:
            print(f"PyTorch cannot run seed {seed}: {error}")
        if len(times) == count:
            return times
    raise SystemExit("PyTorch cannot run most cases.")


def main() -> None:
    parser = results.parser(__doc__)
    parser.add_argument("--calls", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0, help="that of the first case")
    given = results.start(parser)
    device = given.device
    # PyTorch goes first, because its pooling is a little slower once it has been switched.
    by_seed = pytorchs_times(given.seed, given.calls // 2, device)
    seeds, theirs = list(by_seed), np.array(list(by_seed.values()))
    ours = np.array([measure(seed, device, tenscale.torch.enable) for seed in seeds])

    def lost() -> np.ndarray:
        return ours > 1.3 * theirs + 20e-6

    # A loss may be a noisy spell, so both sides run again and keep their best.
    for i in np.flatnonzero(lost().any(1)):
        theirs[i] = np.minimum(theirs[i], measure(seeds[i], device, nullcontext))
        ours[i] = np.minimum(ours[i], measure(seeds[i], device, tenscale.torch.enable))
    by_kind = defaultdict(list)
    for i, way in np.argwhere(lost()):
        case = make_case(seeds[i], device)
        by_kind[f"{case.kind}, {WAYS[way]}"].append(
            f"seed {seeds[i]}: {case.x.dtype} {tuple(case.x.shape)} with strides {case.x.stride()} "
            f"to {tuple(case.function(case.x).shape)}: "
            f"{1e6 * ours[i, way]:.0f} us against {1e6 * theirs[i, way]:.0f}"
        )
    for kind, lines in sorted(by_kind.items()):
        print(kind, *lines, sep="\n  ")
    columns = ("Calls", "Lost", "Worst loss", "Mean speed-up", "Speed-up of all together")
    table = results.Table(given, "race", "Way", *columns)
    for way, name in enumerate(WAYS):
        ratios, losses = ours[:, way] / theirs[:, way], lost()[:, way]
        worst = float(ratios[losses].max()) if losses.any() else None
        mean, total = np.exp(-np.log(ratios).mean()), theirs[:, way].sum() / ours[:, way].sum()
        table.add(name.capitalize(), len(seeds), int(losses.sum()), worst, mean, total)


if __name__ == "__main__":
    main()
