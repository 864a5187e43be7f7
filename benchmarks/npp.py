"""NPP's resize, through the C API of CUDA 13, on PyTorch's current stream."""

import ctypes
import math
import os
import warnings
from collections.abc import Iterator
from ctypes import Structure, c_int, c_uint, c_void_p
from functools import cache, partial

import torch
import torch.nn.functional as F
from torch import Tensor

from . import timing
from .timing import Call
from .workloads import Workload

DATA_TYPES = {torch.uint8: "8u", torch.float16: "16f", torch.float32: "32f"}
# From nppdefs.h, like the structures below.
INTERPOLATIONS = {"nearest": 1, "bilinear": 2, "bicubic": 4}
SUPER_SAMPLING = 8
MISALIGNED_WARNING = 10000
#: More launches than this would outlast the spinning kernel that hides the host's time.
MOST_SINGLE_CALLS = 128


def _ints(*names: str) -> list[tuple[str, type[c_int]]]:
    return [(name, c_int) for name in names]


class Size(Structure):
    _fields_ = _ints("width", "height")


class Rect(Structure):
    _fields_ = _ints("x", "y", "width", "height")


class ImageDescriptor(Structure):
    _fields_ = (("pData", c_void_p), ("nStep", c_int), ("oSize", Size))


class ResizeBatchCXR(Structure):
    _fields_ = (("pSrc", c_void_p), ("nSrcStep", c_int), ("pDst", c_void_p), ("nDstStep", c_int))


class ResizeBatchROI(Structure):
    _fields_ = (("oSrcRectROI", Rect), ("oDstRectROI", Rect))


class StreamContext(Structure):
    _fields_ = (
        ("hStream", c_void_p),
        *_ints("nCudaDeviceId", "nMultiProcessorCount"),
        *_ints("nMaxThreadsPerMultiProcessor", "nMaxThreadsPerBlock"),
        ("nSharedMemPerBlock", ctypes.c_size_t),
        *_ints("nCudaDevAttrComputeCapabilityMajor", "nCudaDevAttrComputeCapabilityMinor"),
        ("nStreamFlags", c_uint),
        ("nReserved0", c_int),
    )


@cache
def _library() -> ctypes.CDLL | None:
    toolkit = os.environ.get("CUDA_HOME", "/usr/local/cuda")
    for path in ("libnppig.so.13", f"{toolkit}/lib64/libnppig.so.13"):
        try:
            return ctypes.CDLL(path)
        except OSError:
            continue
    return None


def version() -> str | None:
    """Return None if NPP is not installed."""
    if not (library := _library()):
        return None
    library.nppGetLibVersion.restype = ctypes.POINTER(c_int)
    return ".".join(map(str, library.nppGetLibVersion()[:3]))


def _context() -> StreamContext:
    index, stream = torch.cuda.current_device(), torch.cuda.current_stream().cuda_stream
    device = torch.cuda.get_device_properties(index)
    return StreamContext(
        hStream=stream,
        nCudaDeviceId=index,
        nMultiProcessorCount=device.multi_processor_count,
        nMaxThreadsPerMultiProcessor=device.max_threads_per_multi_processor,
        # These two are the same on every GPU that CUDA 13 supports.
        nMaxThreadsPerBlock=1024,
        nSharedMemPerBlock=48 << 10,
        nCudaDevAttrComputeCapabilityMajor=device.major,
        nCudaDevAttrComputeCapabilityMinor=device.minor,
        # All of PyTorch's streams but the default one are non-blocking.
        nStreamFlags=1 if stream else 0,
    )


def _call(name: str, *arguments: object) -> None:
    """Tensors are passed by address. Being arguments keeps them alive in a partial."""
    plain = (c_void_p(a.data_ptr()) if isinstance(a, Tensor) else a for a in arguments)
    if (status := getattr(_library(), name)(*plain)) not in (0, MISALIGNED_WARNING):
        raise RuntimeError(f"{name} returned {status}")


