"""Times the layers and the sweep under several settings of the core's knobs, in turn."""

import random
from collections.abc import Iterator
from functools import partial

import torch
from tenscale import _core

from . import peers, sweep, timing, workloads
from .timing import Call

Setting = dict[str, float]


def layer_calls(device: str) -> Iterator[tuple[str, Call]]:
    for work in workloads.load(device):
        x, *indices = work.inputs(device)
        yield work.name, partial(peers.ours, work, x, *indices)
        if work.has_gradient:
            y = peers.ours(work, leaf := x.detach().requires_grad_(), *indices)
            backward = partial(torch.autograd.grad, y, leaf, y.detach(), retain_graph=True)
            yield f"{work.name}, backward", backward


def sweep_calls(device: str, count: int, seed: int = 0) -> Iterator[tuple[str, Call]]:
    for name, _, forward, backward in sweep.calls(count, device, seed):
        yield from ((name, forward), (f"{name}, backward", backward))


def slowdowns(
    call: Call, device: str, group: str, settings: list[Setting], rounds: int
) -> list[float]:
    """Return the call's time under each setting, over its time with the knobs as they are."""
    present = _core.knobs(group)
    best = [float("inf")] * (1 + len(settings))
    for _ in range(rounds):
        for number, setting in random.sample(list(enumerate([{}, *settings])), len(best)):
            # This forgets the plans. The second call makes the one that is kept.
            _core.set_knobs(group, present | setting)
            call(), call()
            time = (
                timing.cpu_seconds(call, 0, 2) if device == "cpu" else timing.gpu_seconds(call, 3)
            )
            best[number] = min(best[number], time)
    _core.set_knobs(group, present)
    return [time / best[0] for time in best[1:]]
