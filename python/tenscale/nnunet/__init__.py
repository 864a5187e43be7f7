"""nnU-Net's default resampling and its export, run by tenscale."""

from contextlib import AbstractContextManager

from .._drop_in.report import Counts
from . import _counts
from ._drop_in import SWITCH

__all__ = ["disable", "enable", "report"]


def enable() -> AbstractContextManager[None]:
    """Make nnU-Net resample with tenscale. In a `with`, only for that block.

    It holds in this process, and in the workers that `multiprocessing` starts from now on.
    """
    return SWITCH.request(True)


def disable() -> AbstractContextManager[None]:
    """Give nnU-Net its own functions back. In a `with`, only for that block."""
    return SWITCH.request(False)


def report(*, reset: bool = False) -> dict[str, Counts]:
    """For images, labels and export, count the calls served, and by reason those handed back.

    The workers' calls are included. With `reset`, the counts start again from zero.
    """
    return _counts.report(reset)
