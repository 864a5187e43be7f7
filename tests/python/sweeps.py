"""Seeded shapes for comparisons with other libraries."""

from dataclasses import dataclass, field

import numpy as np


@dataclass
class Case:
    rng: np.random.Generator = field(repr=False)
    input: tuple
    size: tuple
    #: Set in a third of the cases. `size` is then unused.
    scale: tuple | None

    def floats(self, *shape):
        return self.rng.random(shape, dtype=np.float32)

    def bytes(self, *shape):
        """Noise, or black and white, which makes filters overshoot."""
        if self.rng.random() < 0.3:
            return self.rng.integers(0, 2, shape, dtype=np.uint8) * np.uint8(255)
        return self.rng.integers(0, 256, shape, dtype=np.uint8)

    @property
    def target(self):
        return {"scale": self.scale} if self.scale else {"size": self.size}


def _lengths(rng, longest):
    n, m = (int(length) for length in rng.integers(2, longest, 2))
    kind = rng.integers(12)
    return {0: (1, m), 1: (n, 1), 2: (n, n), 3: (n, 2 * n), 4: (2 * m, m)}.get(kind, (n, m))


def cases(axes, count=200, scales=True):
    """Enlarging, shrinking and mixed; lengths of 1 and in the thousands; sizes and scales."""
    for seed in range(count):
        rng = np.random.default_rng(seed)
        longest = [{1: 300, 2: 48, 3: 12}[axes]] * axes
        if seed % 8 == 7:
            longest = [5] * axes
            longest[rng.integers(axes)] = 3000
        size, new_size = zip(*(_lengths(rng, most) for most in longest), strict=True)
        if seed % 25 == 24:
            size = tuple(m * int(rng.integers(2, 4 if seed % 2 else 3)) for m in new_size)
        scale = None
        if scales and seed % 3 == 2:
            scale = tuple(
                round((m + 0.05 + 0.9 * rng.random()) / n, 6)
                if rng.random() < 0.8
                else (m + 1e-9) / n
                for n, m in zip(size, new_size, strict=True)
            )
        yield Case(rng, size, new_size, scale)
