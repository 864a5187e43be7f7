"""Counts what the stand-ins served, and what they handed back to their framework."""

from collections import Counter
from functools import cache
from typing import TypedDict

from .. import _core
from .._arrays.run import runs


class HandBack(Exception):
    """The framework's own function must make this call. The argument says why."""


class Counts(TypedDict):
    served: int
    handed_back: dict[str, int]


#: For each caller that is a stand-in, its calls that were handed back, by reason.
handed_back: dict[str, Counter[str]] = {}
#: The reason for a call that tenscale refuses, and which the framework mostly refuses too.
OTHER_ARGUMENTS = "arguments that tenscale does not take"


@cache
def gpu_obstacle(gpu: int) -> str | None:
    """Return why this build, the driver or the card cannot run tenscale's kernels."""
    try:
        _core.check_gpu(gpu)
    except (RuntimeError, ValueError) as error:
        return str(error)
    return None


def report_of(framework: str, reset: bool) -> dict[str, Counts]:
    report = {}
    for caller, reasons in handed_back.items():
        owner, _, name = caller.partition(".")
        if owner == framework:
            report[name] = Counts(served=runs[caller], handed_back=dict(reasons))
            if reset:
                runs[caller] = 0
                reasons.clear()
    return report
