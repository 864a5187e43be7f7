"""Paddle's interpolate, upsample and max_unpool functions, run by tenscale.

A call that is not served goes to Paddle's own function, which runs it or refuses it with its own
error.
"""

from contextlib import AbstractContextManager

from .._drop_in.report import Counts, report_of
from ._functional import SWITCH, interpolate, max_unpool1d, max_unpool2d, max_unpool3d, upsample

__all__ = [
    "disable",
    "enable",
    "interpolate",
    "max_unpool1d",
    "max_unpool2d",
    "max_unpool3d",
    "report",
    "upsample",
]


def enable() -> AbstractContextManager[None]:
    """Make Paddle's own functions and layers use these. In a `with`, only for that block."""
    return SWITCH.request(True)


def disable() -> AbstractContextManager[None]:
    """Give Paddle its own functions back. In a `with`, only for that block."""
    return SWITCH.request(False)


def report(*, reset: bool = False) -> dict[str, Counts]:
    """For each function, count the calls served, and by reason those handed back to Paddle."""
    return report_of("paddle", reset)
