"""Time the fused loss, forward and backward, beside PyTorch's resize and cross-entropy."""

from collections.abc import Callable
from functools import partial
from statistics import geometric_mean

import tenscale as ts
import tenscale.torch
import torch
import torch.nn.functional as F
from torch import Tensor

from . import results, timing

#: The logits on a GPU, and the ratio. The CPU takes one sample.
ROWS = [
    ((16, 150, 128, 128), 4),
    ((8, 19, 256, 256), 4),
    ((16, 21, 64, 64), 8),
    ((16, 150, 32, 32), 16),
]


def pytorch(logits: Tensor, target: Tensor) -> Tensor:
    return F.cross_entropy(F.interpolate(logits, target.shape[1:], mode="bilinear"), target)


def enabled(logits: Tensor, target: Tensor) -> Tensor:
    with tenscale.torch.enable():
        return pytorch(logits, target)


def fused(logits: Tensor, target: Tensor) -> Tensor:
    # The check would wait for the device, which the others do not.
    return ts.resize_cross_entropy(logits, target, "torch.bilinear", check=False)


def gradient(loss: Callable[..., Tensor], logits: Tensor, target: Tensor) -> Tensor:
    return torch.autograd.grad(loss(logits, target), logits)[0]


def main() -> None:
    parser = results.parser(__doc__)
    parser.add_argument("--compiled", action="store_true", help="also time torch.compile")
    given = results.start(parser)
    device = given.device
    losses = {"PyTorch": pytorch, "Enabled": enabled, "Fused": fused}
    if given.compiled:
        losses = {"Compiled": torch.compile(pytorch, dynamic=False), **losses}
    columns = (*(f"{name}, ms" for name in losses), "PyTorch, MB", "Fused, MB")
    table = results.Table(given, "loss", "Logits, ratio", *columns)
    for (samples, *shape), ratio in ROWS:
        logits = torch.randn(samples if device == "cuda" else 1, *shape, device=device)
        target = torch.randint(
            shape[0], (len(logits), *(ratio * n for n in shape[1:])), device=device
        )
        calls = {
            name: partial(gradient, f, logits.requires_grad_(), target)
            for name, f in losses.items()
        }
        expected = calls["PyTorch"]()
        torch.testing.assert_close(calls["Fused"](), expected, rtol=0, atol=1e-4 * expected.max())
        times = [1e3 * timing.seconds(call, device, least=2) for call in calls.values()]
        peaks = [timing.peak_megabytes(calls[name], device) for name in ("PyTorch", "Fused")]
        table.add(f"{tuple(logits.shape)}, {ratio}", *times, *peaks)
    columns = list(zip(*table.rows, strict=True))[1 : 1 + len(losses)]
    table.add("**Mean**", *map(geometric_mean, columns), None, None)


if __name__ == "__main__":
    main()
