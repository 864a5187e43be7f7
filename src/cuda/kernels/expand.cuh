// The march of the expand kernel, for any final step.
#pragma once

#include "cuda/kernels/column_filter.cuh"

namespace tenscale::detail::cuda {

/// Moves every row up one place, and zeroes the last.
template <class Sum, int kRows, int kCount>
__device__ __forceinline__ void shift_up(Sum (&rows)[kRows][kCount]) {
#pragma unroll
  for (int k = 0; k < kRows; ++k) {
#pragma unroll
    for (int j = 0; j < kCount; ++j) rows[k][j] = k + 1 < kRows ? rows[(k + 1) % kRows][j] : 0;
  }
}

/// A thread owns a few elements of an output row and marches down its strip, whose inputs start at
/// `plane`. It holds the last `kBand` input rows, already filtered along columns and depth, and so
/// filters each only once. `emit(sums)` takes the output rows in turn.
template <int kBand, class Filter, class Emit>
__device__ __forceinline__ void march(const Call& call, const Strip& strip, const std::byte* plane,
                                      const Filter& columns, Emit emit) {
  using Sum = typename Filter::Sum;
  constexpr int kCount = Filter::kCount;
  const Geometry& g = call.geometry;
  const int last_input = row_reach(call, strip.rows.end - 1).end - 1;
  Sum held[kBand][kCount] = {};
  int next = 0;
#pragma unroll 1
  for (int y = strip.rows.begin; y < strip.rows.end; ++y) {
    const Bounds reach = row_reach(call, y);
    const auto weights =
        table_at<Vector<Sum, kBand>>(call, g.band.weights, g.rows.is_identity ? 0 : y);
#pragma unroll 1
    for (next = max(next, reach.begin); next < reach.end; ++next) {
      shift_up(held);
      const std::byte* from = plane + next * g.rows.in_stride;
      if (next < last_input) columns.prefetch_from(from + g.rows.in_stride);
      if (g.depth.is_identity) {
        columns.filter(from, held[kBand - 1]);
        continue;
      }
#pragma unroll 1
      for (int d = 0; d < strip.depth.count; ++d, from += g.depth.in_stride) {
        Sum filtered[kCount];
        columns.filter(from, filtered);
        add_weighted(g.depth, held[kBand - 1], tap_weight<Sum>(call, g.depth, strip.depth, d),
                     filtered);
      }
      finish_pass(g.depth, held[kBand - 1]);
    }
    Sum sums[kCount] = {};
#pragma unroll
    for (int k = 0; k < kBand; ++k) add_weighted(g.rows, sums, weights.at[k], held[k]);
    finish_pass(g.rows, sums);
    emit(sums);
  }
}

}  // namespace tenscale::detail::cuda
