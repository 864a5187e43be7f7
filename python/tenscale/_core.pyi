from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

class Layout:
    def __init__(
        self, dtype: str, shape: Sequence[int], strides: Sequence[int], gpu: int, /
    ) -> None: ...
    @property
    def dtype(self) -> str: ...
    @property
    def shape(self) -> list[int]: ...
    @property
    def strides(self) -> list[int]: ...
    def like(self, shape: Sequence[int], /) -> Layout: ...

class View:
    def __init__(self, address: int, layout: Layout, /) -> None: ...
    @property
    def layout(self) -> Layout: ...

class Context:
    def __init__(self, stream: int, /) -> None: ...
    @staticmethod
    def on_one_thread() -> Context: ...
    @staticmethod
    def on_torch_threads(function: int, /) -> Context: ...

class ResizeCall:
    def __init__(
        self, source: Layout, destination: Layout, options: ResizeOptions, backward: bool, /
    ) -> None: ...
    def run(self, source: int, destination: int, context: Context, /) -> None: ...

class ResizeOptions:
    def __init__(
        self,
        axes: Sequence[int],
        methods: Sequence[str],
        scale: Sequence[float],
        box: Sequence[tuple[float, float]],
        /,
        scale_sets_size: bool = True,
    ) -> None: ...

class InterpolateAttributes: ...
class OnnxResize: ...

class Match:
    methods: list[str]
    error: float
    fits: bool

def methods() -> dict[str, list[str]]: ...
def info() -> tuple[str, str, bool, list[str]]: ...
def set_num_threads(count: int, /) -> None: ...
def get_num_threads() -> int: ...
def resized_shape(
    shape: Sequence[int], options: ResizeOptions, size: Sequence[int], /
) -> list[int]: ...
def resize(
    source: View, destination: View, options: ResizeOptions, context: Context, /
) -> None: ...
def resize_backward(
    source: View, destination: View, options: ResizeOptions, context: Context, /
) -> None: ...
def weights(n: int, m: int, options: ResizeOptions, /) -> NDArray[np.float64]: ...
def unpooled_shape(
    shape: Sequence[int], axes: Sequence[int], size: Sequence[int], /
) -> list[int]: ...
def max_unpool(
    source: View,
    indices: View,
    destination: View,
    axes: Sequence[int],
    check: bool,
    all_valid: int,
    context: Context,
    /,
) -> None: ...
def max_unpool_backward(
    source: View,
    indices: View,
    destination: View,
    axes: Sequence[int],
    check: bool,
    all_valid: int,
    context: Context,
    /,
) -> None: ...
def interpolate_shape(shape: Sequence[int], attributes: InterpolateAttributes, /) -> list[int]: ...
def interpolate(
    source: View, destination: View, attributes: InterpolateAttributes, context: Context, /
) -> None: ...
def interpolate_grad(
    source: View, destination: View, attributes: InterpolateAttributes, context: Context, /
) -> None: ...
def translate_onnx(
    shape: Sequence[int], node: OnnxResize, /
) -> tuple[list[int], ResizeOptions]: ...
def identify(before: View, after: View, axes: Sequence[int], /) -> list[Match]: ...

class Window:
    def __init__(
        self, input_size: Sequence[int], size: Sequence[int], ranges: Sequence[tuple[int, int]], /
    ) -> None: ...

def source_window(window: Window, options: ResizeOptions, /) -> list[tuple[int, int]]: ...
def resize_window(
    block: View, destination: View, window: Window, options: ResizeOptions, context: Context, /
) -> None: ...
def resize_argmax(
    source: View, destination: View, axis: int, options: ResizeOptions, context: Context, /
) -> None: ...
def resize_threshold(
    source: View, destination: View, threshold: float, options: ResizeOptions, context: Context, /
) -> None: ...
def resize_labels(
    source: View,
    destination: View,
    window: Window | None,
    options: ResizeOptions,
    context: Context,
    /,
) -> None: ...

class PreprocessOptions:
    def __init__(
        self,
        size: Sequence[int],
        method: str,
        crop: Sequence[int],
        rescale: float,
        mean: Sequence[float],
        std: Sequence[float],
        /,
    ) -> None: ...
    def set_boxes(self, boxes: object, /) -> bool: ...

class Images:
    @staticmethod
    def exchanged(arrays: list[object], /) -> Images | None: ...
    def add(
        self, address: int, shape: Sequence[int], strides: Sequence[int], gpu: int, /
    ) -> None: ...
    def batch_layout(
        self, options: PreprocessOptions, channels_first: bool, dtype: str, /
    ) -> Layout: ...
    def preprocess(
        self, batch: View, options: PreprocessOptions, channels_first: bool, context: Context, /
    ) -> None: ...
