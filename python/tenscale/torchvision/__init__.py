"""The transforms of torchvision and timm, run by tenscale."""

from collections.abc import Callable
from typing import Any

from .._deferred.devices import checked_device
from .._drop_in.report import Counts, report_of
from ._accelerated import Accelerated

__all__ = ["accelerate", "report"]


def accelerate(transform: Callable[..., Any], device: object = None) -> Accelerated:
    """Return a transform that gives the same results and random draws, with its steps fused.

    It also takes a list of images, transforms each in turn, and returns them as one batch.

    Args:
        transform: A preset of torchvision's weights, or a pipeline of torchvision or timm.
        device: With "cuda", the result is computed on that GPU and stays there. Its values are
            still those that the transform gives on the CPU.
    """
    name = checked_device(device)
    if isinstance(transform, type) or not callable(transform):
        raise TypeError(
            f"transform is {transform!r:.80}; it must be a transform, such as a Compose"
        )
    return Accelerated(
        transform.transform if isinstance(transform, Accelerated) else transform, name
    )


def report(*, reset: bool = False) -> dict[str, Counts]:
    """For each class, count the calls that were fused whole, and by step those that were not.

    With `reset`, the counts start again from zero.
    """
    return report_of("torchvision", reset)
