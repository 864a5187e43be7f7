"""Switch each of the CPU's optional mechanisms off, and see how much slower calls become.

A mechanism is worth keeping if it gains 3% of a mean, or 30% on a layer.
"""

from statistics import geometric_mean

from tenscale import _core

from . import knobs, results, timing

GROUP = "cpu mechanisms"


def main() -> None:
    parser = results.parser(__doc__)
    parser.set_defaults(device="cpu")
    parser.add_argument("--count", type=int, default=50, help="shapes of the sweep")
    parser.add_argument("--rounds", type=int, default=4)
    given = results.start(parser)
    timing.keep_freed_memory_mapped()
    settings = {name: {name: 0.0} for name in _core.knobs(GROUP)} | {
        "nothing, to show the noise": {}
    }
    layers, shapes = (
        {
            name: knobs.slowdowns(call, "cpu", GROUP, [*settings.values()], given.rounds)
            for name, call in calls
        }
        for calls in (knobs.layer_calls("cpu"), knobs.sweep_calls("cpu", given.count))
    )
    table = results.Table(given, "ablate", "Without", "Layers", "Sweep", "Worst layer", "Which")
    for i, mechanism in enumerate(settings):
        means = (geometric_mean(row[i] for row in rows.values()) for rows in (layers, shapes))
        table.add(mechanism, *means, *max((row[i], name) for name, row in layers.items()))


if __name__ == "__main__":
    main()
