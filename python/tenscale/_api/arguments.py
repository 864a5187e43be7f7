"""Turns the many ways to spell sizes, axes and methods into plain lists."""

import operator
import reprlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from numbers import Real
from typing import Any

from .._arrays.layout import is_symbol

Sizes = int | Sequence[int]
Scales = float | Sequence[float]
Axes = int | Sequence[int]
Methods = str | Sequence[str]
Boxes = Sequence[Sequence[float]]
#: Takes an argument's name and value, and returns the checked value.
Reader = Callable[[str, Any], object]

MOST_CHANNELS = 4


def shown(value: Any) -> str:
    """Describe a value in a few words, for an error."""
    if getattr(value, "ndim", 0) > 1:
        return f"an array of shape {tuple(value.shape)}"
    return reprlib.repr(plain(value))


def plain(value: Any) -> Any:
    """Replace arrays by lists or numbers. For one on a GPU this waits for the device."""
    return value.tolist() if hasattr(value, "tolist") else value


def is_list(value: object) -> bool:
    if type(value) in (tuple, list, int, float):
        return type(value) in (tuple, list)
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping)


def listed(value: Any) -> list[Any]:
    """Return the entries of a number, an array, or a list of either."""
    if type(value) in (int, float):
        return [value]
    if type(value) in (tuple, list) and set(map(type, value)) <= {int, float}:
        return list(value)
    if getattr(value, "ndim", 0) > 1 and value.shape[1] != 1:
        return [value]
    value = plain(value)
    entries = [plain(entry) for entry in value] if is_list(value) else [value]
    return [entry[0] if isinstance(entry, list) and len(entry) == 1 else entry for entry in entries]


def integer(name: str, value: Any, bits: int = 64) -> int:
    if isinstance(value, bool) or not hasattr(value, "__index__") or getattr(value, "ndim", 0) > 0:
        raise TypeError(f"{name} holds {shown(value)}; it needs integers")
    if abs(operator.index(value)) >= 1 << (bits - 1):
        raise ValueError(f"{name} holds {value}, which is out of range")
    return operator.index(value)


def integers(name: str, value: Any) -> list[int]:
    entries = listed(value)
    if set(map(type, entries)) == {int} and max(map(abs, entries)) < 1 << 63:
        return entries
    return [integer(name, entry) for entry in entries]


def lengths(name: str, value: Any) -> tuple[Any, ...]:
    """As `integers`, but the symbols of a traced call stay symbols."""
    return tuple(
        entry if is_symbol(entry) and hasattr(entry, "__index__") else integer(name, entry)
        for entry in listed(value)
    )


def reals(name: str, value: Any) -> list[float]:
    entries = listed(value)
    if set(map(type, entries)) == {float}:
        return entries
    if any(type(e) is bool or not (isinstance(e, Real) or is_symbol(e)) for e in entries):
        raise TypeError(f"{name} is {shown(value)}; it needs numbers")
    try:
        return [float(entry) for entry in entries]
    except OverflowError:
        raise ValueError(f"{name} is {value}, which is out of range") from None


def real(name: str, value: Any) -> float:
    if type(value) is float:
        return value
    if is_list(plain(value)):
        raise TypeError(f"{name} is {shown(value)}; it must be one number")
    return reals(name, value)[0]


def text(name: str, value: object) -> str:
    if not isinstance(value, str | bytes):
        raise TypeError(f"{name} is {shown(value)}; it must be text")
    return value if isinstance(value, str) else value.decode()


def choice(name: str, value: object, choices: Sequence[str]) -> str:
    if not (isinstance(value, str) and value in choices):
        raise ValueError(f"{name} is {shown(value)}; it must be one of {', '.join(choices)}")
    return value


def flag(name: str, value: object) -> bool:
    if plain(value) not in (False, True):
        raise TypeError(f"{name} is {shown(value)}; it must be True or False")
    return bool(value)


def box_pairs(box: Boxes | None) -> tuple[tuple[float, float], ...]:
    if box is None:
        return ()
    pairs = [reals("box", pair) for pair in plain(box)] if is_list(plain(box)) else []
    if not pairs or any(len(pair) != 2 for pair in pairs):
        raise ValueError(f"box is {shown(box)}; it must hold one (start, stop) for each axis")
    return tuple((start, stop) for start, stop in pairs)


def method_texts(method: Methods, options: Mapping[str, object]) -> tuple[str, ...]:
    """Return each method as text, with the keyword options added."""
    names = list(method) if is_list(method) else [method]
    if not all(isinstance(name, str) for name in names):
        raise TypeError(f"method is {shown(method)}; it must be a name, or one name for each axis")
    for option, value in options.items():
        if is_list(plain(value)):
            raise ValueError(f"option {option} is {shown(value)}; an option takes one value")
    settings = "".join(f",{option}={plain(value)}" for option, value in options.items())
    return tuple(f"{name}{settings}" for name in names)


def for_each_axis(given: Any, count: int) -> list[Any]:
    """Return the entries of a list, or else `count` times a bare number."""
    entries = listed(given)
    return entries if getattr(given, "ndim", is_list(given)) else entries * count


def scales(scale: Scales | None, count: int) -> tuple[float, ...]:
    return () if scale is None else tuple(reals("scale", for_each_axis(scale, count)))


def per_axis(
    name: str, given: Any, axes: Axes | None, shape: Sequence[int], often_channels_last: bool
) -> tuple[list[Any], list[int]]:
    """Return the entries of the size or scale `given`, and the axes that they apply to."""
    if getattr(given, "ndim", 0) > 1 and given.shape[1] != 1:
        raise TypeError(f"{name} is {shown(given)}; it must hold one number for each axis")
    given = plain(given)
    if axes is not None:
        axis_list = integers("axes", axes)
        return for_each_axis(given, len(axis_list)), axis_list

    entries = listed(given)
    rank, count = len(shape), len(entries)
    call = f"{name}={shown(given)} is ambiguous for shape {tuple(shape)}"
    if not is_list(given) and rank > 1:
        number = shown(given)
        raise ValueError(
            f"{call}; write {name}=({number},) for the last axis alone, "
            f"or {name}=({number}, {number}), axes=(-2, -1) for the last two"
        )
    if not 1 <= count <= min(rank, 3):
        raise ValueError(
            f"{name} is {shown(given)}; "
            f"for shape {tuple(shape)} it needs 1 to {min(rank, 3)} entries"
        )
    last = tuple(range(rank - count, rank))
    is_image = count == 2 and rank == 3
    is_batch = often_channels_last and rank >= count + 2 and shape[-1] <= MOST_CHANNELS
    if is_image or is_batch:
        raise ValueError(
            f"{call}; add axes={tuple(axis - 1 for axis in last)} if the channels come last, "
            f"or axes={last} if they come first"
        )
    return entries, list(last)
