"""Derives from a processor's class one that gives its code deferred images."""

from functools import cache, wraps
from typing import Any

from ._call import run

_BACKEND_MODULES = ("transformers.image_processing_backends", "transformers.video_processing_utils")


@cache
def accelerated_class(original: Any, device: str | None) -> Any:
    """It keeps the name and adds no attribute, so that a saved processor is the library's own."""
    original = vars(original).get("_unaccelerated", original)
    hooks = _hooks_for(original)

    @wraps(original.preprocess)
    def preprocess(self: Any, *args: Any, **kwargs: Any) -> Any:
        return run(self, original.preprocess, hooks, device, args, kwargs)

    def reduce(self: Any, protocol: int) -> Any:
        return _blank, (original, device), vars(self)

    members = {
        "__doc__": original.__doc__,
        "__module__": original.__module__,
        "__reduce_ex__": reduce,
        "_unaccelerated": original,
        "preprocess": preprocess,
    }
    # The hooks come between the model's class and its backend, where `super()` leads.
    bases = [original] if hooks is None else [original, hooks]
    if hooks is not None and issubclass(hooks, original):
        bases = [hooks]
    return type(original.__name__, tuple(bases), members)


def _blank(original: Any, device: str | None) -> Any:
    return object.__new__(accelerated_class(original, device))


def _hooks_for(original: Any) -> Any:
    """Each is imported only when needed, since transformers can run without PyTorch."""
    names = {base.__name__ for base in original.__mro__ if base.__module__ in _BACKEND_MODULES}
    if {"BaseVideoProcessor", "TorchvisionBackend"} <= names:
        from ._tensors import VideoHooks

        return VideoHooks
    if "TorchvisionBackend" in names:
        from ._tensors import TensorHooks

        return TensorHooks
    if "PilBackend" in names:
        from ._ndarrays import ArrayHooks

        return ArrayHooks
    return None
