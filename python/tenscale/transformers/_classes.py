"""Derives from a processor's class one that gives its code deferred images."""

from contextlib import suppress
from functools import cache, wraps
from importlib import import_module
from typing import Any

from ._call import run

#: For each base class of the library, the module and the class of its hooks. The first applies.
_HOOKS = {
    ("BaseVideoProcessor", "TorchvisionBackend"): ("._tensors", "VideoHooks"),
    ("TorchvisionBackend",): ("._tensors", "TensorHooks"),
    ("PilBackend",): ("._ndarrays", "ArrayHooks"),
}


@cache
def _accelerated_class(original: Any, device: str | None) -> Any:
    """It keeps the name, and its instances gain no attribute, so that they save as before."""
    original = vars(original).get("_unaccelerated", original)
    hooks = _hooks_for(original)

    @wraps(original.preprocess)
    def preprocess(self: Any, *args: Any, **kwargs: Any) -> Any:
        return run(self, original.preprocess, hooks, device, args, kwargs)

    def reduce(self: Any, protocol: int) -> Any:
        return blank, (original, device), vars(self)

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


def blank(original: Any, device: str | None) -> Any:
    """Return an accelerated processor without its settings. Pickles name this function."""
    return object.__new__(_accelerated_class(original, device))


def _hooks_for(original: Any) -> Any:
    """Each is imported only when needed, since transformers can run without PyTorch."""
    names = {cls.__name__ for cls in original.__mro__ if cls.__module__.startswith("transformers.")}
    for bases, (module, hooks) in _HOOKS.items():
        # Another version of the library may lack a name that the hooks use.
        with suppress(ImportError):
            if names.issuperset(bases):
                return getattr(import_module(module, __package__), hooks)
    return None
