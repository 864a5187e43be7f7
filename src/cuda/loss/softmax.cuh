// What the kernels of the loss do with one label's logits, wherever those come from.
#pragma once

#include "cuda/loss/launch.h"
#include "cuda/resize/kernels/elements.cuh"

namespace tenscale::detail::cuda {

/// A group is three quads of 16 bytes, which also spreads neighbouring groups over the banks of
/// shared memory.
constexpr int kQuads = 3;

template <class Sum>
constexpr int kInQuad = kChunkBytes / sizeof(Sum);
template <class Sum>
constexpr int kGroup = kQuads* kInQuad<Sum>;
template <class Sum>
using Quad = Vector<Sum, kInQuad<Sum>>;

/// The usual types are tested first.
template <class Value>
__device__ Value read_entry(const Entries& entries, int64_t index) {
  const int64_t offset = entries.walk.offset(index);
  if (entries.type == DType::kInt64) return static_cast<const int64_t*>(entries.data)[offset];
  if (entries.type == DType::kFloat32) return static_cast<const float*>(entries.data)[offset];
  return visit_dtype<__half, __nv_bfloat16>(entries.type, [&](auto element) {
    return widen<Value>(static_cast<const decltype(element)*>(entries.data)[offset]);
  });
}

template <class Value>
__device__ void write_entry(const Entries& entries, int64_t index, Value value) {
  visit_float_dtype<__half, __nv_bfloat16>(entries.type, [&](auto element) {
    using T = decltype(element);
    static_cast<T*>(entries.data)[entries.walk.offset(index)] = narrow<T>(value);
  });
}

template <class Sum>
__device__ Sum class_weight(const LossCall& call, int number) {
  return call.operands.weight.data == nullptr ? 1 : read_entry<Sum>(call.operands.weight, number);
}

template <class Sum>
__device__ Smoothing<Sum> smoothing_of(const LossCall& call) {
  return {call.operands.label_smoothing, call.classes,
          static_cast<Sum>(call.class_weights != nullptr ? *call.class_weights : call.classes)};
}

/// Returns -1 for a label that does not count.
__device__ inline int read_label(const LossCall& call, int64_t index, bool reports) {
  const auto label = read_entry<int64_t>(call.operands.target, index);
  if (label == call.operands.ignore_index) return -1;
  if (label >= 0 && label < call.classes) return label;
  if (reports) call.report.note(label);
  return -1;
}

__device__ inline float exponential(float x) {
  float value;
  asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(value) : "f"(x * std::numbers::log2e_v<float>));
  return value;
}
__device__ inline double exponential(double x) { return exp(x); }

/// Adds the values of all threads in a fixed order. Only thread 0 gets the result.
__device__ inline double block_sum(double value) {
  __shared__ double of_warps[kWarp];
  for (int distance = 1; distance < kWarp; distance *= 2)
    value += __shfl_xor_sync(kWholeWarp, value, distance);
  __syncthreads();
  if (threadIdx.x % kWarp == 0) of_warps[threadIdx.x / kWarp] = value;
  __syncthreads();
  for (int warp = 1; threadIdx.x == 0 && warp < blockDim.x / kWarp; ++warp) value += of_warps[warp];
  return value;
}

/// The part of a Softmax that grows with each group.
template <class Sum>
struct Running {
  Sum peak;
  Sum exponentials;
  Sum shortfall;

  __device__ static Running start() { return {::cuda::std::numeric_limits<Sum>::lowest()}; }
};

