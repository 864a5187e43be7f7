"""Resample tensors, forward and backward, with the numbers of the library you name."""

from . import onnx, ops
from ._api.fused import resize_argmax, resize_labels, resize_threshold
from ._api.identify import identify
from ._api.loss import resize_cross_entropy, resize_cross_entropy_backward
from ._api.pool import avg_pool, avg_pool_backward
from ._api.preprocess import preprocess
from ._api.resize import resize, resize_backward, weights
from ._api.runtime import get_num_threads, info, methods, set_num_threads
from ._api.sample import grid_sample, grid_sample_backward, roi_align, roi_align_backward
from ._api.unpool import max_unpool, max_unpool_backward
from ._api.window import resize_window, source_window

__all__ = [
    "avg_pool",
    "avg_pool_backward",
    "get_num_threads",
    "grid_sample",
    "grid_sample_backward",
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
    "resize_cross_entropy",
    "resize_cross_entropy_backward",
    "resize_labels",
    "resize_threshold",
    "resize_window",
    "roi_align",
    "roi_align_backward",
    "set_num_threads",
    "source_window",
    "weights",
]
