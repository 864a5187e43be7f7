"""Time every workload beside its floor and PyTorch, after checking its result."""

import argparse
import statistics

import tenscale as ts
import torch
import torch.nn.functional as F

from . import timing, workloads
from .workloads import Workload


def pytorch(work: Workload, x: torch.Tensor, *indices: torch.Tensor) -> torch.Tensor:
    if work.op == "unpool":
        return getattr(F, f"max_unpool{len(work.input)}d")(x, *indices, 2)
    if x.is_cuda and x.dtype == torch.uint8 and work.mode != "nearest":
        return pytorch(work, x.float()).round().clamp(0, 255).byte()
    corners = None if work.mode == "nearest" else work.align_corners
    return F.interpolate(x, work.output, None, work.mode, corners, antialias=work.antialias)


def ours(work: Workload, x: torch.Tensor, *indices: torch.Tensor) -> tuple[timing.Call, ...]:
    grad = work.random(work.output, str(x.device))
    if work.op == "unpool":
        return (
            lambda: ts.max_unpool(x, indices[0], work.output, check=False),
            lambda: ts.max_unpool_backward(grad, indices[0], axes=work.axes, check=False),
            grad,
        )
    how = dict(align_corners=work.align_corners, antialias=work.antialias)
    return (
        lambda: ts.resize(x, work.output, f"torch.{work.mode}", **how),
        lambda: ts.resize_backward(grad, work.input, f"torch.{work.mode}", **how),
        grad,
    )


def check(name: str, got: torch.Tensor, exact: torch.Tensor) -> None:
    if got.dtype == torch.uint8:
        torch.testing.assert_close(got.float(), exact.clamp(0, 255), rtol=0, atol=0.51, msg=name)
    else:
        tolerance = max(torch.finfo(got.dtype).eps, 2e-4)
        torch.testing.assert_close(got.float(), exact, rtol=tolerance, atol=2e-4, msg=name)


def measure(work: Workload, device: str, peer: bool) -> tuple[float, list[float | None]]:
    x, *indices = work.inputs(device)
    forward, backward, grad = ours(work, x, *indices)
    if peer:
        wide = x.float().detach().requires_grad_()
        exact = pytorch(work, wide, *indices)
        check(work.name, forward(), exact.detach())
        if work.has_gradient:
            check(work.name, backward(), torch.autograd.grad(exact, wide, grad.float())[0])
        del wide, exact
    calls = [forward, backward if work.has_gradient else None, None, None]
    if peer:
        calls[2] = lambda: pytorch(work, x, *indices)
    if peer and work.has_gradient:
        leaf = x.detach().requires_grad_()
        y = pytorch(work, leaf, *indices)
        calls[3] = lambda: torch.autograd.grad(y, leaf, grad, retain_graph=True)
    floor = timing.floor_seconds(sum(t.nbytes for t in (x, *indices, grad)), device)
    return floor, [call and timing.seconds(call, device) / floor for call in calls]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    parser.add_argument("--alone", action="store_true")
    parser.add_argument("names", nargs="*")
    given = parser.parse_args()
    timing.keep_freed_memory_mapped()
    torch.set_num_threads(1)
    ts.set_num_threads(1)
    rows = []
    for work in workloads.load(given.device):
        if given.names and work.name not in given.names:
            continue
        floor, ratios = measure(work, given.device, not given.alone)
        rows.append(ratios)
        print(
            f"{work.name:20}{floor * 1e6:7.0f}",
            *(f"{r:7.2f}" if r else "      -" for r in ratios),
            flush=True,
        )
    print(
        f"{'mean':27}",
        *(f"{statistics.geometric_mean([r for r in c if r] or [1]):7.2f}" for c in zip(*rows)),
    )


if __name__ == "__main__":
    main()
