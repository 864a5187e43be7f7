"""Reads .npy files."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray


def is_npy(path: Path) -> bool:
    return path.suffix.lower() == ".npy"


def read_npy(path: Path) -> NDArray[Any]:
    """Map the file. Mapping cannot unpickle, so a file of Python objects is refused."""
    try:
        return np.asarray(np.lib.format.open_memmap(path, mode="r"))
    except (ValueError, EOFError) as error:
        raise ValueError(f"not a whole .npy file of plain numbers ({error})") from None
