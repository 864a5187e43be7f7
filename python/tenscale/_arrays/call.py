"""A call is an operator with all of its arguments but the arrays."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, ClassVar, Literal, Self

from .. import _core
from .layout import ORDER_RULES, Layout, Order, Shape

Array = Any
#: What an index or a label out of range leads to. "defer" raises on the CPU; on a GPU it does not
#: wait, and trips a device-side assertion.
OnBadIndex = Literal["skip", "raise", "defer"]


@dataclass(frozen=True, kw_only=True)
class Call(ABC):
    """Calls are keys of the cache, and their fields are plain values that a graph can store."""

    #: The operator's name in graphs and profiles.
    name: ClassVar[str]
    #: The names of the arrays that it reads.
    operands: ClassVar[tuple[str, ...]] = ("x",)
    #: The first result is the caller's. Any others are kept for the gradient.
    result_count: ClassVar[int] = 1
    #: How many of the operands, from the first on, have a gradient.
    differentiable: ClassVar[int] = 0
    #: Whether its operands may have a further axis in front, which the result then has too.
    takes_further_batch: ClassVar[bool] = True

    #: Lengths of the result. No other field may hold symbols.
    size: Shape = ()
    #: The name of a rule in `ORDER_RULES`.
    order: str = "like_input"
    #: The results' orders in a traced call, which must not depend on its later strides.
    traced_orders: tuple[Order, ...] = ()
    on_bad_index: OnBadIndex = "skip"
    #: The framework's function that the call stands in for, under which it is counted.
    caller: str = ""

    @abstractmethod
    def results(self, *operands: Layout) -> list[tuple[str, Shape]]:
        """Return the type and the shape of each result."""

    def orders(self, *operands: Layout) -> list[Order]:
        rule = ORDER_RULES[self.order]
        return [rule(operands[0], shape) for _, shape in self.results(*operands)]

    @abstractmethod
    def prepare(self, *layouts: _core.Layout) -> _core.Call:
        """Take the layouts of the operands, and then those of the results."""

    def gradient(self, dtype: str, shape: Shape, wanted: tuple[bool, ...]) -> "Call":
        """Return the call for the wanted gradients, given the first operand's type and shape."""
        raise NotImplementedError(f"{self.name} has no gradient")

    def saved(self, operands: Sequence[Array], results: Sequence[Array]) -> Sequence[Array]:
        """Return the operands of the gradient's call that follow the result's gradient."""
        return operands[1:]


@dataclass(frozen=True, kw_only=True)
class LinearCall(Call):
    """A call that is linear in its first operand, and so has derivatives of every order."""

    differentiable = 1

    @abstractmethod
    def transposed(self, dtype: str, shape: Shape) -> Self:
        """Take the type and shape of the first operand."""

    def tangent(self) -> Self:
        """Return the call without any constant that it adds."""
        return self

    def gradient(self, dtype: str, shape: Shape, wanted: tuple[bool, ...]) -> Call:
        return self.transposed(dtype, shape)


@lru_cache(maxsize=256)
def known_gradient(call: Call, dtype: str, shape: Shape, wanted: tuple[bool, ...]) -> Call:
    """Making a call takes longer than running a small one. Symbols cannot be keys."""
    return call.gradient(dtype, shape, wanted)
