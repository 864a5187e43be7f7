"""The size of an unpooled tensor, by the rule that PyTorch and Paddle share."""

from collections.abc import Sequence
from typing import Any


def unpooled_size(
    lengths: Sequence[Any],
    kernel: Sequence[int],
    stride: Sequence[int],
    padding: Sequence[int],
    given: Sequence[Any] | None,
) -> tuple[Any, ...]:
    """Raise ValueError for a size that they refuse. Lengths may be symbols."""
    count = len(lengths)
    usual = [
        (n - 1) * step + width - 2 * pad
        for n, width, step, pad in zip(lengths, kernel, stride, padding, strict=True)
    ]
    size = tuple(usual if given is None else given[2:] if len(given) == count + 2 else given)
    for m, n, step in zip(size, usual, stride, strict=True):
        if not (m > 0 and n - step < m < n + step):
            raise ValueError(f"output_size is {size}; it must be within a stride of {usual}")
    return size
