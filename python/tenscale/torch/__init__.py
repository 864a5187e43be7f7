"""PyTorch's resampling functions, run by tenscale."""

from contextlib import AbstractContextManager

from .._drop_in.report import Counts, report_of
from . import _checkpoint
from ._drop_in import SWITCH
from ._interpolate import interpolate
from ._unpool import max_unpool1d, max_unpool2d, max_unpool3d

__all__ = [
    "disable",
    "enable",
    "interpolate",
    "max_unpool1d",
    "max_unpool2d",
    "max_unpool3d",
    "report",
]

SWITCH.add(_checkpoint.pin_recomputation)


def enable(worker_id: int | None = None, /) -> AbstractContextManager[None]:
    """Make PyTorch's own functions and modules use these. In a `with`, only for that block.

    The argument is ignored. It lets this function be a data loader's `worker_init_fn`.
    """
    return SWITCH.request(True)


def disable() -> AbstractContextManager[None]:
    """Give PyTorch its own functions back. In a `with`, only for that block."""
    return SWITCH.request(False)


def report(*, reset: bool = False) -> dict[str, Counts]:
    """For each function, count the calls served, and by reason those handed back to PyTorch.

    A compiled graph counts as served each time that it runs, and as handed back only while it is
    being traced. With `reset`, the counts start again from zero.
    """
    return report_of("torch", reset)
