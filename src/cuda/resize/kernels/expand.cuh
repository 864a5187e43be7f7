// The march of the expand kernel, for any ending.
#pragma once

#include "cuda/resize/kernels/column_filter.cuh"

namespace tenscale::detail::cuda {

/// Asks for the input rows of a strip a little before they are taken. Asking for all of a long
/// strip at once costs up to a third.
template <class Filter>
class RowPrefetch {
 public:
  __device__ RowPrefetch(const Call& call, const Strip& strip, const std::byte* plane,
                         const Filter& columns)
      : call_(call), columns_(columns) {
    const int ahead = call.strips.prefetched_rows;
    if (ahead == 0) return;
    const int begin = row_reach(call, strip.rows.begin).begin;
    const int count = row_reach(call, strip.rows.end - 1).end - begin;
#pragma unroll 1
    for (int row = 0; row < min(count, ahead); ++row) ask(plane, begin + row);
    unasked_ = count - ahead;
  }

  __device__ void on_taking(const std::byte* row) {
    if (unasked_-- > 0) ask(row, call_.strips.prefetched_rows);
  }

 private:
  __device__ void ask(const std::byte* row, int below) const {
    columns_.prefetch_from(stepped(row, below, call_.geometry.rows.in_stride));
  }

  const Call& call_;
  const Filter& columns_;
  int unasked_ = 0;
};

/// A thread holds the last `kBand` input rows, already filtered along columns and depth, and so
/// filters each only once. Its inputs start at `plane`. `emit(sums)` takes the output rows in turn.
template <int kBand, bool kHasDepth, class Filter, class Emit>
__device__ __forceinline__ void expand_strip(const Call& call, const Strip& strip,
                                             const std::byte* plane, const Filter& columns,
                                             Emit emit) {
  using Sum = typename Filter::Sum;
  constexpr int kCount = Filter::kCount;
  const Geometry& g = call.geometry;
  RowPrefetch ahead(call, strip, plane, columns);
  Sum held[kBand][kCount] = {};
  const auto take = [&](const std::byte* row) {
    ahead.on_taking(row);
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
    finish_pass<true>(g.rows, sums);
    emit(sums);
  });
}

}  // namespace tenscale::detail::cuda
