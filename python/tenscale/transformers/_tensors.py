"""Hooks for the default classes, which work on PyTorch's tensors."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import torch
from transformers.image_processing_backends import TorchvisionBackend
from transformers.video_processing_utils import BaseVideoProcessor

from .._deferred.devices import torch_obstacle
from .._deferred.pieces import Unfusable
from .._deferred.render import render
from .._deferred.sources import holds_bytes, of_array
from .._deferred.tensor import DeferredTensor, DeferringConstants, deferred, real
from .._deferred.torch_steps import recipe_of
from .._deferred.value import hand_back
from ._call import Call, current, replaced


def _deferred_array(call: Call, array: Any, ranks: tuple[int, ...]) -> Any:
    if not holds_bytes(array, ranks):
        return array
    if call.device is None and isinstance(array, torch.Tensor) and array.is_cuda:
        call.device = str(array.device)
    call.has_deferred = True
    return deferred(of_array(array))


class _Hooks:
    obstacle = staticmethod(torch_obstacle)

    @staticmethod
    def target(own_device: Any, device: str | None) -> str | None:
        return device if own_device is None else str(torch.device(own_device))

    @staticmethod
    def finished(call: Call, preprocess: Callable[[], Any]) -> Any:
        with DeferringConstants():
            result = preprocess()
        pending = {}

        def note(value: Any) -> Any:
            if type(value) is DeferredTensor and not value.value.is_real:
                pending[id(value)] = value.value.recipe
            return value

        replaced(note, result)
        arrays = dict(zip(pending, render([*pending.values()], call.device or "cpu"), strict=True))
        return replaced(
            lambda value: (
                torch.as_tensor(arrays[id(value)]) if id(value) in arrays else real(value)
            ),
            result,
        )

    def rescale_and_normalize(self, images: Any, *args: Any, **kwargs: Any) -> Any:
        """The backend's several steps would set the pace for an image of many tiles."""
        cls: Any = type(self)
        is_usual = cls.normalize is TorchvisionBackend.normalize and len(args) == 5 and not kwargs
        if is_usual and args[2]:
            do_rescale, factor, _, mean, std = args
            with suppress(Unfusable, TypeError):
                return deferred(
                    recipe_of(images).normalized(factor if do_rescale else 1, mean, std)
                )
        return super().rescale_and_normalize(images, *args, **kwargs)  # type: ignore[misc]


class TensorHooks(_Hooks, TorchvisionBackend):
    def process_image(self, image: Any, *args: Any, **kwargs: Any) -> Any:
        if (call := current.get()) is None or args:
            return super().process_image(image, *args, **kwargs)
        if (recipe := call.unconverted(image, kwargs)) is not None:
            return deferred(recipe)
        result = super().process_image(_deferred_array(call, image, (2, 3)), **kwargs)
        if type(result) is not DeferredTensor:
            hand_back("process_image")
            result = _deferred_array(call, result, (3,))
        return result


class VideoHooks(_Hooks, BaseVideoProcessor):
    def _prepare_input_videos(self, videos: Any, *args: Any, **kwargs: Any) -> Any:
        if call := current.get():
            videos = [_deferred_array(call, video, (4,)) for video in videos]
            if any(type(video) is not DeferredTensor for video in videos):
                hand_back("a video that is not of bytes")
        return super()._prepare_input_videos(videos, *args, **kwargs)
