"""Makes a checkpoint recompute as it first computed, with or without tenscale.

The two save different tensors for backward, and PyTorch checks that they are the same.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from . import _private
from ._drop_in import SWITCH

_NAME = "recompute_fn"


@dataclass
class _Pinned:
    function: Callable[..., object]
    on: bool

    def __call__(self, *arguments: Any, **keywords: Any) -> object:
        with SWITCH.request(self.on):
            return self.function(*arguments, **keywords)


def _get(frame: object) -> _Pinned:
    stored = vars(frame)[_NAME]
    return stored if isinstance(stored, _Pinned) else _Pinned(stored, on=False)


def _set(frame: object, function: Callable[..., object]) -> None:
    vars(frame)[_NAME] = _Pinned(function, on=True)


def pin_recomputation(on: bool) -> None:
    if on:
        setattr(_private.CheckpointFrame, _NAME, property(_get, _set))
    else:
        delattr(_private.CheckpointFrame, _NAME)
