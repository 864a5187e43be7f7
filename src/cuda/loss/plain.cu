// The loss and its gradient with nothing to resize, as in every call of PyTorch's cross_entropy.
#include <bit>

#include "cuda/loss/softmax.cuh"

namespace tenscale::detail::cuda {
namespace {

/// A thread takes labels that lie a grid apart.
template <class T, class Sum = SumOf<T>>
__global__ void __launch_bounds__(kBlockThreads) forward(const __grid_constant__ LossCall call) {
  double2 total{};
#pragma unroll 1
  for (int64_t index = int64_t{blockIdx.x} * kBlockThreads + threadIdx.x; index < call.labels;
       index += int64_t{gridDim.x} * kBlockThreads) {
    const T* own = static_cast<const T*>(call.operands.logits) + call.pixels.offset(index);
    const auto logit_of = [&](int number) {
      return widen<Sum>(__ldg(own + number * call.class_stride));
    };
    Running<Sum> running = Running<Sum>::start();
    Sum weights = 0;
    for (int first = 0; first < call.classes; first += kGroup<Sum>) {
      Sum logits[kGroup<Sum>];
#pragma unroll
      for (int j = 0; j < kGroup<Sum>; ++j)
        logits[j] = first + j < call.classes ? logit_of(first + j) : -INFINITY;
      weights += add_group(call, first, logits, weights, running);
    }
    finish_label(call, index, running, logit_of, total);
  }
  store_block_total(call, total);
}

/// 2^`lane_bits` neighbouring threads share a label, and take its classes in turn.
template <class T, class Sum = SumOf<T>>
__global__ void __launch_bounds__(kBlockThreads)
    backward(const __grid_constant__ LossCall call, int lane_bits) {
  constexpr int kAtOnce = 8;
  const int lanes = 1 << lane_bits;
  const int64_t index = (int64_t{blockIdx.x} * kBlockThreads + threadIdx.x) >> lane_bits;
  if (index >= call.labels) return;
  const T* from = static_cast<const T*>(call.operands.logits) + call.pixels.offset(index);
  T* to = static_cast<T*>(call.operands.grad_logits) + call.grad_pixels.offset(index);
  LabelGradient<Sum> gradient(call, index);
  if (gradient.label >= 0)
    gradient.scale(call, smoothing_of<Sum>(call), index, common_gradient<Sum>(call), 1);
  for (int first = threadIdx.x & (lanes - 1); first < call.classes; first += kAtOnce * lanes) {
    T logits[kAtOnce];
#pragma unroll
    for (int j = 0; j < kAtOnce; ++j) {
      const int number = first + j * lanes;
      if (number < call.classes) logits[j] = __ldg(from + number * call.class_stride);
    }
#pragma unroll
    for (int j = 0; j < kAtOnce; ++j) {
      const int number = first + j * lanes;
      if (number >= call.classes) break;
      Sum slope = gradient(widen<Sum>(logits[j]), number == gradient.label);
      if (gradient.spread != 0) slope -= gradient.spread * class_weight<Sum>(call, number);
      to[number * call.grad_class_stride] = narrow<T>(gradient.label < 0 ? 0 : slope);
    }
  }
}

}  // namespace

void launch_plain_loss(const LossCall& call, Direction direction, cudaStream_t stream) {
  visit_float_dtype<__half, __nv_bfloat16>(call.logit_type, [&](auto element) {
    using T = decltype(element);
    if (direction == Direction::kForward) {
      forward<T><<<call.forward_blocks, kBlockThreads, 0, stream>>>(call);
      return;
    }
    // Threads share a label only if its classes lie side by side, and then have at least 4 each.
    const int lane_bits =
        call.grad_class_stride == 1 ? std::bit_width(unsigned(std::min(call.classes / 8, 4))) : 0;
    backward<T><<<ceil_div(call.labels << lane_bits, kBlockThreads), kBlockThreads, 0, stream>>>(
        call, lane_bits);
  });
}

}  // namespace tenscale::detail::cuda
