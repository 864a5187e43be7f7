"""A .npy file as a source."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._npy import read_npy
from .axes import Axis
from .source import Source, Window


def _read(path: Path, window: Window) -> NDArray[Any]:
    return np.array(read_npy(path)[window])


def open_npy(path: Path) -> Source:
    array = read_npy(path)
    row = [
        length if stride == array.itemsize else 1
        for length, stride in zip(array.shape, array.strides, strict=True)
    ]
    return Source(array.shape, array.dtype, tuple(row), [Axis()] * array.ndim, partial(_read, path))
