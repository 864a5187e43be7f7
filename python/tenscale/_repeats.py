"""Recognises a resize that was called before, whose arguments need not be read again.

Reading them takes longer than resizing a small image.
"""

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

from . import _core
from ._libraries import Array, Library, dtype_name, library_of

_MOST_KEPT = 1024
_PLAIN = frozenset((type(None), bool, int, float, str, range))
_LISTS = (tuple, list)


class _Prepared(NamedTuple):
    call: _core.ResizeCall
    dtype: str
    shape: Sequence[int]
    strides: Sequence[int]


_prepared: dict[Hashable, _Prepared] = {}


def _spelling(arguments: tuple[Any, ...]) -> str | None:
    """Return text that tells even 4 from 4.0, or None if an argument is more than plain values."""
    for value in arguments:
        if type(value) in _PLAIN:
            continue
        if not (isinstance(value, _LISTS) and _PLAIN.issuperset(map(type, value))):
            return None
    return repr(arguments)


class Repeat:
    """One call, which can be run at once if an equal one was remembered."""

    def __init__(
        self, library: Library, x: Array, out: Array | None, dtype: object, *arguments: Any
    ) -> None:
        self._library, self._out = library, out
        self._key: Hashable = None
        #: The input, in a form that the core can read.
        self.x = library.readable(x)
        spelling = _spelling((None if dtype is None else dtype_name(dtype), *arguments))
        if spelling is None or library.needs_gradient(x):
            return
        self._source = library.describe(self.x)
        _, name, shape, strides, gpu = self._source
        key: tuple[Any, ...] = (spelling, library, name, gpu, *shape, None, *strides)
        if out is None:
            self._key = key
        elif library_of("out", out) is library:
            _, name, shape, strides, gpu = library.describe(out)
            self._key = (key, name, gpu, *shape, None, *strides)

    def run(self) -> Array | None:
        """Return the result, or None if the call is new."""
        known = _prepared.get(self._key)
        if known is None:
            return None
        library, result = self._library, self._out
        if result is None:
            result = library.empty(self.x, known.dtype, known.shape, known.strides)
        else:
            library.prepare_to_write(result)
        known.call.run(self._source[0], library.address(result), library.context(self.x))
        return result

    def remember(self, result: Array, how: _core.ResizeOptions, backward: bool) -> Array:
        """Take and return the result of a call that has passed every check."""
        if self._key is not None:
            _, name, shape, strides, gpu = self._library.describe(result)
            source, destination = (
                _core.Layout(*self._source[1:]),
                _core.Layout(name, shape, strides, gpu),
            )
            if len(_prepared) >= _MOST_KEPT:
                _prepared.clear()
            call = _core.ResizeCall(source, destination, how, backward)
            _prepared[self._key] = _Prepared(call, name, shape, strides)
        return result
