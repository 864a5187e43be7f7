// The march of the expand kernel, for any final step.
#pragma once

#include "cuda/kernels/column_filter.cuh"

namespace tenscale::detail::cuda {

/// A thread holds the last `kBand` input rows, already filtered along columns and depth, and so
/// filters each only once. Its inputs start at `plane`. `emit(sums)` takes the output rows in turn.
template <int kBand, bool kHasDepth, class Filter, class Emit>
__device__ __forceinline__ void expand_strip(const Call& call, const Strip& strip,
                                             const std::byte* plane, const Filter& columns,
                                             Emit emit) {
  using Sum = typename Filter::Sum;
  constexpr int kCount = Filter::kCount;
  const Geometry& g = call.geometry;
  Sum held[kBand][kCount] = {};
  // The low half of an address is enough to tell the last row, after which nothing is asked for.
  const auto low_half = [](const std::byte* row) { return uint32_t(uintptr_t(row)); };
  const uint32_t last = opaque(low_half(plane + (g.rows.in_size - 1) * g.rows.in_stride));
  const auto take = [&](const std::byte* row) {
    if (call.strips.prefetched_rows > 0 && low_half(row) != last) {
      columns.prefetch_from(row + g.rows.in_stride);
    }
    shift_up(held);
    if (!kHasDepth) return columns.filter(row, held[kBand - 1]);
    const Sum* weight = &table_at<Sum>(call, g.depth.weights, strip.depth.first_weight);
#pragma unroll 1
    for (int left = strip.depth.count; left > 0; --left, row += g.depth.in_stride) {
      const Sum of_plane = *weight++;
      Sum filtered[kCount];
      columns.filter(row, filtered);
      add_weighted(g.depth, held[kBand - 1], of_plane, filtered);
    }
    finish_pass(g.depth, held[kBand - 1]);
  };
  march<ExpandStep<Sum, kBand>>(call, strip, plane, take, [&](const auto& weights) {
    Sum sums[kCount] = {};
#pragma unroll
    for (int k = 0; k < kBand; ++k) add_weighted(g.rows, sums, weights[k], held[k]);
    finish_pass(g.rows, sums);
    emit(sums);
  });
}

}  // namespace tenscale::detail::cuda
