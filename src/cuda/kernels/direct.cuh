// One output formed on its own, for any final step.
#pragma once

#include <algorithm>

#include "cuda/kernels/strip.cuh"

namespace tenscale::detail::cuda {

/// One thread's share of one axis's taps for one output.
struct Share {
  const Axis* axis;
  int output;
  TapRow taps;
  int first;
  int step;

  /// Calls `visit(address, weight)`.
  template <class Sum, class Visit>
  __device__ void for_each_tap(const Call& call, const std::byte* from, Visit visit) const {
    for (int64_t k = first; k < taps.count; k += step) {
      const Sum weight = tap_weight<Sum>(call, *axis, taps, k);
      if (weight != 0) visit(from + (taps.start + k) * axis->in_stride, weight);
    }
  }

  template <class Sum, class Term>
  __device__ Sum sum(const Call& call, const std::byte* from, Term term) const {
    Sum total[1] = {};
    for_each_tap<Sum>(call, from, [&](const std::byte* address, Sum weight) {
      const Sum value[1] = {term(address)};
      add_weighted(*axis, total, weight, value);
    });
    finish_pass(*axis, total);
    return total[0];
  }
};

struct Output {
  const std::byte* from;
  std::byte* to;
  int channel;
  /// In the order in which they are summed.
  Share axes[kMaxAxes];
};

/// `part` is the thread's number among those that share the output.
__device__ inline Output find_output_at(const Call& call, int64_t index, int part) {
  const Geometry& g = call.geometry;
  const auto take = [&](int64_t size) {
    const int64_t digit = index % size;
    index /= size;
    return digit;
  };
  const int channel = take(g.channels);
  std::byte* to = call.tensors.to + channel * g.channel_out_stride;
  const auto share = [&](const Axis& axis) {
    const int64_t output = take(axis.out_size);
    to += output * axis.out_stride;
    return Share{&axis, static_cast<int>(output), tap_row(call, axis, output), 0, 1};
  };
  const Share columns = share(g.columns);
  const Share rows = share(g.rows);
  const Share depth = share(g.depth);
  const auto pass = [&](int i) {
    const Role role = call.sums.order[i];
    return role == Role::kColumns ? columns : role == Role::kRows ? rows : depth;
  };
  Output output{call.tensors.from + channel * g.channel_in_stride + g.slabs.in.offset(index),
                to + g.slabs.out.offset(index),
                channel,
                {pass(0), pass(1), pass(2)}};
#pragma unroll
  for (int i = 0; i < kMaxAxes; ++i) {
    output.axes[i].step = 1 << call.sums.shifts[i];
    output.axes[i].first = part & (output.axes[i].step - 1);
    part >>= call.sums.shifts[i];
  }
  return output;
}

/// Calls `use(output, is_writer)` in every thread of the block, for one output after another.
template <class Use>
__device__ __forceinline__ void for_each_output(const Call& call, Use use) {
  const int shift = call.sums.total_shift();
  const int64_t per_block = kBlockThreads >> shift;
  const int64_t outputs = call.geometry.outputs();
  const int part = threadIdx.x & ((1 << shift) - 1);
  for (int64_t first = blockIdx.x * per_block; first < outputs; first += gridDim.x * per_block) {
    const int64_t index = first + (threadIdx.x >> shift);
    use(find_output_at(call, index < outputs ? index : first, part), part == 0 && index < outputs);
  }
}

/// Neighbouring threads share an output if its sums are long, and add their parts in a fixed tree.
template <class Sum>
__device__ __forceinline__ Sum direct_sum(const Call& call, const Output& output,
                                          const std::byte* from) {
  __shared__ Sum parts[kBlockThreads];
  Sum total = output.axes[2].sum<Sum>(call, from, [&](const std::byte* plane) {
    return output.axes[1].sum<Sum>(call, plane, [&](const std::byte* line) {
      return output.axes[0].sum<Sum>(call, line, [&](const std::byte* element) {
        return read_any<Sum>(element, call.tensors.from_type);
      });
    });
  });
  for (int half = (1 << call.sums.total_shift()) / 2; half > 0; half /= 2) {
    parts[threadIdx.x] = total;
    __syncthreads();
    if ((threadIdx.x & half) == 0) total += parts[threadIdx.x + half];
    __syncthreads();
  }
  return total;
}

__device__ inline const std::byte* picked_input(const Output& output) {
  const std::byte* from = output.from;
  for (const Share& share : output.axes) from += share.taps.start * share.axis->in_stride;
  return from;
}

inline unsigned direct_blocks(const Call& call) {
  return std::min(ceil_div(call.geometry.outputs(), kBlockThreads >> call.sums.total_shift()),
                  kMaxLength);
}

}  // namespace tenscale::detail::cuda
