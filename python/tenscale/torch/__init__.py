"""PyTorch's resampling functions, run by tenscale."""

from contextlib import AbstractContextManager

from .._drop_in.report import Counts, report_of
from . import _checkpoint, _pool_kernels
from ._drop_in import SWITCH
from ._interpolate import interpolate
from ._loss import cross_entropy
from ._pool import (
    adaptive_avg_pool1d,
    adaptive_avg_pool2d,
    adaptive_avg_pool3d,
    avg_pool1d,
    avg_pool2d,
    avg_pool3d,
)
from ._sample import grid_sample, roi_align
from ._unpool import max_unpool1d, max_unpool2d, max_unpool3d

__all__ = [
    "adaptive_avg_pool1d",
    "adaptive_avg_pool2d",
    "adaptive_avg_pool3d",
    "avg_pool1d",
    "avg_pool2d",
    "avg_pool3d",
    "cross_entropy",
    "disable",
    "enable",
    "grid_sample",
    "interpolate",
    "max_unpool1d",
    "max_unpool2d",
    "max_unpool3d",
    "report",
    "roi_align",
]

SWITCH.add(_checkpoint.pin_recomputation)
SWITCH.add(_pool_kernels.reach_pooling)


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
