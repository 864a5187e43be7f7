"""Remembers the call that a set of arguments gave.

Reading them takes longer than resizing a small image.
"""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

Reader = TypeVar("Reader", bound=Callable[..., object])

_MOST_KEPT = 1024
_PLAIN = frozenset((type(None), bool, int, float, str, range))


def _is_plain(value: Any) -> bool:
    if isinstance(value, tuple | list):
        return _PLAIN.issuperset(map(type, value)) or all(map(_is_plain, value))
    return type(value) is dict and _PLAIN.issuperset(map(type, value.values()))


def remembered(read: Reader) -> Reader:
    """Cache a function by the spelling of its arguments, which tells even 4 from 4.0."""
    known: dict[str, object] = {}

    @wraps(read)
    def cached(*arguments: Any) -> object:
        for value in arguments:
            if type(value) not in _PLAIN and not _is_plain(value):
                return read(*arguments)
        spelling = repr(arguments)
        if (call := known.get(spelling)) is None:
            if len(known) >= _MOST_KEPT:
                known.clear()
            call = known[spelling] = read(*arguments)
        return call

    return cast(Reader, cached)
