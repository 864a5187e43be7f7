"""Turns the many ways to spell sizes, axes and methods into plain lists."""

import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from numbers import Real
from typing import Any

from . import _core

Sizes = int | Sequence[int]
Scales = float | Sequence[float]
Axes = int | Sequence[int]
Methods = str | Sequence[str]
Boxes = Sequence[Sequence[float]]
#: Takes an argument's name and value, and returns the checked value.
Reader = Callable[[str, Any], object]

MOST_CHANNELS = 4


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
    value = plain(value)
    entries = [plain(entry) for entry in value] if is_list(value) else [value]
    return [entry[0] if isinstance(entry, list) and len(entry) == 1 else entry for entry in entries]


def integer(name: str, value: Any, bits: int = 64) -> int:
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise TypeError(f"{name} holds {value!r}; it needs integers")
    if abs(operator.index(value)) >= 1 << (bits - 1):
        raise ValueError(f"{name} holds {value}, which is out of range")
    return operator.index(value)


def integers(name: str, value: Any) -> list[int]:
    entries = listed(value)
    if set(map(type, entries)) == {int} and max(map(abs, entries)) < 1 << 63:
        return entries
    return [integer(name, entry) for entry in entries]


def reals(name: str, value: Any) -> list[float]:
    entries = listed(value)
    if set(map(type, entries)) == {float}:
        return entries
    if any(isinstance(entry, bool) or not isinstance(entry, Real) for entry in entries):
        raise TypeError(f"{name} is {value!r}; it needs numbers")
    try:
        return [float(entry) for entry in entries]
    except OverflowError:
        raise ValueError(f"{name} is {value}, which is out of range") from None


def real(name: str, value: Any) -> float:
    if type(value) is float:
        return value
    if is_list(plain(value)):
        raise TypeError(f"{name} is {value!r}; it must be one number")
    return reals(name, value)[0]


def text(name: str, value: object) -> str:
    if not isinstance(value, str | bytes):
        raise TypeError(f"{name} is {value!r}; it must be text")
    return value if isinstance(value, str) else value.decode()


def flag(name: str, value: object) -> bool:
    if plain(value) not in (False, True):
        raise TypeError(f"{name} is {value!r}; it must be True or False")
    return bool(value)


def set_attributes(target: object, readers: Mapping[str, Reader], given: Mapping[str, Any]) -> None:
    """Copy an operator's attributes. None stands for one that is not given."""
    for name, value in given.items():
        if name not in readers:
            raise ValueError(
                f"attribute {name} is unknown; the attributes are {', '.join(readers)}"
            )
        if value is not None:
            setattr(target, name, readers[name](name, value))


def box_list(box: Boxes | None) -> list[tuple[float, float]]:
    if box is None:
        return []
    box = plain(box)
    pairs = [reals("box", pair) for pair in box] if is_list(box) else []
    if not pairs or any(len(pair) != 2 for pair in pairs):
        raise ValueError(f"box is {box!r}; it must hold one (start, stop) for each axis")
    return [(start, stop) for start, stop in pairs]


def method_list(method: Methods, options: Mapping[str, object]) -> list[str]:
    """Return each method as text, with the keyword options added."""
    names = list(method) if is_list(method) else [method]
    if not all(isinstance(name, str) for name in names):
        raise TypeError(f"method is {method!r}; it must be a name, or one name for each axis")
    settings = "".join(f",{option}={plain(value)}" for option, value in options.items())
    return [f"{name}{settings}" for name in names]


def plain_options(
    axes: Sequence[int],
    method: Methods,
    scale: Scales | None,
    box: Boxes | None,
    options: Mapping[str, object],
) -> tuple[Any, ...]:
    scales = [] if scale is None else reals("scale", scale)
    if not is_list(plain(scale)):
        scales *= len(axes)
    return axes, method_list(method, options), scales, box_list(box)


def resize_options(*how: Any) -> _core.ResizeOptions:
    """Take the arguments of `plain_options`."""
    return _core.ResizeOptions(*plain_options(*how))


def per_axis(
    name: str, given: Any, axes: Axes | None, shape: Sequence[int], often_channels_last: bool
) -> tuple[list[Any], list[int]]:
    """Return the entries of the size or scale `given`, and the axes that they apply to."""
    given = plain(given)
    entries = listed(given)
    if axes is not None:
        axis_list = integers("axes", axes)
        return entries if is_list(given) else entries * len(axis_list), axis_list

    rank, count = len(shape), len(entries)
    call = f"{name}={given!r} is ambiguous for shape {tuple(shape)}"
    if not is_list(given) and rank > 1:
        raise ValueError(
            f"{call}; write {name}=({given},) for the last axis alone, "
            f"or {name}=({given}, {given}), axes=(-2, -1) for the last two"
        )
    if not 1 <= count <= min(rank, 3):
        raise ValueError(
            f"{name} is {given!r}; for shape {tuple(shape)} it needs 1 to {min(rank, 3)} entries"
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


def size_or_scale(
    size: Sizes | None,
    scale: Scales | None,
    axes: Axes | None,
    shape: Sequence[int],
    often_channels_last: bool,
) -> tuple[list[int], list[float] | None, list[int]]:
    """Return the sizes, the scales and their axes. What was not given is empty or None."""
    if (size is None) == (scale is None):
        raise ValueError(f"size is {size!r} and scale is {scale!r}; give exactly one of them")
    if size is None:
        entries, axes = per_axis("scale", scale, axes, shape, often_channels_last)
        return [], reals("scale", entries), axes
    entries, axes = per_axis("size", size, axes, shape, often_channels_last)
    return integers("size", entries), None, axes


def with_sizes(
    name: str, shape: Sequence[int], axes: Sequence[int], size: Sequence[int]
) -> list[int]:
    """Return `shape` with the new length that the argument `name` gives each of `axes`."""
    if len(size) != len(axes):
        raise ValueError(
            f"{name} is {tuple(size)}; it needs an entry for each of axes {tuple(axes)}"
        )
    result = list(shape)
    for axis, length in zip(axes, size, strict=True):
        if not -len(shape) <= axis < len(shape):
            raise ValueError(f"axes is {tuple(axes)}; each must be an axis of shape {tuple(shape)}")
        if length < 1:
            raise ValueError(f"{name} is {tuple(size)}; each entry must be positive")
        result[axis] = length
    return result
