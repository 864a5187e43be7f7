"""Counts what the stand-ins served, and what they handed back to their framework."""

from collections import Counter
from typing import TypedDict

from .. import _core
from .._arrays.launch import with_room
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
NO_MEMORY = "too little GPU memory"
_gpu_obstacles: dict[int, str | None] = {}


def gpu_obstacle(gpu: int) -> str | None:
    """Return why this build, the driver or the card cannot run tenscale's kernels."""
    if gpu not in _gpu_obstacles:
        try:
            with_room(_core.check_gpu, gpu)
            _gpu_obstacles[gpu] = None
        except _core.OutOfMemory:
            return NO_MEMORY
        except (RuntimeError, ValueError) as error:
            _gpu_obstacles[gpu] = str(error)
    return _gpu_obstacles[gpu]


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
