"""Photographs, drawings and animations, through Pillow."""

from .capacities import CAPACITIES
from .reader import read
from .writer import write

__all__ = ["CAPACITIES", "read", "write"]
