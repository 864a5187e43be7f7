"""TIFF and its dialects, through tifffile. Importing this needs the `files` extra."""

from .reader import read
from .writer import write

__all__ = ["read", "write"]
