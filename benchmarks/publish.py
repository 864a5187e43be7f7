"""Write the stored results into the manual's tables, and draw the chart.

A table stands between the lines `<!-- results: NAME -->` and `<!-- end -->`.
"""

import json
import re
import textwrap
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from .results import STORED, heading, line

DOCS = Path(__file__).parent.parent / "docs"
MARKED = re.compile(r"(<!-- results: (\S+) -->\n).*?(<!-- end -->)", re.DOTALL)


def load(name: str) -> dict[str, Any]:
    return json.loads((STORED / f"{name}.json").read_text())


def filled(page: str) -> str:
    def table(found: re.Match[str]) -> str:
        stored = load(found[2])
        lines = "\n".join([heading(stored["columns"]), *map(line, stored["rows"])])
        return f"{found[1]}{stored['setting']}:\n\n{lines}\n\n{found[3]}"

    return MARKED.sub(table, page)


def draw(picture: Path) -> None:
    figure = Figure((12.3, 6), layout="constrained")
    panels = iter(figure.subplots(1, 4, sharey=True))
    for stored in (load("layers-cuda"), load("layers-cpu")):
        rows = stored["rows"][:-1]
        for way in ("Forward", "Backward"):
            panel, column = next(panels), stored["columns"].index(way)
            for place, row in enumerate(rows):
                if row[column]:
                    ours, best = row[column : column + 2]
                    panel.plot([ours, best], [place] * 2, color="#cccccc", zorder=1)
                    peer = panel.scatter(best, place, color="#777777", marker="x")
                    dot = panel.scatter(ours, place, color="#0b6bcb")
            panel.axvline(1, color="black", linewidth=0.8)
            panel.set(xscale="log", xlabel="time / time of a copy", yticks=range(len(rows)))
            hardware = textwrap.fill(stored["setting"].partition(",")[0], 32)
            panel.set_title(f"{hardware}\n{way.lower()}", fontsize=10)
            panel.set_yticklabels([row[0] for row in rows])
            panel.xaxis.set_major_formatter("{x:g}")
            panel.xaxis.set_minor_formatter("")
    panel.invert_yaxis()
    figure.legend([dot, peer], ["tenscale", "fastest peer"], loc="outside lower center", ncols=2)
    figure.savefig(picture, dpi=100)


def main() -> None:
    for page in DOCS.glob("*.md"):
        page.write_text(filled(page.read_text()))
    draw(DOCS / "images" / "speed.png")


if __name__ == "__main__":
    main()
