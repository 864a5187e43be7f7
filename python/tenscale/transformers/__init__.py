"""The image and video processors of transformers, run by tenscale."""

import copy
from typing import TypeVar

from transformers import ProcessorMixin
from transformers.image_processing_base import ImageProcessingMixin

from .._deferred.devices import checked_device
from .._drop_in.report import Counts, report_of
from ._classes import blank

__all__ = ["accelerate", "report"]

Processor = TypeVar("Processor")


def accelerate(processor: Processor, device: object = None) -> Processor:
    """Return a copy of `processor` that gives the same results, with its steps fused.

    Args:
        processor: An image processor, a video processor, or a processor that holds them.
        device: With "cuda", pixels and masks are computed on that GPU and stay there. Their values
            are still those that the processor gives on the CPU.
    """
    name = checked_device(device)
    if not isinstance(processor, ImageProcessingMixin | ProcessorMixin):
        raise TypeError(
            f"processor is a {type(processor).__name__}; it must be an image or video processor of "
            "transformers, or a processor that holds one"
        )
    if isinstance(processor, ImageProcessingMixin):
        accelerated = blank(type(processor), name)
        vars(accelerated).update(copy.deepcopy(vars(processor)))
        return accelerated
    holder = copy.copy(processor)
    for attribute, part in vars(processor).items():
        if isinstance(part, ImageProcessingMixin | ProcessorMixin):
            vars(holder)[attribute] = accelerate(part, name)
    return holder


def report(*, reset: bool = False) -> dict[str, Counts]:
    """For each class, count the calls that were fused whole, and by step those that were not.

    With `reset`, the counts start again from zero.
    """
    return report_of("transformers", reset)
