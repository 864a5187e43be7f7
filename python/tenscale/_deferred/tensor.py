"""A tensor that records PyTorch's steps. It acts as one on the CPU, wherever it is computed."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from .pieces import Unfusable
from .recipe import Recipe, constant, row_major
from .render import render
from .torch_steps import COPIES, DTYPES, FACTORIES, IN_PLACE, VIEWS, recipe_of
from .value import Value, hand_back, mapped

_CPU = torch.device("cpu")
#: Smaller constants hold sizes and indices, which the host goes on to read.
_SMALLEST_DEFERRED_CONSTANT = 4096


class DeferredTensor(torch.Tensor):
    value: Value
    # Plain attributes hide the properties of Tensor, each of which would cost a dispatch.
    shape: Any = None
    ndim: Any = None
    dtype: Any = None
    device: Any = _CPU
    is_cpu: Any = True
    is_cuda: Any = False
    requires_grad: Any = False

    def size(self, dim: Any = None) -> Any:
        return self.shape if dim is None else self.shape[dim]

    def dim(self) -> int:
        return self.ndim

    def numel(self) -> int:
        return self.shape.numel()

    def __len__(self) -> int:
        return self.shape[0]

    def __iter__(self) -> Iterator[torch.Tensor]:
        return (self[index] for index in range(len(self)))

    def stride(self, dim: Any = None) -> Any:
        strides = real(self).stride() if self.value.is_real else tuple(row_major(self.shape))
        return strides if dim is None else strides[dim]

    def is_contiguous(self, memory_format: Any = torch.contiguous_format) -> bool:
        if self.value.is_real:
            return real(self).is_contiguous(memory_format=memory_format)
        return memory_format == torch.contiguous_format

    @classmethod
    def __torch_function__(cls, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        return _call(_name_of(func), func, args, kwargs or {})

    @classmethod
    def __torch_dispatch__(cls, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:  # type: ignore[override]
        return _run(func.__name__, func, args, kwargs or {})


def deferred(recipe: Recipe, base: Value | None = None, step: Any = None) -> DeferredTensor:
    dtype = DTYPES[recipe.dtype]
    tensor = torch.Tensor._make_wrapper_subclass(DeferredTensor, recipe.shape, dtype=dtype)
    tensor.value = Value(recipe, base, step)
    tensor.shape, tensor.ndim, tensor.dtype = torch.Size(recipe.shape), len(recipe.shape), dtype
    return tensor


def real(value: Any) -> Any:
    if type(value) is not DeferredTensor:
        return value
    return value.value.real(lambda recipe: torch.from_numpy(render([recipe], "cpu")[0]))


def _name_of(func: Any) -> str:
    name = getattr(func, "__name__", "")
    return func.__self__.__name__ if name == "__get__" else name


def _run(name: str, func: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    """Hand a step back to PyTorch. Only one that needs images counts."""

    def made_real(value: Any) -> Any:
        is_pending = type(value) is DeferredTensor and not value.value.is_real
        if is_pending and any(piece.source for piece in value.value.recipe.pieces):
            hand_back(name.strip("_"))
        return real(value)

    return func(*mapped(made_real, tuple(args)), **mapped(made_real, kwargs))


def _call(name: str, func: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    # A TypeError means arguments that the recorded step does not know, such as `out`.
    with suppress(Unfusable, TypeError):
        if step := VIEWS.get(name):
            recipe = step(recipe_of(args[0] if args else None), *args[1:], **kwargs)
            # A real base may have other strides than the library's would have had.
            replay, rest = torch.Tensor.reshape if name == "view" else func, args[1:]
            return deferred(recipe, args[0].value, lambda base: replay(base, *rest, **kwargs))
        if copy := COPIES.get(name):
            result = copy(*args, **kwargs)
            return deferred(result) if type(result) is Recipe else result
        if change := IN_PLACE.get(name):
            recipe = change(*args, **kwargs)
            args[0].value.overwrite(recipe)
            return args[0]
    return _run(name, func, args, kwargs)


def _method(name: str) -> Callable[..., Any]:
    func = getattr(torch.Tensor, name)
    return lambda *args, **kwargs: _call(name, func, args, kwargs)


# Methods skip PyTorch's dispatch, which takes as long as recording a step does.
for _name in (*VIEWS, *COPIES, *IN_PLACE):
    if hasattr(torch.Tensor, _name):
        setattr(DeferredTensor, _name, _method(_name))


class DeferringConstants(TorchFunctionMode):
    """Defers the masks and the blank batches that images are then written to."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if factory := FACTORIES.get(func):
            with suppress(Unfusable, TypeError):
                shape, dtype, value = factory(*args, **kwargs or {})
                if len(shape) > 1 and torch.Size(shape).numel() >= _SMALLEST_DEFERRED_CONSTANT:
                    return deferred(constant(shape, dtype, value))
        return func(*args, **kwargs or {})
