"""nnU-Net's resampling of images and logits, whose first axis holds the channels."""

import operator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._api.arguments import integers
from .._drop_in.reshaping import resized_to, working_type


def spline(order: int) -> str:
    return f"scipy.zoom,order={operator.index(order)},mode=nearest,grid_mode"


@dataclass(frozen=True)
class Resampling:
    """A resize within slices and then one across them. Without `z`, the volume is one slice."""

    #: The result's shape, channels included.
    shape: tuple[int, ...]
    order: int
    #: The axis of thick slices, counted from the end.
    z: int | None
    order_z: int

    @classmethod
    def of(
        cls, data: NDArray[Any], new_shape: Any, order: int, axis: int | None, order_z: int
    ) -> "Resampling":
        shape = (len(data), *integers("new_shape", new_shape))
        if data.ndim != 4 or len(shape) != 4:
            raise ValueError(f"the shapes {data.shape} and {shape} must have four axes")
        if axis is None:
            return cls(shape, order, None, 0)
        return cls(shape, order, (-3, -2, -1)[axis], order_z)

    @property
    def slice_axes(self) -> tuple[int, ...]:
        return tuple(axis for axis in (-3, -2, -1) if axis != self.z)

    def shape_between(self, data: NDArray[Any]) -> tuple[int, ...]:
        """Return the shape after the resize within slices."""
        return tuple(data.shape[a] if a == self.z else self.shape[a] for a in range(-4, 0))

    def across_slices(self, x: NDArray[Any], dtype: np.dtype[Any]) -> NDArray[Any]:
        shape = self.shape[-x.ndim :]
        if x.shape == shape:
            return x.astype(dtype, copy=False)
        return resized_to(x, shape, spline(self.order_z), dtype.name)


def resample_image(data: NDArray[Any], how: Resampling, dtype: np.dtype[Any]) -> NDArray[Any]:
    """Each slice of each channel is clipped to its own range."""
    types = (data.dtype.name, dtype.name)
    between = working_type(*types) if how.order > 1 or how.order_z else dtype.name
    slices = resized_to(data, how.shape_between(data), spline(how.order), between)
    # Lower orders do not overshoot.
    if how.order > 1:
        low, high = (f.reduce(data, how.slice_axes, keepdims=True) for f in (np.fmin, np.fmax))
        slices.clip(low, high, out=slices)
    return how.across_slices(slices, dtype)
