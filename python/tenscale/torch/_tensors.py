"""PyTorch's tensors, as the core reads and writes them."""

import ctypes
from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path

import torch
from torch import Tensor
from torch.autograd import forward_ad

from .. import _core
from .._arrays.layout import CPU, Layout, Order, Shape
from .._arrays.library import Allocator, Library, RawLayout
from .._arrays.threads import ONE_THREAD, OWN_POOL, is_forked_child
from . import _private
from ._private import dispatch_modes, has_storage, in_torch_func, is_jit_tracing

PLAIN = (Tensor, torch.nn.Parameter)


def has_plain_dispatch(x: Tensor) -> bool:
    return type(x).__torch_dispatch__ is Tensor.__torch_dispatch__


def have_values(tensors: Sequence[Tensor]) -> bool:
    """Tell whether their values lie at their addresses, and nothing is recording their use."""
    if dispatch_modes() or is_jit_tracing() or in_torch_func():
        return False
    for x in tensors:
        if not ((type(x) in PLAIN or has_plain_dispatch(x)) and has_storage(x) and x.data_ptr()):
            return False
    return True


def check_dense(x: Tensor) -> None:
    if x.layout != torch.strided or x.is_nested:
        raise TypeError("a tensor is sparse or nested; it must be a dense one")


@cache
def _shared_threads() -> _core.Context:
    library = ctypes.CDLL(str(Path(torch.__path__[0]) / "lib" / "libtorch_cpu.so"))
    function = getattr(library, "torch_parallel_for", None)
    if function is None:  # Before PyTorch 2.10.
        return OWN_POOL
    return _core.Context.on_torch_threads(ctypes.cast(function, ctypes.c_void_p).value or 0)


def _allocate_on_gpu(shape: Shape, strides: Shape, dtype: torch.dtype, gpu: int) -> Tensor:
    if gpu == _private.current_gpu():
        return _private.empty_on_current_gpu(shape, strides, dtype)
    with torch.cuda.device(gpu):
        return _private.empty_on_current_gpu(shape, strides, dtype)


class Tensors(Library):
    """This part knows nothing of gradients and graphs, which `_library.Torch` adds."""

    name = "PyTorch"
    out_of_memory = torch.OutOfMemoryError

    def describe(self, x: Tensor) -> RawLayout:
        if not (x.is_cpu or x.is_cuda):
            raise ValueError(f"a tensor is on {x.device}; it must be on the CPU or on CUDA")
        return x.dtype, x.shape, x.stride(), x.get_device()

    def address(self, x: Tensor) -> int:
        return x.data_ptr()

    def shape(self, x: Tensor) -> Shape:
        check_dense(x)
        # Under torch.jit.trace a length is a tensor.
        return tuple(map(int, x.shape) if is_jit_tracing() else x.shape)

    def allocator(self, layout: Layout, order: Order) -> Allocator:
        arguments = layout.shape, layout.strides, getattr(torch, layout.dtype)
        if layout.gpu == CPU:
            return partial(_private.empty_on_cpu, *arguments)
        return partial(_allocate_on_gpu, *arguments, layout.gpu)

    def readable(self, x: Tensor) -> Tensor:
        return x.detach().clone() if x.is_neg() or x.data_ptr() % x.element_size() else x

    def prepare_to_write(self, out: Tensor) -> None:
        if out.is_neg():
            raise ValueError("out is a negated view of its memory; it must hold plain values")
        torch.autograd.graph.increment_version(out)

    def needs_derivative(self, x: Tensor) -> bool:
        return (x.requires_grad and torch.is_grad_enabled()) or (
            _private.in_forward_mode() and forward_ad.unpack_dual(x).tangent is not None
        )

    def is_traced(self, x: Tensor) -> bool:
        return not have_values([x]) and x.numel() > 0

    def on_host(self, x: Tensor) -> Tensor:
        return x.detach().cpu()

    def threads(self) -> _core.Context:
        """Return PyTorch's threads, so that two pools do not fight for the cores."""
        if torch.get_num_threads() == 1:
            return ONE_THREAD
        # PyTorch's pool can hang in a forked child.
        return OWN_POOL if is_forked_child() else _shared_threads()

    def stream(self, gpu: int) -> int:
        return _private.current_stream(gpu)

    def free_cached_memory(self) -> None:
        torch.cuda.empty_cache()


TENSORS = Tensors()
