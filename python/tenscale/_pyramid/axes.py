"""What an image's axes mean, and the order that OME-Zarr wants them in."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from .._api.arguments import MOST_CHANNELS

KIND_OF_NAME = {
    **dict.fromkeys(["t", "time"], "time"),
    **dict.fromkeys(["c", "channel", "channels", "band", "bands"], "channel"),
    **dict.fromkeys(["z", "y", "x", "lat", "lon", "latitude", "longitude"], "space"),
}


@dataclass(frozen=True)
class Axis:
    """An axis, as far as the input describes it. `offset` is the centre of the first pixel."""

    name: str | None = None
    kind: str | None = None
    unit: str | None = None
    scale: float = 1.0
    offset: float = 0.0


def named(name: str | None) -> Axis:
    return Axis(name, KIND_OF_NAME.get((name or "").lower()))


def _usual_letters(axes: Sequence[Axis], shape: Sequence[int]) -> str:
    """Assume OME-Zarr's order, unless the names or a short axis speak against it."""
    letters = "tczyx"[-len(shape) :]
    ends = [shape[0], shape[-1]] if len(shape) == 3 else [shape[-1]]
    may_be_channels = len(shape) > 2 and min(ends) <= MOST_CHANNELS
    disagrees = any(
        axis.kind and axis.kind != KIND_OF_NAME[letter]
        for axis, letter in zip(axes, letters, strict=True)
    )
    if may_be_channels or disagrees:
        others = "tzyx"[1 - len(shape) :]
        examples = dict.fromkeys([letters, "cyx" if len(shape) == 3 else letters, f"{others}c"])
        raise ValueError(
            f"the axes of shape {tuple(shape)} are ambiguous; name each with one of t, c, z, y "
            f"and x, as in --axes {' or --axes '.join(examples)}"
        )
    return letters


def completed(axes: Sequence[Axis], shape: Sequence[int], letters: str | None) -> list[Axis]:
    """Give every axis a name and a kind. The user's `letters` overrule the input."""
    if not 2 <= len(shape) <= 5 or 0 in shape:
        raise ValueError(f"the shape is {tuple(shape)}; OME-Zarr needs 2 to 5 axes, none empty")
    if letters is not None:
        letters = letters.lower().replace(",", "")
        if not len(letters) == len(set(letters) & set("tczyx")) == len(shape):
            raise ValueError(
                f"--axes is {letters}; shape {tuple(shape)} needs {len(shape)} different "
                "letters of t, c, z, y and x"
            )
        return [
            replace(axis, name=letter) if axis.kind == KIND_OF_NAME[letter] else named(letter)
            for axis, letter in zip(axes, letters, strict=True)
        ]
    if all(axis.kind for axis in axes):
        return list(axes)
    return [
        replace(axis, name=axis.name or letter, kind=KIND_OF_NAME[letter])
        for axis, letter in zip(axes, _usual_letters(axes, shape), strict=True)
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
