"""Turns a reader of PyTorch's arguments into a stand-in for PyTorch's function."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import wraps
from importlib import import_module
from types import ModuleType
from typing import Any, ParamSpec

import torch
from torch import Tensor
from torch.overrides import handle_torch_function, has_torch_function_unary

from .._arrays.call import Call
from .._arrays.tracing import traceable
from .._drop_in.code_swap import CodeSwap
from .._drop_in.imports import when_imported
from .._drop_in.report import NO_MEMORY, OTHER_ARGUMENTS, HandBack, handed_back
from .._drop_in.switch import Switch
from ._autograd import apply
from ._obstacles import obstacle
from ._repeats import Repeats, key_of

Arguments = ParamSpec("Arguments")
#: A call and its operands, the first of which was the function's first argument.
Reading = tuple[Call, Sequence[Tensor]]

SWITCH = Switch()
#: What a reader, or one of the core's checks, raises for a call that PyTorch must make or refuse.
#: Those checks come before anything is written.
REFUSALS = (HandBack, TypeError, ValueError, IndexError, OverflowError, torch.OutOfMemoryError)


def reason_of(refusal: Exception) -> str:
    if isinstance(refusal, HandBack):
        return str(refusal)
    return NO_MEMORY if isinstance(refusal, torch.OutOfMemoryError) else OTHER_ARGUMENTS


def stands_in(
    module: str = "torch.nn.functional", swaps_code: bool = True
) -> Callable[[Callable[Arguments, Reading]], Callable[Arguments, Tensor]]:
    """Decorate a reader that has the name and the arguments of a function of `module`.

    With `swaps_code`, that function runs the stand-in while the switch is on.
    """

    def decorate(read: Callable[Arguments, Reading]) -> Callable[Arguments, Tensor]:
        name = read.__name__
        reasons = handed_back[f"torch.{name}"] = Counter()
        originals: list[Callable[..., Tensor]] = []

        def original(*arguments: Any, **keywords: Any) -> Tensor:
            if not originals:
                import_module(module)
            return originals[-1](*arguments, **keywords)

        def stand_in(switched: bool) -> Callable[..., Tensor]:
            repeats = Repeats()

            @wraps(read)
            def function(*arguments: Any, **keywords: Any) -> Tensor:
                x = arguments[0] if arguments else keywords.get("input")
                if has_torch_function_unary(x):
                    # The override calls the function again, with itself turned off.
                    if switched:
                        return original(*arguments, **keywords)
                    return handle_torch_function(by_name, (x,), *arguments, **keywords)
                key, tensors = key_of(arguments, keywords)
                try:
                    if callable(known := repeats.get(key)):
                        return known(tensors)[0]
                    if (reason := known or obstacle(x, switched)) is None:
                        call, operands = read(*arguments, **keywords)
                        for other in operands[1:]:
                            _check_other(other, switched)
                        result = apply(call, operands)[0]
                        repeats.keep(key, tensors, call, operands)
                        return result
                except REFUSALS as refusal:
                    reason = reason_of(refusal)
                    if isinstance(refusal, HandBack):
                        repeats.put(key, reason)
                reasons[reason] += 1
                return original(*arguments, **keywords)

            return traceable(function)

        def take_over(found: ModuleType) -> None:
            swap = CodeSwap(found, name)
            originals.append(swap.original)
            if swaps_code:
                swap.forward_to(stand_in(switched=True))
                SWITCH.add(swap)

        by_name = stand_in(switched=False)
        when_imported(module, take_over)
        return by_name

    return decorate


def _check_other(x: Tensor, switched: bool) -> None:
    if reason := "an overridden tensor" if has_torch_function_unary(x) else obstacle(x, switched):
        raise HandBack(reason)
