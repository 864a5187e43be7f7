// Forms each output on its own. It takes any types, strides and number of taps.
#include <algorithm>

#include "cuda/kernels/launch.h"
#include "cuda/kernels/strip.cuh"

namespace tenscale::detail::cuda {
namespace {

/// One thread's share of one axis's taps for one output.
struct Share {
  const Axis* axis;
  TapRow taps;
  int first;
  int step;

  template <class Sum, class Term>
  __device__ Sum sum(const Call& call, const std::byte* from, Term term) const {
    Sum total[1] = {};
    for (int64_t k = first; k < taps.count; k += step) {
      const Sum value[1] = {term(from + (taps.start + k) * axis->in_stride)};
      add_weighted(*axis, total, tap_weight<Sum>(call, *axis, taps, k), value);
    }
    finish_pass(*axis, total);
    return total[0];
  }
};

struct Output {
  const std::byte* from;
  std::byte* to;
  Share depth;
  Share rows;
  Share columns;
};

__device__ Output find_output_at(const Call& call, int64_t index) {
  const Geometry& g = call.geometry;
  const auto take = [&](int64_t size) {
    const int64_t digit = index % size;
    index /= size;
    return digit;
  };
  const int64_t channel = take(g.channels);
  std::byte* to = call.tensors.to + channel * g.channel_out_stride;
  const auto share = [&](const Axis& axis) {
    const int64_t output = take(axis.out_size);
    to += output * axis.out_stride;
    return Share{&axis, tap_row(call, axis, output), 0, 1};
  };
  const Share columns = share(g.columns);
  const Share rows = share(g.rows);
  const Share depth = share(g.depth);
  return {call.tensors.from + channel * g.channel_in_stride + g.slab_in.offset(index),
          to + g.slab_out.offset(index), depth, rows, columns};
}

/// Neighbouring threads share an output if its sums are long, and add their parts in a fixed tree.
template <class Sum>
__global__ void __launch_bounds__(kBlockThreads)
    direct(const __grid_constant__ Call call, int64_t outputs) {
  __shared__ Sum parts[kBlockThreads];
  const int shift = call.sums.total_shift();
  const int64_t per_block = kBlockThreads >> shift;
  for (int64_t first = blockIdx.x * per_block; first < outputs; first += gridDim.x * per_block) {
    const int64_t index = first + (threadIdx.x >> shift);
    const Output output = find_output_at(call, index < outputs ? index : first);
    const bool columns_first = call.sums.columns_first;
    Share order[kMaxAxes] = {columns_first ? output.columns : output.depth,
                             columns_first ? output.depth : output.rows,
                             columns_first ? output.rows : output.columns};
    const int part = threadIdx.x & ((1 << shift) - 1);
    int rest = part;
#pragma unroll
    for (int i = 0; i < kMaxAxes; ++i) {
      order[i].step = 1 << call.sums.shifts[i];
      order[i].first = rest & (order[i].step - 1);
      rest >>= call.sums.shifts[i];
    }
    Sum total = order[2].sum<Sum>(call, output.from, [&](const std::byte* plane) {
      return order[1].sum<Sum>(call, plane, [&](const std::byte* line) {
        return order[0].sum<Sum>(call, line, [&](const std::byte* element) {
          return read_any<Sum>(element, call.tensors.from_type);
        });
      });
    });
    for (int half = (1 << shift) / 2; half > 0; half /= 2) {
      parts[threadIdx.x] = total;
      __syncthreads();
      if (part < half) total += parts[threadIdx.x + half];
      __syncthreads();
    }
    if (part == 0 && index < outputs) write_any(output.to, call.tensors.to_type, total);
  }
}

template <class Unit>
__global__ void __launch_bounds__(kBlockThreads)
    direct_pick(const __grid_constant__ Call call, int64_t outputs) {
  const int64_t threads = int64_t{gridDim.x} * kBlockThreads;
  for (int64_t i = blockIdx.x * int64_t{kBlockThreads} + threadIdx.x; i < outputs; i += threads) {
    const Output output = find_output_at(call, i);
    const auto offset = [](const Share& share) { return share.taps.start * share.axis->in_stride; };
    write(output.to, read<Unit>(output.from + offset(output.depth) + offset(output.rows) +
                                offset(output.columns)));
  }
}

}  // namespace

void launch_direct(const KernelPlan& plan, const Launch& launch, cudaStream_t stream) {
  const Geometry& g = plan.geometry;
  const int64_t outputs =
      g.slabs * g.depth.out_size * g.rows.out_size * g.columns.out_size * g.channels;
  const int shift = plan.sums.total_shift();
  const unsigned blocks = std::min(ceil_div(outputs, kBlockThreads >> shift), kMaxLength);
  auto kernel = plan.arithmetic == Arithmetic::kDouble ? direct<double> : direct<float>;
  if (plan.arithmetic == Arithmetic::kFixedPoint) kernel = direct<int32_t>;
  if (plan.arithmetic == Arithmetic::kCopy) {
    kernel = visit_size(size_of(plan.in_type), []<class Unit>(Unit) { return direct_pick<Unit>; });
  }
  kernel<<<blocks, kBlockThreads, 0, stream>>>(launch.call, outputs);
}

}  // namespace tenscale::detail::cuda
