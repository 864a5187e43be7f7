"""oneDNN's resampling primitive on one thread, through the C API of version 3.

The library is the file that ONEDNN_LIBRARY names, or else a libdnnl.so.3 in Python's prefix or on
the loader's path. It must be a build for OpenMP, such as conda-forge's `onednn=*=omp*`.
"""

import ctypes
import os
import sys
import weakref
from ctypes import byref, c_int, c_int64, c_void_p
from functools import cache

import torch
import torch.nn.functional as F
from torch import Tensor

from .timing import Call
from .workloads import Workload

# From dnnl_types.h and dnnl_common_types.h.
UNIMPLEMENTED, CPU_ENGINE, IN_ORDER, FORWARD_TRAINING = 3, 1, 1, 64
NEAREST, LINEAR = 0x2FFF0, 0x2FFF1
SRC, DST, DIFF_SRC, DIFF_DST = 1, 17, 129, 145
DATA_TYPES = {torch.float16: 1, torch.bfloat16: 2, torch.float32: 3, torch.uint8: 6}
Dims = c_int64 * 12

ENVIRONMENT = (ctypes.c_char_p * (len(os.environb) + 1))(*map(b"=".join, os.environb.items()))


class Argument(ctypes.Structure):
    _fields_ = (("role", c_int), ("memory", c_void_p))


@cache
def _library() -> ctypes.CDLL | None:
    # Paddle's copy has the same name, and PyTorch's exports some of the same symbols. In a linker
    # namespace of its own this one meets neither, and has its own OpenMP to limit.
    libc, new_namespace = ctypes.CDLL(None), ctypes.c_long(-1)
    libc.dlmopen.restype, libc.dlerror.restype = c_void_p, ctypes.c_char_p
    named = os.environ.get("ONEDNN_LIBRARY")
    for path in [named] if named else [f"{sys.prefix}/lib/libdnnl.so.3", "libdnnl.so.3"]:
        if handle := libc.dlmopen(new_namespace, os.fsencode(path), os.RTLD_NOW):
            library = ctypes.CDLL(path, handle=handle)
            # Its C library points at our environment, which moves when Paddle's import adds to it.
            c_void_p.in_dll(library, "environ").value = ctypes.addressof(ENVIRONMENT)
            library.omp_set_num_threads(1)
            return library
        if named:
            raise OSError(f"ONEDNN_LIBRARY: {libc.dlerror().decode()}")
    return None


def version() -> str | None:
    """Return None if oneDNN is not installed."""
    if not (library := _library()):
        return None
    library.dnnl_version.restype = ctypes.POINTER(c_int)
    return ".".join(map(str, library.dnnl_version()[:3]))


def _call(name: str, *arguments: object) -> None:
    if status := getattr(_library(), f"dnnl_{name}")(*arguments):
        error = NotImplementedError if status == UNIMPLEMENTED else RuntimeError
        raise error(f"dnnl_{name} returned {status}")


def _create(kind: str, *arguments: object, by: str = "") -> c_void_p:
    """Return a handle that is destroyed with its Python object."""
    handle = c_void_p()
    _call(by or f"{kind}_create", byref(handle), *arguments)
    weakref.finalize(handle, _call, f"{kind}_destroy", c_void_p(handle.value))
    return handle


@cache
def _engine_and_stream() -> tuple[c_void_p, c_void_p]:
    engine = _create("engine", CPU_ENGINE, ctypes.c_size_t(0))
    return engine, _create("stream", engine, IN_ORDER)


def _layout(x: Tensor) -> c_void_p:
    description = x.ndim, Dims(*x.shape), DATA_TYPES[x.dtype], Dims(*x.stride())
    return _create("memory_desc", *description, by="memory_desc_create_with_strides")


class Resampling:
    """Resizes x into y, or backward gathers y into x. Making it is not part of the time."""

    def __init__(self, algorithm: int, x: Tensor, y: Tensor, backward: bool) -> None:
        engine, self.stream = _engine_and_stream()
        layouts = _layout(x), _layout(y)
        how = algorithm, None, *layouts
        maker = "resampling_{}_primitive_desc_create".format
        plan = _create("primitive_desc", engine, FORWARD_TRAINING, *how, None, by=maker("forward"))
        if backward:
            plan = _create("primitive_desc", engine, *how, plan, None, by=maker("backward"))
        self.primitive = _create("primitive", plan)
        self.tensors = x, y
        self.memories = [
            _create("memory", layout, engine, c_void_p(tensor.data_ptr()))
            for layout, tensor in zip(layouts, self.tensors, strict=True)
        ]
        roles = (DIFF_SRC, DIFF_DST) if backward else (SRC, DST)
        self.arguments = (Argument * 2)(*map(Argument, roles, self.memories))

    def __call__(self) -> None:
        _call("primitive_execute", self.primitive, self.stream, 2, self.arguments)
        _call("stream_wait", self.stream)


def _expected(work: Workload, x: Tensor, y: Tensor, backward: bool) -> Tensor:
    """Return PyTorch's result in oneDNN's convention, which is always that of half pixels."""
    leaf = x.detach().float().requires_grad_(backward)
    mode = "nearest-exact" if work.mode == "nearest" else work.mode
    resized = F.interpolate(leaf, work.output, mode=mode)
    return torch.autograd.grad(resized, leaf, y.float())[0] if backward else resized


def _checked(work: Workload, x: Tensor, backward: bool) -> Call | None:
    if work.op != "resize" or work.antialias or work.mode == "bicubic":
        return None
    y = work.random(work.output, "cpu")
    try:
        call = Resampling(NEAREST if work.mode == "nearest" else LINEAR, x, y, backward)
    except NotImplementedError:
        # The half types need instructions that the CPU may lack.
        return None
    call()
    torch.testing.assert_close(
        (x if backward else y).float(),
        _expected(work, x, y, backward),
        rtol=max(torch.finfo(x.dtype).eps, 1e-3) if work.has_gradient else 0,
        atol=1e-3 if work.has_gradient else 0.6,
        msg=lambda text: f"oneDNN on {work.name}: {text}",
    )
    return call


def forward(work: Workload, x: Tensor) -> Call | None:
    return _checked(work, x, backward=False)


def backward(work: Workload, x: Tensor) -> Call | None:
    return _checked(work, torch.zeros_like(x), backward=True) if work.has_gradient else None
