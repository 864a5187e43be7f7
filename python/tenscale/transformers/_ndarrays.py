"""Hooks for the Pillow classes, which work on NumPy's arrays."""

from collections.abc import Callable
from contextlib import suppress
from types import FunctionType
from typing import Any

from PIL import Image
from transformers import image_transforms
from transformers.image_processing_backends import PilBackend
from transformers.image_utils import ChannelDimension

from .._deferred.ndarray import DeferredArray, real, recipe_of
from .._deferred.picture import resized_as_pillow
from .._deferred.pieces import Unfusable
from .._deferred.sources import holds_bytes, of_array
from .._deferred.value import hand_back
from ._call import Call, current, replaced


def _resize(image: Any, size: Any, resample: Any = None, **options: Any) -> Any:
    with suppress(Unfusable, TypeError):
        if all(option in (None, ChannelDimension.FIRST) for option in options.values()):
            return DeferredArray(resized_as_pillow(recipe_of(image), size, resample))
    hand_back("resize")
    return image_transforms.resize(real(image), size, resample, **options)


def _calling(method: Any, original: Any, stand_in: Any) -> Any:
    """Return a copy of `method` that calls `stand_in` for `original`. `method` is untouched."""
    names = {key: stand_in if it is original else it for key, it in method.__globals__.items()}
    copy = FunctionType(method.__code__, names, None, method.__defaults__, method.__closure__)
    copy.__kwdefaults__ = method.__kwdefaults__
    return copy


# The backend's method holds the rules of size, and then calls a function that needs real pixels.
_resize_by_rules = _calling(PilBackend.resize, image_transforms.resize, _resize)


class ArrayHooks(PilBackend):
    @staticmethod
    def target(own_device: Any, device: str | None) -> str | None:
        """These classes ignore the device that they are given."""
        return device

    @staticmethod
    def obstacle(device: str | None) -> None:
        return None

    @staticmethod
    def finished(call: Call, preprocess: Callable[[], Any]) -> Any:
        return replaced(real, preprocess())

    def process_image(self, image: Any, *args: Any, **kwargs: Any) -> Any:
        if (call := current.get()) is None or args:
            return super().process_image(image, *args, **kwargs)
        if (recipe := call.unconverted(image, kwargs)) is not None:
            return DeferredArray(recipe)
        array = super().process_image(image, **kwargs)
        if isinstance(image, Image.Image) or not holds_bytes(array, (3,)):
            hand_back("process_image")
        if not holds_bytes(array, (3,)):
            return array
        call.has_deferred = True
        return DeferredArray(of_array(array))

    def resize(self, image: Any, *args: Any, **kwargs: Any) -> Any:
        resize = _resize_by_rules if current.get() else PilBackend.resize
        return resize(self, image, *args, **kwargs)

    def rescale(self, image: Any, scale: Any, *args: Any, **kwargs: Any) -> Any:
        with suppress(Unfusable, TypeError):
            return DeferredArray(recipe_of(image).normalized(scale, 0, 1))
        return super().rescale(image, scale, *args, **kwargs)

    def normalize(self, image: Any, mean: Any, std: Any, *args: Any, **kwargs: Any) -> Any:
        with suppress(Unfusable, TypeError):
            return DeferredArray(recipe_of(image).normalized(1, mean, std))
        return super().normalize(image, mean, std, *args, **kwargs)
