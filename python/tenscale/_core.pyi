from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

version: str

class OutOfMemory(RuntimeError): ...

def methods() -> dict[str, list[str]]: ...
def info() -> tuple[str, bool, list[str]]: ...
def set_num_threads(count: int, /) -> None: ...
def get_num_threads() -> int: ...

class Layout:
    def __init__(
        self, dtype: str, shape: Sequence[int], strides: Sequence[int], gpu: int, /
    ) -> None: ...
    @property
    def element_bytes(self) -> int: ...
    @property
    def shape(self) -> list[int]: ...
    @property
    def strides(self) -> list[int]: ...

def memory_order(
    shape: Sequence[int], strides: Sequence[int], new_shape: Sequence[int], /
) -> list[int]: ...
def prefer_huge_pages(address: int, size: int, /) -> None: ...
def knobs(group: str, /) -> dict[str, float]: ...
def set_knobs(group: str, values: dict[str, float], /) -> None: ...

class View:
    def __init__(self, address: int, layout: Layout, /) -> None: ...

class Context:
    def __init__(self, stream: int, /) -> None: ...
    @staticmethod
    def on_one_thread() -> Context: ...
    @staticmethod
    def on_torch_threads(function: int, /) -> Context: ...

def check_gpu(gpu: int, /) -> None: ...
def order_streams(earlier: Context, later: Context, gpu: int, /) -> None: ...

class ResizeOptions:
    def __init__(
        self,
        axes: Sequence[int],
        methods: Sequence[str],
        scale: Sequence[float],
        box: Sequence[tuple[float, float]],
        /,
        scale_sets_size: bool = True,
        via: Sequence[int] = (),
        crop: Sequence[tuple[int, int]] = (),
    ) -> None: ...

class Window:
    def __init__(
        self, input_size: Sequence[int], size: Sequence[int], ranges: Sequence[tuple[int, int]], /
    ) -> None: ...

def resized_shape(
    shape: Sequence[int], options: ResizeOptions, size: Sequence[int], /
) -> list[int]: ...
def weights(n: int, m: int, options: ResizeOptions, /) -> NDArray[np.float64]: ...
def source_window(window: Window, options: ResizeOptions, /) -> list[tuple[int, int]]: ...
def unpooled_shape(
    shape: Sequence[int], axes: Sequence[int], size: Sequence[int], /
) -> list[int]: ...
def sampled_shape(shape: Sequence[int], grid_shape: Sequence[int], /) -> list[int]: ...

_Layouts = Sequence[Layout]

class Call:
    @staticmethod
    def resize(layouts: _Layouts, options: ResizeOptions, backward: bool, /) -> Call: ...
    @staticmethod
    def window(layouts: _Layouts, options: ResizeOptions, window: Window, /) -> Call: ...
    @staticmethod
    def argmax(layouts: _Layouts, options: ResizeOptions, axis: int, /) -> Call: ...
    @staticmethod
    def threshold(layouts: _Layouts, options: ResizeOptions, threshold: float, /) -> Call: ...
    @staticmethod
    def labels(layouts: _Layouts, options: ResizeOptions, window: Window | None, /) -> Call: ...
    @staticmethod
    def unpool(
        layouts: _Layouts, axes: Sequence[int], check: bool, wait: bool, backward: bool, /
    ) -> Call: ...
    @staticmethod
    def loss(
        layouts: _Layouts,
        methods: Sequence[str],
        has_weight: bool,
        ignore_index: int,
        reduction: int,
        label_smoothing: float,
        check: bool,
        wait: bool,
        backward: bool,
        /,
    ) -> Call: ...
    @staticmethod
    def grid(
        layouts: _Layouts,
        mode: int,
        padding: int,
        align_corners: bool,
        wanted: tuple[bool, bool] | None,
        /,
    ) -> Call: ...
    @staticmethod
    def roi(
        layouts: _Layouts, scale: float, sampling_ratio: int, aligned: bool, backward: bool, /
    ) -> Call: ...
    def run(self, addresses: Sequence[int], context: Context, /) -> None: ...

class InterpolateAttributes: ...
class OnnxResize: ...

#: The result's shape, and the axes, methods, scale and box.
_Translation = tuple[list[int], list[int], list[str], list[float], list[tuple[float, float]]]

def translate_interpolate(
    shape: Sequence[int], attributes: InterpolateAttributes, /
) -> _Translation: ...
def translate_avg_pool(
    shape: Sequence[int],
    axes: Sequence[int],
    kernel: Sequence[int],
    stride: Sequence[int],
    padding: Sequence[int],
    ceil_mode: bool,
    count_include_pad: bool,
    divisor: int | None,
    /,
) -> _Translation: ...
def translate_onnx(shape: Sequence[int], node: OnnxResize, /) -> _Translation: ...

class Match:
    methods: list[str]
    error: float
    fits: bool

def identify(before: View, after: View, axes: Sequence[int], /) -> list[Match]: ...

class PixelOptions:
    def __init__(
        self, method: str, rescale: float, *mean_std_pad_fill: Sequence[float]
    ) -> None: ...

class PreprocessOptions:
    def __init__(
        self,
        pixels: PixelOptions,
        size: Sequence[int],
        crop: Sequence[int],
        max_size: int | None,
        letterbox: bool,
        anchor: int,
        flips: Sequence[bool],
        vertical_flips: Sequence[bool],
        /,
    ) -> None: ...
    def set_boxes(self, boxes: object, /) -> bool: ...

class Images:
    def __init__(self, has_channels_first: bool | None, /) -> None: ...
    @staticmethod
    def exchanged(arrays: list[object], has_channels_first: bool | None, /) -> Images | None: ...
    def add(
        self, address: int, shape: Sequence[int], strides: Sequence[int], gpu: int, /
    ) -> None: ...
    def mappings(self, options: PreprocessOptions, /) -> list[list[float]]: ...
    def place(
        self, result: View, placements: Sequence[object], options: PixelOptions, context: Context, /
    ) -> None: ...
    def batch_layout(
        self, options: PreprocessOptions, channels_first: bool, dtype: str, /
    ) -> Layout: ...
    def preprocess(
        self, batch: View, options: PreprocessOptions, channels_first: bool, context: Context, /
    ) -> None: ...
