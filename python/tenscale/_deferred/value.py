"""What the stand-ins for arrays share: a recipe, until some step needs the real thing."""

import weakref
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from operator import index
from typing import Any

from .._arrays.run import runs
from .._drop_in.report import handed_back
from .pieces import Unfusable
from .recipe import Recipe

_steps: ContextVar[set[str] | None] = ContextVar("steps", default=None)


@contextmanager
def counted(caller: str) -> Iterator[None]:
    """Count a call as served, or else once for each step that was handed back within it."""
    steps: set[str] = set()
    token = _steps.set(steps)
    try:
        yield
    finally:
        _steps.reset(token)
    handed_back.setdefault(caller, Counter()).update(steps)
    runs[caller] += not steps


def hand_back(step: str) -> None:
    if (steps := _steps.get()) is not None:
        steps.add(step)


class Value:
    """A view keeps its base and the step that made it, so that once real they share memory."""

    __slots__ = ("__weakref__", "_base", "_real", "_recipe", "_root", "_step", "_views")

    def __init__(
        self, recipe: Recipe, base: "Value | None" = None, step: Callable[[Any], Any] | None = None
    ) -> None:
        self._recipe, self._base, self._step = recipe, base, step
        self._real: Any = None
        self._views: list[weakref.ref[Value]] = []
        self._root: Value | None = base and (base._root or base)
        if self._root:
            self._root._views.append(weakref.ref(self))

    @property
    def is_real(self) -> bool:
        return (self._root or self)._real is not None

    @property
    def recipe(self) -> Recipe:
        """Real memory may have been written to, which ends the recipe."""
        if (self._root or self)._real is not None:
            raise Unfusable
        return self._recipe

    def overwrite(self, recipe: Recipe) -> None:
        """Record a step in place. Other views of the memory would not see it."""
        if self._root or any(view() for view in self._views):
            raise Unfusable
        self._recipe = recipe

    def real(self, compute: Callable[[Recipe], Any]) -> Any:
        if self._real is None:
            if self._base and self._step:
                self._real = self._step(self._base.real(compute))
            else:
                self._real = compute(self._recipe)
                # Some views turn out to be copies, which must not see later writes.
                for reference in self._views:
                    if view := reference():
                        view.real(compute)
        return self._real


def integers(arguments: Sequence[Any]) -> list[int]:
    """The libraries take lengths and axes one by one, or as one list."""
    if len(arguments) == 1 and isinstance(arguments[0], list | tuple):
        arguments = arguments[0]
    return [index(argument) for argument in arguments]


def mapped(function: Callable[[Any], Any], tree: Any) -> Any:
    """Apply `function` to all that is within plain lists, tuples and dictionaries."""
    if type(tree) in (list, tuple):
        return type(tree)([mapped(function, entry) for entry in tree])
    if type(tree) is dict:
        return {key: mapped(function, entry) for key, entry in tree.items()}
    return function(tree)
