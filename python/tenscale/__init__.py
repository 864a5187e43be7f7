"""Resize and unpool tensors, forward and backward, with the numbers of the library you name."""

from . import onnx, ops
from ._api.fused import resize_argmax, resize_labels, resize_threshold
from ._api.identify import identify
from ._api.preprocess import preprocess
from ._api.resize import resize, resize_backward, weights
from ._api.runtime import get_num_threads, info, methods, set_num_threads
from ._api.unpool import max_unpool, max_unpool_backward
from ._api.window import resize_window, source_window

__all__ = [
    "get_num_threads",
    "identify",
    "info",
    "max_unpool",
    "max_unpool_backward",
    "methods",
    "onnx",
    "ops",
    "preprocess",
    "resize",
    "resize_argmax",
    "resize_backward",
    "resize_labels",
    "resize_threshold",
    "resize_window",
    "set_num_threads",
    "source_window",
    "weights",
]
