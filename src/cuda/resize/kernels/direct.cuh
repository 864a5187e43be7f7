// One output formed on its own, for any ending.
#pragma once

#include <algorithm>

#include "cuda/resize/kernels/strip.cuh"

namespace tenscale::detail::cuda {

/// One axis's taps for one output.
struct OutputTaps {
  const Axis* axis;
  TapRow taps;

  /// Calls `visit(address, weight)`.
  template <class Sum, class Visit>
  __device__ void for_each_tap(const Call& call, const std::byte* from, Visit visit) const {
    for (int k = 0; k < taps.count; ++k) {
      const Sum weight = tap_weight<Sum>(call, *axis, taps, k);
      if (weight != 0) visit(from + int64_t{taps.start + k} * axis->in_stride, weight);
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
  /// In the order in which they are summed.
  OutputTaps axes[kMaxAxes];
};

__device__ inline Output find_output_at(const Call& call, int64_t index) {
  const Geometry& g = call.geometry;
  const auto take = [&](int64_t size) {
    const int64_t digit = index % size;
    index /= size;
    return digit;
  };
  const int channel = take(g.channels);
  std::byte* to = call.tensors.to + channel * g.channel_out_stride;
  const auto taps_of = [&](const Axis& axis) {
    const int64_t output = take(axis.out_size);
    to += output * axis.out_stride;
    return OutputTaps{&axis, tap_row(call, axis, output)};
  };
  const OutputTaps columns = taps_of(g.columns);
  const OutputTaps rows = taps_of(g.rows);
  const OutputTaps depth = taps_of(g.depth);
  const auto pass = [&](int i) {
    const Role role = call.order[i];
    return role == Role::kColumns ? columns : role == Role::kRows ? rows : depth;
  };
  return {call.tensors.from + channel * g.channel_in_stride + g.slabs.in.offset(index),
          to + g.slabs.out.offset(index),
          {pass(0), pass(1), pass(2)}};
}

/// A thread takes one output after another.
template <class Use>
__device__ __forceinline__ void for_each_output(const Call& call, Use use) {
  const int64_t outputs = call.geometry.outputs();
  for (int64_t index = int64_t{blockIdx.x} * kBlockThreads + threadIdx.x; index < outputs;
       index += int64_t{gridDim.x} * kBlockThreads) {
    use(find_output_at(call, index));
  }
}

template <class Sum>
__device__ __forceinline__ Sum direct_sum(const Call& call, const Output& output,
                                          const std::byte* from) {
  return output.axes[2].sum<Sum>(call, from, [&](const std::byte* plane) {
    return output.axes[1].sum<Sum>(call, plane, [&](const std::byte* line) {
      return output.axes[0].sum<Sum>(call, line, [&](const std::byte* element) {
        return read_any<Sum>(element, call.tensors.from_type);
      });
    });
  });
}

__device__ inline const std::byte* picked_input(const Output& output) {
  const std::byte* from = output.from;
  for (const OutputTaps& taps_of : output.axes)
    from += taps_of.taps.start * taps_of.axis->in_stride;
  return from;
}

inline unsigned direct_blocks(const Call& call) {
  return std::min(ceil_div(call.geometry.outputs(), kBlockThreads), kMaxLength);
}

}  // namespace tenscale::detail::cuda