/// Returns the weights of the group's classes, if labels are smoothed.
template <class Sum>
__device__ __forceinline__ Sum add_group(const LossCall& call, int first,
                                         const Sum (&logits)[kGroup<Sum>], Sum earlier_weights,
                                         Running<Sum>& running) {
  const Sum old_peak = running.peak;
  Sum peak = old_peak;
#pragma unroll
  for (const Sum logit : logits) peak = max(peak, logit);
  Sum exponentials = running.exponentials * exponential(old_peak - peak);
#pragma unroll
  for (const Sum logit : logits) exponentials += exponential(logit - peak);
  running.peak = peak;
  running.exponentials = exponentials;
  if (call.operands.label_smoothing == 0) return 0;
  Sum shortfall = earlier_weights != 0 ? earlier_weights * (peak - old_peak) : 0;
  Sum weights = 0;
#pragma unroll
  for (int j = 0; j < kGroup<Sum>; ++j) {
    const Sum weight = first + j < call.classes ? class_weight<Sum>(call, first + j) : 0;
    if (weight != 0) shortfall += weight * (peak - logits[j]);
    weights += weight;
  }
  running.shortfall += shortfall;
  return weights;
}

/// Stores a label's state and any loss of its own, and adds its loss and its weight to `total`.
/// `logit_of(label)` gives that class's logit.
template <class Sum, class LogitOf>
__device__ __forceinline__ void finish_label(const LossCall& call, int64_t index,
                                             const Running<Sum>& running, LogitOf logit_of,
                                             double2& total) {
  Sum loss = 0;
  if (const int label = read_label(call, index, true); label >= 0) {
    const Sum weight = class_weight<Sum>(call, label);
    loss = smoothing_of<Sum>(call).loss(
        {running.peak, std::log(running.exponentials), logit_of(label), running.shortfall}, weight);
    total = {total.x + loss, total.y + weight};
  }
  Sum* state = static_cast<Sum*>(call.operands.state);
  state[index] = running.peak;
  state[call.labels + index] = 1 / running.exponentials;
  if (call.operands.reduction == Reduction::kNone) write_entry(call.operands.loss, index, loss);
}

/// All threads of the block must call it.
__device__ inline void store_block_total(const LossCall& call, double2 total) {
  total = {block_sum(total.x), block_sum(total.y)};
  if (threadIdx.x == 0) reinterpret_cast<double2*>(call.totals)[blockIdx.x] = total;
}

/// The gradient of each label's loss, unless each has its own.
template <class Sum>
__device__ Sum common_gradient(const LossCall& call) {
  if (call.operands.reduction == Reduction::kNone) return 1;
  const Sum gradient = read_entry<Sum>(call.operands.loss, 0);
  const Sum* state = static_cast<const Sum*>(call.operands.state);
  return call.operands.reduction == Reduction::kMean ? gradient / state[2 * call.labels] : gradient;
}

/// The gradient of one label's logits.
template <class Sum>
struct LabelGradient {
  Sum peak;
  Sum of_all;
  /// It is -1 if the label does not count, and then has no gradient.
  int label;
  Sum of_own = 0;
  /// Times its weight, this is still to be subtracted from each class's gradient.
  Sum spread = 0;

  /// Only starts the loads, so that others can follow before `scale` needs them.
  __device__ LabelGradient(const LossCall& call, int64_t index)
      : peak(__ldg(static_cast<const Sum*>(call.operands.state) + index)),
        of_all(__ldg(static_cast<const Sum*>(call.operands.state) + call.labels + index)),
        label(read_label(call, index, false)) {}

  __device__ void scale(const LossCall& call, const Smoothing<Sum>& smoothing, int64_t index,
                        Sum common, Sum tap) {
    const bool has_own = call.operands.reduction == Reduction::kNone;
    const Sum gradient = tap * (has_own ? read_entry<Sum>(call.operands.loss, index) : common);
    const Sum weight = class_weight<Sum>(call, label);
    of_all *= gradient * smoothing.total(weight);
    of_own = gradient * smoothing.kept * weight;
    spread = gradient * smoothing.spread;
  }

  __device__ Sum operator()(Sum logit, bool is_own) const {
    return fma(exponential(logit - peak), of_all, is_own ? -of_own : 0);
  }
};

}  // namespace tenscale::detail::cuda
