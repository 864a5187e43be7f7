"""Settles what each axis is, and the order that OME-Zarr wants them in."""

from collections.abc import Sequence
from dataclasses import replace

from .._files.raster import KIND_OF_NAME, Axis, Shape, named


def _unknown(axes: Sequence[Axis], shape: Shape) -> ValueError:
    rank, names = len(shape), ", ".join(axis.name or "?" for axis in axes)
    examples = {
        2: ["yx"],
        3: ["zyx", "cyx", "tyx", "yxc"],
        4: ["czyx", "tzyx", "zyxc"],
        5: ["tczyx"],
    }
    return ValueError(
        f"the axes of shape {shape} are ({names}), of which not all are known; name each with one "
        f"of t, c, z, y and x, as in --axes {' or --axes '.join(examples[rank])}"
    )


def completed(axes: Sequence[Axis], shape: Shape, letters: str | None) -> list[Axis]:
    """Give every axis a name and a kind. The user's `letters` overrule the input."""
    if not 2 <= len(shape) <= 5 or 0 in shape:
        raise ValueError(f"the shape is {shape}; OME-Zarr needs 2 to 5 axes, none empty")
    if letters is None and len(shape) == 2 and not any(axis.name for axis in axes):
        letters = "yx"
    if letters is None:
        if not all(axis.kind for axis in axes):
            raise _unknown(axes, shape)
        return list(axes)
    letters = letters.lower().replace(",", "")
    if not len(letters) == len(set(letters) & set("tczyx")) == len(shape):
        raise ValueError(
            f"--axes is {letters}; shape {shape} needs {len(shape)} different "
            "letters of t, c, z, y and x"
        )
    return [
        replace(axis, name=letter, kind=KIND_OF_NAME[letter])
        if axis.kind in (None, KIND_OF_NAME[letter])
        else named(letter)
        for axis, letter in zip(axes, letters, strict=True)
    ]


def stored_order(axes: Sequence[Axis]) -> list[int]:
    """Return the permutation that puts time first, then channels, then space."""
    places = [{"time": 0, "space": 2}.get(axis.kind or "", 1) for axis in axes]
    names = [str(axis.name) for axis in axes]
    has_room = places.count(0) <= 1 and places.count(1) <= 1 and places.count(2) in (2, 3)
    if not has_room or len(set(names)) < len(names):
        raise ValueError(
            f"the axes are {', '.join(names)}; OME-Zarr needs two or three of space, and at most "
            "one of time and one of channels; name them with --axes"
        )
    return sorted(range(len(axes)), key=places.__getitem__)
