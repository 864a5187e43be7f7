"""Runs one call of a processor on deferred images, and computes what it returns."""

import sys
from collections import UserDict
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from .._deferred.recipe import Recipe
from .._deferred.sources import is_plain_picture, of_picture
from .._deferred.value import counted, hand_back


@dataclass
class Call:
    #: Where the results go. If the caller named no device, an image on a GPU decides.
    device: str | None
    has_deferred: bool = False

    def unconverted(self, image: Any, options: dict[str, Any]) -> Recipe | None:
        """Return the recipe of a Pillow image whose pixels the library would take as they are."""
        is_rgb = is_plain_picture(image) and image.mode == "RGB"
        # Versions differ in what they do with such an image if it is said to have channels last.
        layout = options.get("input_data_format")
        if not is_rgb or "transparency" in image.info or layout not in (None, "channels_first"):
            return None
        self.has_deferred = True
        return of_picture(image)


#: Outside a call the hooks do nothing, so that no other method returns a deferred image.
current: ContextVar[Call | None] = ContextVar("call", default=None)


def run(
    processor: Any,
    preprocess: Callable[..., Any],
    hooks: Any,
    device: Any,
    args: tuple[Any, ...],
    kwargs: dict[str, Any],
) -> Any:
    """`hooks` is None for a class whose backend is unknown."""
    if current.get():
        return preprocess(processor, *args, **kwargs)
    own_device = kwargs.get("device", getattr(processor, "device", None))
    with counted(f"transformers.{type(processor).__name__}"):
        target = hooks.target(own_device, device) if hooks else device
        obstacle = hooks.obstacle(target) if hooks else "a class without a known backend"
        if obstacle is None:
            call = Call(target)
            on_host = kwargs if own_device is None else {**kwargs, "device": None}
            token = current.set(call)
            try:
                result = hooks.finished(call, lambda: preprocess(processor, *args, **on_host))
            except Exception as error:
                # The library either succeeds with real images, or raises an error of its own.
                obstacle = f"the whole call, after a {type(error).__name__}"
            else:
                if not call.has_deferred:
                    hand_back("the whole call, which had no image of bytes")
                return _on_device(result, call.device)
            finally:
                current.reset(token)
        hand_back(obstacle)
        return _on_device(preprocess(processor, *args, **kwargs), device)


def replaced(function: Callable[[Any], Any], result: Any) -> Any:
    """Apply `function` to all that a processor returned. Dictionaries change in place."""
    if type(result) in (list, tuple):
        return type(result)([replaced(function, entry) for entry in result])
    if isinstance(result, dict | UserDict):
        for key, entry in result.items():
            result[key] = replaced(function, entry)
        return result
    return function(result)


def _on_device(result: Any, device: str | None) -> Any:
    """Sizes and grids stay on the host, where the processors that hold this one read them."""
    if device is None or (torch := sys.modules.get("torch")) is None:
        return result

    def moved(value: Any) -> Any:
        return value.to(device) if isinstance(value, torch.Tensor) else value

    if not isinstance(result, dict | UserDict):
        return replaced(moved, result)
    for key, value in result.items():
        if not isinstance(value, torch.Tensor) or value.is_floating_point() or value.ndim > 2:
            result[key] = replaced(moved, value)
    return result
