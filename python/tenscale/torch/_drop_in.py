"""Turns a reader of PyTorch's arguments into a stand-in for PyTorch's function."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import wraps
from types import ModuleType
from typing import Any, ParamSpec

import torch
from torch import Tensor
from torch.overrides import handle_torch_function, has_torch_function_unary

from .._arrays.call import Call
from .._arrays.tracing import traceable
from .._drop_in.code_swap import CodeSwap
from .._drop_in.report import NO_MEMORY, OTHER_ARGUMENTS, HandBack, handed_back
from .._drop_in.switch import Switch
from ._autograd import apply
from ._obstacles import obstacle

Arguments = ParamSpec("Arguments")
#: A call and its operands, the first of which was the function's first argument.
Reading = tuple[Call, Sequence[Tensor]]

SWITCH = Switch()


def stands_in(
    module: ModuleType,
) -> Callable[[Callable[Arguments, Reading]], Callable[Arguments, Tensor]]:
    """Decorate a reader that has the name and the arguments of a function of `module`.

    The reader raises HandBack, TypeError or ValueError for a call that PyTorch must make or
    refuse. So do the core's checks, which come before anything is written.
    """

    def decorate(read: Callable[Arguments, Reading]) -> Callable[Arguments, Tensor]:
        swap = CodeSwap(module, read.__name__)
        reasons = handed_back[f"torch.{read.__name__}"] = Counter()

        def stand_in(switched: bool) -> Callable[..., Tensor]:
            @wraps(read)
            def function(*arguments: Any, **keywords: Any) -> Tensor:
                x = arguments[0] if arguments else keywords.get("input")
                if has_torch_function_unary(x):
                    # The override calls the function again, with itself turned off.
                    if switched:
                        return swap.original(*arguments, **keywords)
                    return handle_torch_function(by_name, (x,), *arguments, **keywords)
                try:
                    if (reason := obstacle(x, switched)) is None:
                        call, operands = read(*arguments, **keywords)
                        for other in operands[1:]:
                            _check_other(other, switched)
                        return apply(call, operands)[0]
                except HandBack as refusal:
                    reason = str(refusal)
                except (TypeError, ValueError, IndexError, OverflowError):
                    reason = OTHER_ARGUMENTS
                except torch.OutOfMemoryError:
                    reason = NO_MEMORY
                reasons[reason] += 1
                return swap.original(*arguments, **keywords)

            return traceable(function)

        by_name = stand_in(switched=False)
        swap.forward_to(stand_in(switched=True))
        SWITCH.add(swap)
        return by_name

    return decorate


def _check_other(x: Tensor, switched: bool) -> None:
    if reason := "an overridden tensor" if has_torch_function_unary(x) else obstacle(x, switched):
        raise HandBack(reason)
