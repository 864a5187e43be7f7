"""Look for cliffs: time seeded random shapes, forward and backward, against their floors."""

import argparse
import math
import statistics
from collections.abc import Iterator
from functools import partial

import numpy as np
import tenscale as ts
import torch

from . import timing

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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    parser.add_argument("--count", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--worst", type=int, default=10, help="how many cases to list")
    given = parser.parse_args()
    timing.keep_freed_memory_mapped()
    torch.set_num_threads(1)
    # The heap gives a result new pages some eight times before it reuses any.
    on_cpu = partial(timing.cpu_seconds, budget=0.02, least=12)
    seconds = on_cpu if given.device == "cpu" else timing.gpu_seconds
    results = []
    for shape, new, dtype, layout, method in shapes(
        given.count, (4 if given.device == "cpu" else 32) << 20, given.seed
    ):
        x = tensor(shape, dtype, layout, given.device)
        how = {"method": method, "axes": range(2, len(shape))}
        y = ts.resize(x, new, **how)
        floor = min(map(seconds, timing.copies(x.nbytes + y.nbytes, given.device)))
        calls = {
            "forward": partial(ts.resize, x, new, **how),
            "backward": partial(ts.resize_backward, y, shape[2:], **how),
        }
        for way, call in calls.items():
            results.append(
                (seconds(call) / floor, way, f"{method} {shape} to {new}, {dtype}, {layout}")
            )
    for way in ("forward", "backward"):
        floors = [result[0] for result in results if result[1] == way]
        print(
            f"{way}: median {statistics.median(floors):.2f} floors, "
            f"95th percentile {np.percentile(floors, 95):.2f}"
        )
    for floors, way, case in sorted(results, reverse=True)[: given.worst]:
        print(f"{floors:6.1f} {way} {case}")


if __name__ == "__main__":
    main()
