"""Look for cliffs: time seeded random shapes, forward and backward, against their floors."""

import math
import statistics
from collections.abc import Iterator
from functools import partial

import numpy as np
import tenscale as ts
import torch

from . import results, timing
from .timing import Call

METHODS = ["nearest", "torch.linear", "torch.linear", "torch.bicubic", "linear", "cubic", "area"]
DTYPES = [torch.float32, torch.float32, torch.float16, torch.bfloat16, torch.float64]


def shapes(
    count: int, least_bytes: int, seed: int = 0
) -> Iterator[tuple[list[int], list[int], torch.dtype, str, str]]:
    """Yield (N, C, lengths...), the new lengths, a type, a layout and a method."""
    rng = np.random.default_rng(seed)

    def spread(low: float, high: float) -> float:
        return float(np.exp(rng.uniform(np.log(low), np.log(high))))

    while count:
        rank = int(rng.choice([1, 2, 2, 2, 3]))
        ratios = [spread(1 / 16, 16) for _ in range(rank)]
        ratios = ratios if rng.random() < 0.3 else ratios[:1] * rank
        side = {1: (100, 50000), 2: (16, 1500), 3: (8, 128)}[rank]
        lengths = [round(spread(*side)) for _ in range(rank)]
        new = [max(1, round(n * ratio)) for n, ratio in zip(lengths, ratios, strict=True)]
        channels, dtype = round(spread(1, 1000)), DTYPES[rng.integers(len(DTYPES))]
        sample = channels * (math.prod(lengths) + math.prod(new)) * dtype.itemsize
        layout = str(rng.choice(["planar", "channels last", "sliced"], p=[0.45, 0.4, 0.15]))
        if sample <= 8 * least_bytes:
            count -= 1
            batch = math.ceil(least_bytes * spread(1, 4) / sample)
            yield (
                [batch, channels, *lengths],
                new,
                dtype,
                layout,
                METHODS[rng.integers(len(METHODS))],
            )


def tensor(shape: list[int], dtype: torch.dtype, layout: str, device: str) -> torch.Tensor:
    if layout == "channels last":
        return torch.rand(shape[0], *shape[2:], shape[1], dtype=dtype, device=device).movedim(-1, 1)
    extra = 3 if layout == "sliced" else 0
    return torch.rand(*shape[:-1], shape[-1] + extra, dtype=dtype, device=device)[..., extra:]


def calls(count: int, device: str, seed: int = 0) -> Iterator[tuple[str, int, Call, Call]]:
    """Yield each case's name, the bytes that it moves, and its forward and backward calls."""
    least_bytes = (4 if device == "cpu" else 32) << 20
    for shape, new, dtype, layout, method in shapes(count, least_bytes, seed):
        x = tensor(shape, dtype, layout, device)
        how = {"method": method, "axes": range(2, len(shape))}
        y = ts.resize(x, new, **how)
        yield (
            f"{method} {shape} to {new}, {dtype}, {layout}",
            x.nbytes + y.nbytes,
            partial(ts.resize, x, new, **how),
            partial(ts.resize_backward, y, shape[2:], **how),
        )


def seconds(call: Call, device: str) -> float:
    # The heap gives a result new pages some eight times before it reuses any.
    return timing.cpu_seconds(call, 0.02, 12) if device == "cpu" else timing.gpu_seconds(call)


def main() -> None:
    parser = results.parser(__doc__)
    parser.add_argument("--count", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--worst", type=int, default=10, help="how many cases to list")
    given = results.start(parser)
    timing.keep_freed_memory_mapped()
    timed: dict[str, list[tuple[float, str]]] = {"Forward": [], "Backward": []}
    for name, moved, *both in calls(given.count, given.device, given.seed):
        floor = min(seconds(copy, given.device) for copy in timing.copies(moved, given.device))
        for way, call in zip(timed, both, strict=True):
            timed[way].append((seconds(call, given.device) / floor, f"{way} {name}"))
    table = results.Table(given, "sweep", "Floors", "Mean", "Median", "95th percentile", "Worst")
    for way, cases in timed.items():
        floors = [time for time, _ in cases]
        table.add(way, statistics.geometric_mean(floors), *np.percentile(floors, [50, 95, 100]))
    for time, name in sorted(timed["Forward"] + timed["Backward"], reverse=True)[: given.worst]:
        print(f"{time:6.1f} {name}")


if __name__ == "__main__":
    main()
