"""Runs a function once a module is there, without importing that module."""

import importlib.util
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any


class _Watcher:
    """A finder that lets the others find the module, and follows its loader."""

    def __init__(self, name: str, function: Callable[[ModuleType], None]) -> None:
        self._name, self._function = name, function
        self._is_finding = False

    def find_spec(self, name: str, *unused: object) -> ModuleSpec | None:
        if name != self._name or self._is_finding:
            return None
        self._is_finding = True
        try:
            spec: Any = importlib.util.find_spec(name)
        finally:
            self._is_finding = False
        if spec is not None:
            execute = spec.loader.exec_module

            def exec_module(module: ModuleType) -> None:
                execute(module)
                # A loader may serve other modules too.
                if module.__name__ == name:
                    self._function(module)

            spec.loader.exec_module = exec_module
        return spec


def when_imported(name: str, function: Callable[[ModuleType], None]) -> None:
    if module := sys.modules.get(name):
        function(module)
    else:
        sys.meta_path.insert(0, _Watcher(name, function))
