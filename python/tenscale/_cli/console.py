"""What the commands share: lists of numbers, messages and progress."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .._files.raster import Report

#: What bad files, bad arguments and missing extras raise. Anything else is a defect, and keeps its
#: traceback.
REFUSALS = (OSError, ValueError, TypeError, MemoryError, ImportError)


def integers(text: str) -> tuple[int, ...]:
    return tuple(int(entry) for entry in text.split(","))


def numbers(text: str) -> tuple[float, ...]:
    return tuple(float(entry) for entry in text.split(","))


def complain(*parts: object) -> None:
    """Print one line, whatever the parts hold."""
    texts = [
        " ".join(str(getattr(part, "strerror", None) or part).split()) or type(part).__name__
        for part in parts
    ]
    start = "\r\033[K" if sys.stderr.isatty() else ""
    print(start + ": ".join(["tenscale", *texts]), file=sys.stderr)


@contextmanager
def reporting(path: Path) -> Iterator[Report]:
    """Print the notes on a file, and the libraries' warnings, if the block ends normally."""
    notes: list[str] = []
    with warnings.catch_warnings(record=True) as caught:
        yield notes.append
    for note in dict.fromkeys([*(str(warning.message) for warning in caught), *notes]):
        complain(path, note)


def show_progress(done: int, total: int) -> None:
    """Draw a bar, if a person is watching."""
    if sys.stderr.isatty():
        width = 30
        bar = "#" * (width * done // total)
        print(f"\r[{bar:{width}}] {done}/{total}", end="\n" * (done == total), file=sys.stderr)
