"""An object that passes for a NumPy array, and records NumPy's steps."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from .pieces import Unfusable
from .recipe import Recipe, joined, stacked
from .render import render
from .value import Value, hand_back, integers, mapped


class DeferredArray(NDArrayOperatorsMixin):
    """It is no subclass, since NumPy would read the memory of one without asking."""

    def __init__(self, recipe: Recipe, base: Value | None = None, step: Any = None) -> None:
        self.value = Value(recipe, base, step)
        self.shape, self.ndim, self.dtype = recipe.shape, len(recipe.shape), np.dtype(recipe.dtype)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return np.ndarray

    def __len__(self) -> int:
        return self.shape[0]

    def __iter__(self) -> Iterator[Any]:
        return (self[index] for index in range(len(self)))

    def __getitem__(self, key: Any) -> Any:
        return _call("getitem", lambda array, key: array[key], (self, key), {})

    def __setitem__(self, key: Any, value: Any) -> None:
        _run("setitem", np.ndarray.__setitem__, (self, key, value), {})

    def reshape(self, *args: Any, **kwargs: Any) -> Any:
        return _call("reshape", np.ndarray.reshape, (self, *args), kwargs)

    def transpose(self, *args: Any) -> Any:
        return _call("transpose", np.ndarray.transpose, (self, *args), {})

    def __getattr__(self, name: str) -> Any:
        if name in ("__array_struct__", "__array_priority__") or not hasattr(np.ndarray, name):
            raise AttributeError(name)
        return _run("array" if "__array" in name else name, getattr, (self, name), {})

    def __array_ufunc__(self, ufunc: Any, method: str, *args: Any, **kwargs: Any) -> Any:
        return _run(ufunc.__name__, getattr(ufunc, method), args, kwargs)

    def __array_function__(self, func: Any, types: Any, args: Any, kwargs: Any) -> Any:
        return _call(func.__name__, func, args, kwargs)


def recipe_of(array: Any) -> Recipe:
    if type(array) is not DeferredArray:
        raise Unfusable
    return array.value.recipe


def real(value: Any) -> Any:
    if type(value) is not DeferredArray:
        return value
    return value.value.real(lambda recipe: render([recipe], "cpu")[0])


def _pad(array: Any, pad_width: Any, mode: str = "constant", constant_values: Any = 0) -> Recipe:
    recipe, widths, values = recipe_of(array), np.asarray(pad_width), np.asarray(constant_values)
    if mode != "constant" or widths.shape != (len(recipe.shape), 2) or widths.dtype.kind != "i":
        raise Unfusable
    # A value matters only on a side that is padded.
    used = set(np.broadcast_to(values, widths.shape)[widths != 0].tolist()) or {0}
    if len(used) > 1:
        raise Unfusable
    return recipe.padded(widths.tolist(), used.pop())


_VIEWS: dict[str, Callable[..., Recipe]] = {
    "broadcast_to": Recipe.expanded,
    "expand_dims": Recipe.with_new_axis,
    "getitem": Recipe.indexed,
    "moveaxis": Recipe.with_axis_moved,
    "reshape": lambda recipe, *shape: recipe.reshaped(integers(shape)),
    "transpose": lambda recipe, *order: recipe.permuted(integers(order)),
}
_JOINS: dict[str, Callable[..., Recipe]] = {
    "concatenate": lambda arrays, axis=0: joined([recipe_of(array) for array in arrays], axis),
    "stack": lambda arrays, axis=0: stacked([recipe_of(array) for array in arrays], axis),
}


def _run(name: str, func: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    def made_real(value: Any) -> Any:
        if type(value) is DeferredArray and not value.value.is_real:
            hand_back(name)
        return real(value)

    return func(*mapped(made_real, tuple(args)), **mapped(made_real, kwargs))


def _call(name: str, func: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    # A TypeError means arguments that the recorded step does not know.
    with suppress(Unfusable, TypeError):
        if args and (step := _VIEWS.get(name)):
            rest = args[1:]
            if (recipe := step(recipe_of(args[0]), *rest, **kwargs)).shape:
                return DeferredArray(recipe, args[0].value, lambda a: func(a, *rest, **kwargs))
        if name == "pad":
            return DeferredArray(_pad(*args, **kwargs))
        if join := _JOINS.get(name):
            # A batch goes on to `torch.from_numpy`, which takes only a real array.
            batch = render([join(*args, **kwargs)], "cpu")[0]
            hand_back("array")
            return batch
    return _run(name, func, args, kwargs)
