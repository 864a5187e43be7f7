"""What the commands share: lists of numbers, messages and progress."""

import sys

#: What bad files and arguments raise. Anything else is a defect, and keeps its traceback.
REFUSALS = (OSError, ValueError, TypeError, MemoryError)


def integers(text: str) -> tuple[int, ...]:
    return tuple(int(entry) for entry in text.split(","))


def complain(*parts: object) -> None:
    """Print one line, whatever the parts hold."""
    texts = [
        " ".join(str(getattr(part, "strerror", None) or part).split()) or type(part).__name__
        for part in parts
    ]
    start = "\r\033[K" if sys.stderr.isatty() else ""
    print(start + ": ".join(["tenscale", *texts]), file=sys.stderr)


def show_progress(done: int, total: int) -> None:
    """Draw a bar, if a person is watching."""
    if sys.stderr.isatty():
        width = 30
        bar = "#" * (width * done // total)
        print(f"\r[{bar:{width}}] {done}/{total}", end="\n" * (done == total), file=sys.stderr)
