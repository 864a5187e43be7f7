"""Draw the results that `benchmarks.table --save` wrote."""

import argparse
import json
from pathlib import Path

from matplotlib.figure import Figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("picture", type=Path)
    parser.add_argument("results", type=Path, nargs="+")
    given = parser.parse_args()
    runs = [json.loads(path.read_text()) for path in given.results]
    figure = Figure((1.5 + 5.4 * len(runs), 6), layout="constrained")
    panels = iter(figure.subplots(1, 2 * len(runs), sharey=True))
    for run in runs:
        for way in ("forward", "backward"):
            panel = next(panels)
            for place, row in enumerate(run["rows"]):
                if times := dict(row[way]):
                    ours, best = times.pop("tenscale"), min(times.values())
                    panel.plot([ours, best], [place] * 2, color="#cccccc", zorder=1)
                    peer = panel.scatter(best, place, color="#777777", marker="x")
                    dot = panel.scatter(ours, place, color="#0b6bcb")
            panel.axvline(1, color="black", linewidth=0.8)
            panel.set(xscale="log", xlabel="time / time of a copy", yticks=range(len(run["rows"])))
            panel.set_title(f"{run['title']}\n{way}", fontsize=10)
            panel.set_yticklabels([row["name"] for row in run["rows"]])
            panel.xaxis.set_major_formatter("{x:g}")
            panel.xaxis.set_minor_formatter("")
    panel.invert_yaxis()
    figure.legend([dot, peer], ["tenscale", "fastest peer"], loc="outside lower center", ncols=2)
    figure.savefig(given.picture, dpi=100)


if __name__ == "__main__":
    main()
