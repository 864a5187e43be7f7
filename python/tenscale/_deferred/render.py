"""Computes recipes, with one call of the core for all pieces that are resized and scaled alike."""

import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import product
from math import prod
from typing import Any

import numpy as np

from .._api.images import Images
from .._api.preprocess import Placement, pixel_options, place
from .pieces import CHANNEL, COLUMN, FRAME, ROW, Piece, Source
from .recipe import Recipe, joined, of_source
from .sources import is_rgb_picture, pixels_on, uploaded

#: A (size, stride) in the result.
Loop = tuple[int, int]
_MOST_LEVELS = 3
#: A flip is already in the signs of the strides.
_UNFLIPPED = (False, False)


def render(recipes: Sequence[Recipe], device: str) -> list[Any]:
    """Return row-major NumPy arrays if `device` is "cpu", and else PyTorch tensors."""
    sources = dict.fromkeys(p.source for recipe in recipes for p in recipe.pieces if p.source)
    _provide([source.parent or source for source in sources], device)
    return [_written(recipe, device) for recipe in recipes]


def _provide(sources: Sequence[Source], device: str) -> None:
    """Give each source its pixels. Resized ones are made together, a generation at a time."""
    missing = [source for source in dict.fromkeys(sources) if device not in source.pixels]
    if parents := [source.parent for source in missing if source.parent]:
        _provide(parents, device)
    if device != "cpu":
        pictures = [s for s in missing if device not in s.pixels and is_rgb_picture(s.given)]
        for source, pixels in zip(
            pictures, uploaded([s.given for s in pictures], device), strict=True
        ):
            source.pixels[device] = pixels
    resized = []
    for source in missing:
        if device in source.pixels:
            continue
        if source.parent:
            resized.append(source)
        elif isinstance(source.given, Recipe):
            source.pixels[device] = render([source.given], device)[0].reshape(source.shape)
        else:
            source.pixels[device] = pixels_on(source.given, device)
    if resized:
        memory = _written(joined([of_source(s, [prod(s.shape)]) for s in resized], 0), device)
        for source in resized:
            count = prod(source.shape)
            source.pixels[device], memory = memory[:count].reshape(source.shape), memory[count:]


def _written(recipe: Recipe, device: str) -> Any:
    result = _with_constants(recipe, device)
    calls: dict[Any, tuple[dict[Any, int], list[Placement]]] = defaultdict(lambda: ({}, []))
    for piece in recipe.pieces:
        if (source := piece.source) is None:
            continue
        # A source whose bytes exist is copied, and not resized again.
        holder, method, box, skipped = source, "nearest", None, 0
        if source.parent and device not in source.pixels:
            holder, method, box = source.parent, source.method, source.box
            skipped = source.first_frame
        size = (source.shape[ROW], source.shape[COLUMN])
        for frame, first, stop, fields in _placements(piece, size, box):
            images, placements = calls[method, piece.scale[first:stop], piece.shift[first:stop]]
            image = images.setdefault((holder, skipped + frame, first, stop), len(images))
            placements.append(Placement(image, *fields))
    for (method, scale, shift), (images, placements) in calls.items():
        arrays = [holder.pixels[device][frame, first:stop] for holder, frame, first, stop in images]
        if recipe.dtype == "uint8":
            options = pixel_options(method)
        else:
            mean = [-term / factor for term, factor in zip(shift, scale, strict=True)]
            options = pixel_options(method, 1.0, mean, [1 / factor for factor in scale])
        place(Images(arrays, "CHW", None), placements, options, recipe.shape, recipe.dtype, result)
    return result


def _with_constants(recipe: Recipe, device: str) -> Any:
    """Return a new array that lacks only the images."""
    fills: list[Piece] = []
    filled_until, has_zeros = 0, False
    for piece in recipe.pieces:
        if piece.source:
            continue
        # Zeros come with the memory, unless they overwrite another constant.
        if piece.shift[0] == 0 and piece.offset >= filled_until:
            has_zeros = True
        else:
            fills.append(piece)
            filled_until = max(filled_until, piece.end)
    result: Any
    if device == "cpu":
        result = (np.zeros if has_zeros else np.empty)(recipe.shape, recipe.dtype)
    else:
        torch = sys.modules["torch"]
        allocate = torch.zeros if has_zeros else torch.empty
        result = allocate(recipe.shape, dtype=getattr(torch, recipe.dtype), device=device)
    for fill in fills:
        sizes = [level.size for level in reversed(fill.levels)]
        strides = [level.stride for level in reversed(fill.levels)]
        if device == "cpu":
            start, in_bytes = fill.offset * result.itemsize, [s * result.itemsize for s in strides]
            np.ndarray(sizes, result.dtype, result, start, in_bytes).fill(fill.shift[0])
        else:
            result.as_strided(sizes, strides, fill.offset).fill_(fill.shift[0])
    return result


def _placements(
    piece: Piece, resized: tuple[int, int], box: Any
) -> Iterator[tuple[int, int, int, Any]]:
    """Yield a frame, a span of channels, and the fields of a Placement that follow its image.

    The core runs the levels that walk through neighbouring rows, columns and channels, and one that
    repeats. Each turn of the other levels is a placement of its own.
    """
    origin, offset = list(piece.origin), piece.offset
    forward = []
    for size, stride, axis, step in piece.merged().levels:
        if step < 0:
            origin[axis] += (size - 1) * step
            offset += (size - 1) * stride
        forward.append((abs(step), axis, size, -stride if step < 0 else stride))
    nests: list[list[Loop]] = [[], [], [], []]
    lengths = [1, 1, 1, 1]
    copies, others = (1, 0), []
    for step, axis, size, stride in sorted(forward):
        room = {FRAME: 0, CHANNEL: 1}.get(axis, _MOST_LEVELS)
        if step == 0 and copies[0] == 1:
            copies = (size, stride)
        elif step == lengths[axis] and len(nests[axis]) < room:
            nests[axis].insert(0, (size, stride))
            lengths[axis] *= size
        else:
            others.append([(axis, turn * step, turn * stride) for turn in range(size)])
    _, channels, rows, columns = (nest or [(1, 1)] for nest in nests)
    for turns in product(*others):
        start, distance = origin.copy(), offset
        for axis, steps, strides in turns:
            start[axis] += steps
            distance += strides
        window = (start[ROW], start[COLUMN], lengths[ROW], lengths[COLUMN])
        fields = (resized, window, distance, rows, columns, channels[0][1], box, _UNFLIPPED, copies)
        yield start[FRAME], start[CHANNEL], start[CHANNEL] + lengths[CHANNEL], fields
