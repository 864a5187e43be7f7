// What the kernels share: reading tables, and finding a thread's strip and its share of a row.
#pragma once

#include "cuda/kernels/elements.cuh"
#include "cuda/plan/launch_plan.h"

namespace tenscale::detail::cuda {

template <class T>
__device__ __forceinline__ const T& table_at(const Call& call, TableOffset table, int64_t index) {
  return reinterpret_cast<const T*>(call.tensors.tables + table)[index];
}

__device__ __forceinline__ TapRow tap_row(const Call& call, const Axis& axis, int output) {
  return axis.is_identity ? TapRow{output, 1, 0} : table_at<TapRow>(call, axis.rows, output);
}

template <class Sum>
__device__ __forceinline__ Sum tap_weight(const Call& call, const Axis& axis, const TapRow& row,
                                          int tap) {
  return table_at<Sum>(call, axis.weights, row.first_weight + int64_t{tap} * axis.pitch);
}

__device__ __forceinline__ Bounds row_reach(const Call& call, int output) {
  return call.geometry.rows.is_identity ? Bounds{output, output + 1}
                                        : table_at<Bounds>(call, call.geometry.band.reach, output);
}

/// Limits the registers, which the compiler would else spend on addresses at the cost of threads.
TENSCALE_HOST_DEVICE constexpr int resident_blocks(int band, int count, bool has_address_each) {
  if (count > 4 && has_address_each) return 2;
  return band == 8 ? 2 : band * count <= 8 ? 4 : 3;
}

template <class Sum>
__device__ __forceinline__ Sum multiply_add(Sum weight, Sum value, Sum sum) {
  if constexpr (std::is_integral_v<Sum>) {
    return weight * value + sum;
  } else {
    return fma(weight, value, sum);
  }
}

/// A zero weight is skipped, so that it cannot turn Inf into NaN or let a NaN through.
template <class Sum, int kCount>
__device__ __forceinline__ void add_weighted(const Axis& axis, Sum (&sums)[kCount], Sum weight,
                                             const Sum (&values)[kCount]) {
  if constexpr (std::is_integral_v<Sum>) {
    if (axis.fixed_point.truncates_terms) {
#pragma unroll
      for (int j = 0; j < kCount; ++j) sums[j] += axis.fixed_point.term(weight, values[j]);
      return;
    }
  }
#pragma unroll
  for (int j = 0; j < kCount; ++j) {
    if (std::is_integral_v<Sum> || weight != 0) sums[j] = multiply_add(weight, values[j], sums[j]);
  }
}

/// Fixed point rounds after each pass. Floating point has nothing to do.
template <class Sum, int kCount>
__device__ __forceinline__ void finish_pass(const Axis& axis, Sum (&sums)[kCount]) {
  if constexpr (std::is_integral_v<Sum>) {
#pragma unroll
    for (Sum& sum : sums) sum = axis.fixed_point.finish(sum);
  }
}

struct Strip {
  /// Row 0 of the first input plane that the strip reads, and row 0 of its output plane.
  const std::byte* from;
  std::byte* to;
  TapRow depth;
  Bounds rows;
};

__device__ __forceinline__ Strip find_strip(const Call& call, uint32_t number) {
  const Geometry& g = call.geometry;
  const auto [plane, within_plane] = call.strips.per_plane.divide(number);
  const auto [slab_in_launch, z] = call.strips.planes_per_slab.divide(plane);
  const int64_t slab = call.strips.first_slab + slab_in_launch;
  const TapRow depth = tap_row(call, g.depth, z);
  const int first_row = within_plane * call.strips.rows;
  return {call.tensors.from + g.slabs.in.offset(slab) + depth.start * g.depth.in_stride,
          call.tensors.to + g.slabs.out.offset(slab) + z * g.depth.out_stride,
          depth,
          {first_row, min(first_row + call.strips.rows, g.rows.out_size)}};
}

/// The number in its row of element `j` of the `kCount` that a lane owns.
template <Access kAccess, int kCount>
__device__ __forceinline__ uint32_t owned_element(const Call& call, uint32_t lane, int j) {
  return kAccess == Access::kInterleaved ? lane + j * call.strips.lanes.value() : lane * kCount + j;
}

/// One element of an output row. Past the row's end it repeats the last, which is then written
/// twice with one value.
struct OutputElement {
  TapRow taps;
  /// In bytes from the start of a row: of its first tap, and of itself.
  int32_t from;
  int32_t to;
};

__device__ __forceinline__ OutputElement find_output(const Call& call, uint32_t element) {
  const Geometry& g = call.geometry;
  const auto [column, channel] =
      call.strips.channels.divide(min(element, uint32_t(g.columns.out_size * g.channels - 1)));
  const TapRow taps = tap_row(call, g.columns, column);
  return {taps, int32_t(taps.start * g.columns.in_stride + channel * g.channel_in_stride),
          int32_t(column * g.columns.out_stride + channel * g.channel_out_stride)};
}

inline unsigned blocks_for_strips(const Strips& strips) {
  return ceil_div(int64_t{strips.count} * strips.lanes.value(), kBlockThreads);
}

}  // namespace tenscale::detail::cuda