class Images:
    """A dense tensor as NPP's images: its samples if channels are last, or else its planes."""

    def __init__(self, x: Tensor, channels_last: bool) -> None:
        height, width = x.shape[2:]
        self.size, self.rect = Size(width, height), Rect(0, 0, width, height)
        self.channels = x.shape[1] if channels_last else 1
        self.step = width * self.channels * x.element_size()
        self.addresses = range(x.data_ptr(), x.data_ptr() + x.nbytes, height * self.step)

    def descriptors(self) -> list[Structure]:
        return [ImageDescriptor(address, self.step, self.size) for address in self.addresses]


def _entry_points(work: Workload, x: Tensor, y: Tensor) -> Iterator[tuple[str, Call]]:
    """Yield each way to ask NPP for this resize. Uploading its lists is not part of the time."""

    def upload(items: list[Structure]) -> Tensor:
        return torch.frombuffer(bytearray().join(map(bytes, items)), dtype=torch.uint8).to(x.device)

    old, new = Images(x, work.channels_last), Images(y, work.channels_last)
    pairs = list(zip(old.addresses, new.addresses, strict=True))
    count, context = len(pairs), _context()
    pixel = f"{DATA_TYPES[x.dtype]}_C{old.channels}R"
    # A box filter has fewer taps than the row's, but is NPP's only one that reads every pixel.
    mode = SUPER_SAMPLING if work.antialias else INTERPOLATIONS[work.mode]

    if count > 1 and x.dtype != torch.float16:
        name = f"nppiResizeBatch_{pixel}_Ctx"
        batch = upload([ResizeBatchCXR(a, old.step, b, new.step) for a, b in pairs])
        geometry = old.size, old.rect, new.size, new.rect
        yield name, partial(_call, name, *geometry, mode, batch, count, context)
    if count > 1:
        name = f"nppiResizeBatch_{pixel}_Advanced_Ctx"
        regions: list[Structure] = [ResizeBatchROI(old.rect, new.rect)] * count
        lists = map(upload, (old.descriptors(), new.descriptors(), regions))
        yield name, partial(_call, name, *work.output[::-1], *lists, count, mode, context)
    # NPP's manual advises against batches of large images.
    if count <= MOST_SINGLE_CALLS:
        name = f"nppiResize_{pixel}_Ctx"
        source, result = ((side.step, side.size, side.rect) for side in (old, new))
        calls = [
            partial(_call, name, c_void_p(a), *source, c_void_p(b), *result, mode, context)
            for a, b in pairs
        ]
        yield name, lambda: [call() for call in calls]


def _check(work: Workload, call: Call, x: Tensor, y: Tensor) -> None:
    """Overwrite x with ramps, on which all filters agree, and compare y with PyTorch's result."""
    rows, columns = (torch.arange(length, device=x.device) / length for length in work.input)
    levels = 0.2 + 0.2 * torch.rand(*x.shape[:2], 1, 1, device=x.device)
    white = 1 if work.has_gradient else 255
    x.copy_(white * (levels + 0.2 * rows[:, None] + 0.4 * columns))
    y.zero_()
    call()
    error = (y - F.interpolate(x.float(), work.output, mode="bilinear")).abs_() / white
    # Conventions differ at the border, and elsewhere by up to a pixel of the coarser grid.
    top, left = (math.ceil(new / old) + 1 for old, new in zip(work.input, work.output, strict=True))
    height, width = map(min, work.input, work.output)
    worst = error[..., top:-top, left:-left].max().item()
    if not worst <= 0.2 / height + 0.4 / width + 2 / 255:
        raise RuntimeError(f"its result is off by {worst:.3f} of the range")


def forward(work: Workload, x: Tensor) -> Call | None:
    """Return the fastest entry point among those whose result is right."""
    if work.op != "resize" or len(work.input) != 2 or min(work.input) < 2:
        return None
    if work.dtype not in DATA_TYPES or (work.channels_last and work.channels not in (1, 3, 4)):
        return None
    source, result = torch.empty_like(x), work.random(work.output, x.device.type)
    calls = []
    for name, call in _entry_points(work, source, result):
        try:
            _check(work, call, source, result)
            calls.append(call)
        except RuntimeError as error:
            warnings.warn(f"{name} is left out of {work.name}: {error}", stacklevel=1)
    if not calls:
        return None
    source.copy_(x)
    fastest = min(calls, key=timing.gpu_seconds)
    # NPP has only the addresses of the two tensors, so the call must hold them.
    return lambda: (fastest(), source, result)
