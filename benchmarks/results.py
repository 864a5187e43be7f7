"""The arguments that all benchmarks take, and the tables that they print and store."""

import argparse
import json
import re
from pathlib import Path
from typing import Any

import tenscale as ts
import torch

STORED = Path(__file__).parent / "results"


def parser(description: str | None) -> argparse.ArgumentParser:
    made = argparse.ArgumentParser(description=description)
    default = "cuda" if torch.cuda.is_available() else "cpu"
    made.add_argument("--device", choices=("cpu", "cuda"), default=default)
    made.add_argument(
        "--save",
        type=Path,
        nargs="?",
        const=STORED,
        metavar="FOLDER",
        help="store the tables, by default where benchmarks.publish reads them",
    )
    return made


def start(parser: argparse.ArgumentParser) -> argparse.Namespace:
    """Read the arguments. On the CPU every library gets one thread."""
    given = parser.parse_args()
    if given.device == "cpu":
        torch.set_num_threads(1)
        ts.set_num_threads(1)
    return given


def _setting(device: str) -> str:
    if device == "cuda":
        hardware = torch.cuda.get_device_name()
    else:
        names = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
        hardware = (
            f"One thread of {names[0] if names else 'a CPU'} ({ts.info()['instruction_set']})"
        )
    return f"{hardware}, with PyTorch {torch.__version__.partition('+')[0]}"


def _shown(cell: object) -> str:
    if isinstance(cell, float):
        return f"{cell:.0f}" if cell >= 100 else f"{cell:#.3g}".rstrip(".")
    return "" if cell is None else str(cell)


def line(cells: list[Any]) -> str:
    return f"| {' | '.join(map(_shown, cells))} |"


def heading(columns: list[str]) -> str:
    return f"{line(columns)}\n|---|{'--:|' * (len(columns) - 1)}"


class Table:
    """Each row is printed and stored at once, so a run that is cut short keeps what it has."""

    def __init__(self, given: argparse.Namespace, name: str, *columns: str) -> None:
        self._path = given.save and given.save / f"{name}-{given.device}.json"
        self._head = {"setting": _setting(given.device), "columns": columns}
        self.rows: list[list[Any]] = []
        print(f"\n{heading(list(columns))}")

    def add(self, *cells: object) -> None:
        self.rows.append([float(f"{c:.4g}") if isinstance(c, float) else c for c in cells])
        print(line(self.rows[-1]), flush=True)
        if self._path:
            rows = ",\n".join(map(json.dumps, self.rows))
            self._path.write_text(f'{json.dumps(self._head)[:-1]}, "rows": [\n{rows}\n]}}\n')
