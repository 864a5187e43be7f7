"""A shortcut for a stand-in's calls that recur. Reading a small call takes longer than making it.

The shortcut decides nothing itself. Its key holds all that the obstacles and the readers look at.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from .._arrays.call import Call
from .._arrays.run import Runner
from ._autograd import repeat_of
from ._private import dispatch_modes, is_autocasting, is_jit_tracing, is_profiling, is_transforming
from ._tensors import PLAIN

#: It is None for a call that has to go the long way.
Key = tuple[Any, ...] | None

_SCALARS = {type(None), bool, int, float, str}
_SEQUENCES = {list, tuple, torch.Size}
_MOST_KEPT = 256


def key_of(arguments: tuple[Any, ...], keywords: dict[str, Any]) -> tuple[Key, list[Tensor]]:
    """Return a call's key, and the tensors that it was given."""
    if dispatch_modes() or is_jit_tracing() or is_transforming() or is_profiling():
        return None, []
    key: list[Any] = [tuple(keywords), torch.is_grad_enabled()]
    tensors = []
    if is_autocasting():
        key += torch.is_autocast_enabled("cpu"), torch.is_autocast_enabled("cuda")
    for x in (*arguments, *keywords.values()):
        # The types are part of the key, because 4.0 equals 4 but is no size.
        kind = type(x)
        if kind in _SCALARS:
            key += kind, x
        elif kind in PLAIN:
            try:
                address = x.data_ptr()
                key += x.dtype, x.shape, x.stride(), x.device, x.requires_grad, address % 8
            except RuntimeError:  # The tensor is sparse or nested, or has no memory.
                return None, []
            if not address or x.is_neg():
                return None, []
            tensors.append(x)
        elif kind in _SEQUENCES and _SCALARS.issuperset(kinds := tuple(map(type, x))):
            key += kind, kinds, *x
        else:
            return None, []
    return tuple(key), tensors


class Repeats(dict[Key, Runner | str]):
    """For each key, what makes the call on its tensors, or why the call is handed back."""

    def put(self, key: Key, entry: Runner | str) -> None:
        if len(self) >= _MOST_KEPT:
            self.clear()
        if key is not None:
            self[key] = entry

    def keep(
        self, key: Key, tensors: Sequence[Tensor], call: Call, operands: Sequence[Tensor]
    ) -> None:
        given, used = [*map(id, tensors)], [*map(id, operands)]
        # These differ if a tensor was converted, was read for its values, or was given twice.
        if key is None or sorted(given) != sorted(set(used)):
            return
        if repeat := repeat_of(call, operands):
            places = [*map(given.index, used)]
            self.put(key, repeat if given == used else lambda new: repeat([new[i] for i in places]))
