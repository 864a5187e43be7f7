"""Refit the coefficients of a device's cost models to the hardware at hand.

The models only choose between kernels and tiles, so what counts is the time of what they choose.
Each coefficient in turn is raised and lowered, and a change stays if it makes the mean of the
sweep faster twice running. Copy what this prints into src/cpu/knobs.h or src/cuda/knobs.h.
"""

from statistics import geometric_mean

from tenscale import _core

from . import knobs, results, timing
from .timing import Call


def mean_slowdowns(calls: list[Call], device: str, settings: list[knobs.Setting]) -> list[float]:
    rows = [knobs.slowdowns(call, device, f"{device} costs", settings, 2) for call in calls]
    return [geometric_mean(column) for column in zip(*rows, strict=True)]


def main() -> None:
    parser = results.parser(__doc__)
    parser.add_argument("--count", type=int, default=100, help="shapes of the sweep")
    parser.add_argument("--step", type=float, default=1.5, help="the factor of each change")
    parser.add_argument("--gain", type=float, default=0.01, help="the least share worth a change")
    parser.add_argument("names", nargs="*", help="the coefficients to fit; by default all")
    given = results.start(parser)
    timing.keep_freed_memory_mapped()
    group, device = f"{given.device} costs", given.device
    before = _core.knobs(group)
    calls = [call for _, call in knobs.sweep_calls(device, given.count, seed=1)]
    table = results.Table(given, "refit", "Coefficient", "Before", "After")
    for name in given.names or before:
        for factor in (given.step, 1 / given.step):
            while True:
                change = {name: _core.knobs(group)[name] * factor}
                if any(
                    mean_slowdowns(calls, device, [change])[0] > 1 - given.gain for _ in range(2)
                ):
                    break
                _core.set_knobs(group, _core.knobs(group) | change)
        table.add(name, before[name], _core.knobs(group)[name])
    unseen = [call for _, call in knobs.sweep_calls(device, given.count, seed=2)]
    (ratio,) = mean_slowdowns(unseen, device, [before])
    print(f"\nOn other shapes, the old coefficients take {ratio:.3f} times as long as the new.")


if __name__ == "__main__":
    main()
