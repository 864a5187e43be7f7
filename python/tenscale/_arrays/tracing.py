"""Makes `torch.compile` put a function in its graph whole, instead of reading its Python."""

import sys
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., object])

#: The functions that `tenscale.torch._compile` has yet to declare to PyTorch.
undeclared: list[Callable[..., object]] = []
#: Once it has been imported, that module puts its `declare` here for any later ones.
declarers: list[Callable[[Callable[..., object]], object]] = [undeclared.append]


def _has_torch() -> bool:
    return "torch" in sys.modules


# PyTorch 2.11 traces sys.modules entry by entry, and fails if that imports something. With the mark
# of `torch.compiler.assume_constant_result`, it calls this function instead.
_has_torch._dynamo_marked_constant = True  # type: ignore[attr-defined]


def _is_compiling() -> bool:
    if not _has_torch():
        return False
    import torch

    return torch.compiler.is_dynamo_compiling()


def traceable(function: Function) -> Function:
    """Mark a function whose first argument is an array, and which works on PyTorch's fake ones."""
    declarers[-1](function)

    @wraps(function)
    def wrapper(*arguments: Any, **keywords: Any) -> object:
        if not _is_compiling():
            return function(*arguments, **keywords)
        # The compiler runs an import for real. This one takes seconds, so it waits until now.
        import torch

        import tenscale.torch._compile  # noqa: F401

        if any(isinstance(given, torch.Tensor) for given in (*arguments[:1], *keywords.values())):
            return function(*arguments, **keywords)
        return torch.compiler.disable(function)(*arguments, **keywords)

    return cast(Function, wrapper)


def outside_graphs(function: Function) -> Function:
    """Mark a function at which the compiler must end its graph."""

    @wraps(function)
    def wrapper(*arguments: Any, **keywords: Any) -> object:
        if not _is_compiling():
            return function(*arguments, **keywords)
        import torch

        return torch.compiler.disable(function)(*arguments, **keywords)

    return cast(Function, wrapper)
