"""Takes an image or a list of them through a transform, and computes the results together."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
import torch
from PIL import Image
from torchvision import tv_tensors  # type: ignore[import-untyped]

from .._deferred.devices import torch_obstacle
from .._deferred.pieces import Unfusable
from .._deferred.recipe import stacked
from .._deferred.render import render
from .._deferred.tensor import DeferredTensor
from .._deferred.torch_steps import recipe_of
from .._deferred.value import counted, hand_back, mapped
from ._steps import Sample, apply


def _is_image(value: Any) -> bool:
    """Masks and boxes are tensors of other classes."""
    if type(value) in (torch.Tensor, tv_tensors.Image):
        return value.ndim >= 3
    return isinstance(value, Image.Image) or (type(value) is np.ndarray and value.ndim in (2, 3))


class Accelerated(torch.nn.Module):
    """What `accelerate` returns. Attributes that it lacks are those of `transform`."""

    def __init__(self, transform: Callable[..., Any], device: str | None) -> None:
        super().__init__()
        self.transform, self.device = transform, device

    def __getattr__(self, name: str) -> Any:
        try:
            return super().__getattr__(name)
        except AttributeError:
            if name.startswith("_") or name == "transform":
                raise
            return getattr(self.transform, name)

    def forward(self, *inputs: Any) -> Any:
        is_list = len(inputs) == 1 and type(inputs[0]) is list
        images = inputs[0] if is_list else inputs[:1]
        with counted(f"torchvision.{type(self.transform).__name__}"):
            if len(inputs) != 1 or not images or not all(map(_is_image, images)):
                hand_back("inputs other than images")
                return self._moved(self.transform(*inputs))
            on_gpus = (
                str(x.device) for x in images if isinstance(x, torch.Tensor) and not x.is_cpu
            )
            device = self.device or next(on_gpus, "cpu")
            if obstacle := torch_obstacle(device):
                hand_back(obstacle)
                samples = [Sample(self.transform(image)) for image in images]
            else:
                samples = [apply(self.transform, Sample(image)) for image in images]
            return self._batch(samples, device) if is_list else self._result(samples[0], device)

    def _moved(self, result: Any, device: str | None = None) -> Any:
        if (device := device or self.device) is None:
            return result
        return mapped(lambda x: x.to(device) if isinstance(x, torch.Tensor) else x, result)

    def _result(self, sample: Sample, device: str) -> Any:
        if type(sample.image) is DeferredTensor and not sample.image.value.is_real:
            tensor = torch.as_tensor(render([recipe_of(sample.image)], device)[0])
            sample = sample._replace(image=tensor)
        return self._moved(sample.real(), None if device == "cpu" else device)

    def _batch(self, samples: list[Sample], device: str) -> Any:
        """Results that cannot be stacked stay a list."""
        with suppress(Unfusable):
            recipe = stacked([recipe_of(sample.image) for sample in samples])
            return torch.as_tensor(render([recipe], device)[0])
        results = [self._result(sample, device) for sample in samples]
        if not all(isinstance(result, torch.Tensor) for result in results):
            return results
        is_uniform = len({(result.shape, result.dtype) for result in results}) == 1
        return torch.stack(results) if is_uniform else results
