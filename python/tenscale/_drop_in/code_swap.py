"""Replaces the code of a function, so that names which were imported earlier change too."""

import functools
import gc
import inspect
from collections.abc import Callable
from types import FunctionType, ModuleType
from typing import Any

Function = Callable[..., Any]


def _defined(module: ModuleType, name: str) -> FunctionType | None:
    """Return the module's own function, whatever a program has put in its place."""

    def is_own(found: object) -> bool:
        return (
            isinstance(found, FunctionType)
            and found.__globals__ is vars(module)
            and found.__code__.co_name == name
        )

    function = inspect.unwrap(getattr(module, name), stop=is_own)
    # A wrapper need not say what it wraps. Typing's overloads come before the real definition.
    candidates = [function] if is_own(function) else filter(is_own, gc.get_referrers(vars(module)))
    return max(candidates, key=lambda found: found.__code__.co_firstlineno, default=None)


def _copy_of(function: FunctionType) -> Function:
    copy = FunctionType(function.__code__, function.__globals__, None, function.__defaults__)
    copy.__kwdefaults__ = function.__kwdefaults__
    functools.update_wrapper(copy, function)
    del copy.__wrapped__  # type: ignore[attr-defined]
    return copy


def _forward(*arguments: Any, **keywords: Any) -> Any:
    return TARGET(*arguments, **keywords)  # type: ignore[name-defined]  # noqa: F821


class CodeSwap:
    def __init__(self, module: ModuleType, name: str) -> None:
        self._function = _defined(module, name)
        #: Does what the function does while it is not replaced.
        self.original = _copy_of(self._function) if self._function else getattr(module, name)
        # The forwarding code runs with the module's globals. Its target stays there for good,
        # because another thread may be about to look it up.
        self._globals, self._target = vars(module), f"_tenscale_{name}"
        self._forwarder = _forward.__code__.replace(co_names=(self._target,), co_name=name)

    def forward_to(self, replacement: Function) -> None:
        self._globals[self._target] = replacement

    def __call__(self, on: bool) -> None:
        function: Any = self._function
        if function is None:
            return
        if on:
            # Tools that read source or signatures, like TorchScript, follow this.
            function.__wrapped__ = self.original
            function.__code__ = self._forwarder
        else:
            function.__code__ = self.original.__code__
            del function.__wrapped__
