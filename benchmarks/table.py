"""Time every workload beside its floor and its peers, after checking its result."""

import statistics
from collections import Counter
from dataclasses import dataclass, field
from functools import partial

import torch
import torch._functorch.config
from torch import Tensor

from . import peers, results, timing, workloads
from .workloads import Workload


@dataclass
class Row:
    name: str
    floor_seconds: float
    #: Rows beyond workloads.csv stay out of the means.
    in_mean: bool
    #: Each library's time, in floors.
    forward: dict[str, float] = field(default_factory=dict)
    backward: dict[str, float] = field(default_factory=dict)


def check(work: Workload, x: Tensor, indices: list[Tensor], grad: Tensor) -> None:
    if not work.has_gradient:
        # A named method differs a little from PyTorch's, whose bytes come from its CPU kernels.
        got, expected = peers.ours(work, x)[-1:].cpu(), peers.pytorch(work, x[-1:].cpu())
        assert (got.float() - expected).abs().mean() <= (0.3 if work.method else 0), work.name
        return
    both = []
    for function, leaf in ((peers.ours, x.detach()), (peers.pytorch, x.detach().float())):
        y = function(work, leaf.requires_grad_(), *indices)
        both.append([y.float(), torch.autograd.grad(y, leaf, grad.to(y.dtype))[0].float()])
    tolerance = max(torch.finfo(x.dtype).eps, 2e-4)
    torch.testing.assert_close(
        *both, rtol=tolerance, atol=2e-4, msg=lambda text: f"{work.name}: {text}"
    )


def measure(work: Workload, device: str, libraries: list[peers.Library], compiled: bool) -> Row:
    x, *indices = work.inputs(device)
    grad = work.random(work.output, device)
    check(work, x, indices, grad)
    row = Row(
        work.name,
        timing.floor_seconds(sum(t.nbytes for t in (x, *indices, grad)), device),
        not work.method,
    )
    functions = {"tenscale": peers.ours, "PyTorch": peers.pytorch}
    if compiled:
        torch.compiler.reset()
        functions["torch.compile"] = torch.compile(peers.pytorch, dynamic=False)
    for name, function in functions.items():
        row.forward[name] = (
            timing.seconds(partial(function, work, x, *indices), device) / row.floor_seconds
        )
        if work.has_gradient:
            leaf = x.detach().requires_grad_()
            backward = partial(
                torch.autograd.grad, function(work, leaf, *indices), leaf, grad, retain_graph=True
            )
            row.backward[name] = timing.seconds(backward, device) / row.floor_seconds
    for library in libraries:
        for peer, times in ((library.forward, row.forward), (library.backward, row.backward)):
            if call := peer(work, x):
                times[library.name] = timing.seconds(call, device) / row.floor_seconds
    return row


def best_of(rounds: list[Row]) -> Row:
    """Keep the shortest time of the copy and of each library."""
    floor = min(row.floor_seconds for row in rounds)

    def shortest(way: str) -> dict[str, float]:
        return {
            name: min(getattr(row, way)[name] * row.floor_seconds for row in rounds) / floor
            for name in getattr(rounds[0], way)
        }

    return Row(rounds[0].name, floor, rounds[0].in_mean, shortest("forward"), shortest("backward"))


def cells(times: dict[str, float]) -> list[object]:
    """Return tenscale's time, and the best peer's time and name."""
    others = {name: time for name, time in times.items() if name != "tenscale"}
    if not others:
        return [None] * 3
    best = min(others, key=others.__getitem__)
    return [times["tenscale"], others[best], best]


def means(times: list[dict[str, float]]) -> list[object]:
    """Return tenscale's geometric mean, and that of each row's best peer."""
    columns = list(zip(*(cells(row) for row in times if row), strict=True))
    return [*map(statistics.geometric_mean, columns[:2]), None] if columns else [None] * 3


def print_peers(rows: list[Row], versions: dict[str, str | None]) -> None:
    print("\n| Peer | Version | Forward rows | Backward rows |\n|---|---|--:|--:|")
    forward = Counter(name for row in rows for name in row.forward)
    backward = Counter(name for row in rows for name in row.backward)
    for name in dict.fromkeys([*versions, *forward]):
        if name != "tenscale":
            version = versions.get(name, "")
            shown = "not installed" if version is None else version
            print(f"| {name} | {shown} | {forward[name]} | {backward[name]} |")


def main() -> None:
    parser = results.parser(__doc__)
    parser.add_argument("--compiled", action="store_true", help="also time torch.compile")
    parser.add_argument(
        "--rounds", type=int, default=1, help="more than one outlasts a noisy spell"
    )
    parser.add_argument("names", nargs="*", help="the workloads to time; by default all")
    given = results.start(parser)
    timing.keep_freed_memory_mapped()
    torch._functorch.config.donated_buffer = False
    libraries = [library for library in peers.LIBRARIES if library.device == given.device]
    versions = {library.name: library.version() for library in libraries}
    installed = [library for library in libraries if versions[library.name] is not None]

    columns = ("Forward", "Peer", "Which", "Backward", "Peer", "Which")
    table = results.Table(given, "layers", "Workload", "Floor, us", *columns)
    chosen = [w for w in workloads.load(given.device) if w.name in (given.names or [w.name])]
    measured: dict[str, list[Row]] = {work.name: [] for work in chosen}
    rows = []
    for work in chosen * given.rounds:
        measured[work.name].append(measure(work, given.device, installed, given.compiled))
        if len(measured[work.name]) == given.rounds:
            rows.append(row := best_of(measured[work.name]))
            table.add(row.name, row.floor_seconds * 1e6, *cells(row.forward), *cells(row.backward))
    counted = [row for row in rows if row.in_mean]
    forward, backward = [row.forward for row in counted], [row.backward for row in counted]
    table.add("**Mean**", None, *means(forward), *means(backward))
    print_peers(rows, {"PyTorch": torch.__version__, **versions})


if __name__ == "__main__":
    main()
