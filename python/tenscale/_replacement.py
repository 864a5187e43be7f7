"""Replaces a framework's functions in place, so that names imported earlier see the change too."""

import functools
import threading
from collections.abc import Callable
from types import CodeType, FunctionType, TracebackType
from typing import Any

Function = Callable[..., Any]


def copy_of(function: Any) -> Function:
    """Return a function that keeps the present code of `function`."""
    copy = FunctionType(function.__code__, function.__globals__, None, function.__defaults__)
    copy.__kwdefaults__ = function.__kwdefaults__
    functools.update_wrapper(copy, function)
    del copy.__wrapped__  # type: ignore[attr-defined]
    return copy


def _target(function: Any) -> str:
    return f"_tenscale_{function.__name__}"


def _forwarding_code(function: Any) -> CodeType:
    """Return code that passes its arguments on to a global of the function's module."""

    def forward(*arguments: Any, **keywords: Any) -> Any:
        return TARGET(*arguments, **keywords)  # type: ignore[name-defined]  # noqa: F821

    return forward.__code__.replace(co_names=(_target(function),), co_name=function.__name__)


class Replacements:
    def __init__(self, replacements: dict[Any, Function]) -> None:
        self._replacements = replacements
        self._originals = {function: copy_of(function) for function in replacements}
        # Made once, because a compiler takes a new code object for a new function.
        self._forwarders = {function: _forwarding_code(function) for function in replacements}
        self._lock = threading.Lock()
        self.are_on = False

    def switch(self, on: bool) -> "Switched":
        with self._lock:
            were_on, self.are_on = self.are_on, on
            for function, replacement in self._replacements.items():
                target = _target(function)
                if on and not were_on:
                    function.__globals__[target] = replacement
                    # Tools that read source or signatures, like TorchScript, follow this.
                    function.__wrapped__ = self._originals[function]
                    function.__code__ = self._forwarders[function]
                elif were_on and not on:
                    function.__code__ = self._originals[function].__code__
                    del function.__wrapped__, function.__globals__[target]
        return Switched(self, were_on)


class Switched:
    """As a context manager, it switches back on leaving."""

    def __init__(self, replacements: Replacements, were_on: bool) -> None:
        self._replacements = replacements
        self._were_on = were_on

    def __enter__(self) -> None:
        pass

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self._replacements.switch(self._were_on)
