"""PyTorch's interpolate and max_unpool functions, run by tenscale."""

from ._functional import disable, enable, interpolate, max_unpool1d, max_unpool2d, max_unpool3d

__all__ = ["disable", "enable", "interpolate", "max_unpool1d", "max_unpool2d", "max_unpool3d"]
