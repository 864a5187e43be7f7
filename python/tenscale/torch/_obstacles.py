"""The one decision whether tenscale can stand in for PyTorch on a tensor."""

from typing import Any

import torch
from torch import Tensor

from .._arrays.layout import is_symbol
from .._drop_in.report import gpu_obstacle
from . import _private
from ._private import dispatch_modes, has_storage, in_torch_func, is_jit_tracing, is_transforming
from ._tensors import PLAIN, has_plain_dispatch


def depends_on_data(*values: Any) -> bool:
    return any(is_symbol(value) and value.node.hint is None for value in values)


def _tracing_obstacle(x: Tensor, switched: bool) -> str | None:
    if not (has_plain_dispatch(x) or type(x) in (_private.FakeTensor, _private.FunctionalTensor)):
        return "a subclass that dispatches operators"
    if depends_on_data(*x.shape):
        return "a size that depends on data"
    if _private.is_exporting() or torch.onnx.is_in_onnx_export():
        return "export"
    # A registered operator has no forward-mode derivative.
    if is_transforming():
        return "torch.func or forward mode while tracing"
    if not switched:
        return None
    # What watches PyTorch's operators, or stores a graph of them, does not expect tenscale's.
    if _private.CompileContext.try_get() is None:
        return "a dispatch mode"
    from ._compile import claim_graph

    return None if claim_graph() else "a graph whose key does not name tenscale"


def _device_obstacle(x: Tensor) -> str | None:
    if _private.missing:
        return f"PyTorch lacks {_private.missing[0]}"
    if x.is_cuda:
        return "ROCm" if torch.version.hip else gpu_obstacle(x.get_device())
    return None


def _memory_obstacle(x: Tensor) -> str | None:
    address = x.data_ptr() if has_storage(x) else 0
    if not address and x.numel() and not x.is_meta:
        return "a tensor without memory"
    return "an unaligned tensor" if address % x.element_size() else None


def kernel_obstacle(x: Tensor) -> str | None:
    """The part of `obstacle` that is left for a tensor which has reached one of ATen's kernels."""
    return _device_obstacle(x) or _memory_obstacle(x)


def obstacle(x: object, switched: bool) -> str | None:
    """Return why a call on `x` must go to PyTorch, if it must.

    A call is `switched` if its caller named PyTorch's function, and not tenscale's.
    """
    if not isinstance(x, Tensor):
        return "not a tensor"
    if reason := _device_obstacle(x):
        return reason
    if not (x.is_cpu or x.is_cuda) and (switched or not x.is_meta):
        return f"the device {x.device.type}"
    if x.layout is not torch.strided or x.is_nested:
        return "a sparse or nested tensor"
    if is_jit_tracing():
        return "TorchScript"
    if dispatch_modes() or not (type(x) in PLAIN or has_plain_dispatch(x)):
        return _tracing_obstacle(x, switched)
    if in_torch_func():
        return "functionalization" if _private.is_functionalizing() else None
    return _memory_obstacle(x)
