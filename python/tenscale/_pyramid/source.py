"""An input array, described so that any process can read a part of it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .axes import Axis

Window = tuple[slice, ...]


@dataclass(frozen=True)
class Source:
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    #: The shape that is cheapest to read at once: a chunk, a tile, a strip or a row.
    grain: tuple[int, ...]
    axes: list[Axis]
    #: Opens the file anew on each call, so it can be pickled and keeps no pages mapped.
    read: Callable[[Window], NDArray[Any]]
    #: OME-Zarr attributes that hold for the pyramid too, such as the channels' colours.
    attributes: dict[str, Any] = field(default_factory=dict)
