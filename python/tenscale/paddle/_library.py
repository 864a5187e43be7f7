"""Paddle's tensors and their gradients."""

from collections.abc import Sequence
from typing import Any

import paddle

from .._arrays.call import Array, Call, known_gradient
from .._arrays.layout import CPU, Layout, Order, dtype_name
from .._arrays.library import Allocator, Library, RawLayout, permuting
from .._arrays.run import run


class TenscaleLayer(paddle.autograd.PyLayer):
    @staticmethod
    def forward(ctx: Any, call: Call, others: dict[str, Any], *inputs: Array) -> Array:
        """`others` wraps the remaining operands, whose gradients Paddle must not ask for."""
        operands = [*inputs, *others["operands"]]
        results = run(call, PADDLE, operands)
        ctx.wanted = tuple(not x.stop_gradient for x in inputs)
        x = inputs[0]
        ctx.gradient = known_gradient(call, dtype_name(x.dtype), tuple(x.shape), ctx.wanted)
        ctx.saved = call.saved(operands, results)
        # Paddle does not check the tensors that a layer written in Python keeps.
        ctx.versions = _versions(ctx.saved)
        return results[0]

    @staticmethod
    def backward(ctx: Any, grad: Array) -> Array:
        if _versions(ctx.saved) != ctx.versions:
            raise RuntimeError(
                f"a tensor that the gradient of {ctx.gradient.name} needs "
                "has been modified by an inplace operation"
            )
        if paddle.is_grad_enabled() and not ctx.gradient.differentiable:
            raise NotImplementedError(
                f"on Paddle, {ctx.gradient.name} has no derivative of its own"
            )
        operands = [grad, *ctx.saved]
        found = PADDLE.follow(ctx.gradient, operands, None) or run(ctx.gradient, PADDLE, operands)
        return tuple(x if wanted else None for x, wanted in zip(found, ctx.wanted, strict=True))


def _versions(arrays: Sequence[Array]) -> list[int]:
    return [x.inplace_version for x in arrays if isinstance(x, paddle.Tensor)]


class Paddle(Library):
    name = "Paddle"

    def describe(self, x: Array) -> RawLayout:
        place = x.place
        if not (place.is_cpu_place() or place.is_gpu_place()):
            raise ValueError(f"a tensor is on {place}; it must be on the CPU or on CUDA")
        if not x.is_dense():
            raise TypeError("a tensor is sparse or distributed; it must be a dense one")
        gpu = place.gpu_device_id() if place.is_gpu_place() else CPU
        return dtype_name(x.dtype), tuple(x.shape), tuple(x.strides), gpu

    def address(self, x: Array) -> int:
        return 0 if 0 in x.shape else x.data_ptr()

    def allocator(self, layout: Layout, order: Order) -> Allocator:
        dtype = getattr(paddle, layout.dtype)
        place = paddle.CPUPlace() if layout.gpu == CPU else paddle.CUDAPlace(layout.gpu)
        # paddle.empty reads "uint16" as bfloat16, and places its result on the default device.
        return permuting(
            lambda shape: paddle._C_ops.empty(shape, dtype, place), layout.shape, order
        )

    def prepare_to_write(self, out: Array) -> None:
        out._bump_inplace_version()

    def needs_derivative(self, x: Array) -> bool:
        return isinstance(x, paddle.Tensor) and not x.stop_gradient and paddle.is_grad_enabled()

    def follow(
        self, call: Call, operands: Sequence[Array], out: Array | None
    ) -> Sequence[Array] | None:
        inputs, others = operands[: call.differentiable], operands[call.differentiable :]
        if not any(map(self.needs_derivative, (*inputs, out))):
            return None
        if out is not None:
            name = "out" if self.needs_derivative(out) else "the input"
            raise ValueError(
                f"{name} requires a gradient, which a call with out would lose; detach it first"
            )
        return [TenscaleLayer.apply(call, {"operands": others}, *inputs)]  # type: ignore[no-untyped-call]

    def on_host(self, x: Array) -> Array:
        return x.detach().cpu()

    def stream(self, gpu: int) -> int:
        stream: Any = paddle.device.current_stream(paddle.CUDAPlace(gpu))
        return stream.stream_base.cuda_stream

    def free_cached_memory(self) -> None:
        paddle.device.cuda.empty_cache()


PADDLE = Paddle()
