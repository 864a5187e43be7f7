// What the kernels share: reading tables, adding taps, and finding a thread's strip and its share
// of a row.
#pragma once

#include "cuda/resize/kernels/elements.cuh"
#include "cuda/resize/plan/launch_plan.h"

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
  const int within = tap % kTapsAtOnce;
  return table_at<Sum>(call, axis.weights,
                       row.first_weight + int64_t{tap - within} * axis.pitch + within);
}

__device__ __forceinline__ Bounds row_reach(const Call& call, int output) {
  return call.geometry.rows.is_identity ? Bounds{output, output + 1}
                                        : table_at<Bounds>(call, call.geometry.band.reach, output);
}

/// Limits the registers, which the compiler would else spend on addresses at the cost of threads.
template <class Sum>
TENSCALE_HOST_DEVICE constexpr int resident_blocks(int band, int count) {
  return band == 8 ? 2 : band * count * sizeof(Sum) <= 32 ? 4 : 3;
}

/// A zero weight is skipped, so that it cannot turn Inf into NaN or let a NaN through.
template <class Sum, int kCount>
__device__ __forceinline__ void add_weighted(const Axis& axis, Sum (&sums)[kCount], Sum weight,
                                             const Sum (&values)[kCount]) {
  if constexpr (std::is_integral_v<Sum>) {
    if (axis.fixed_point.truncates_terms) {
      // Only an edge row's weight has a second part.
#pragma unroll 1
      for (uint32_t rest = weight; rest != 0; rest /= FixedPoint::kSecondWeight) {
#pragma unroll
        for (int j = 0; j < kCount; ++j) {
          sums[j] += axis.fixed_point.term(rest % FixedPoint::kSecondWeight, values[j]);
        }
      }
      return;
    }
  }
#pragma unroll
  for (int j = 0; j < kCount; ++j) {
    if (std::is_integral_v<Sum> || weight != 0) sums[j] = multiply_add(weight, values[j], sums[j]);
  }
}

/// Moves every row up one place, and zeroes the last.
template <class Sum, int kRows, int kCount>
__device__ __forceinline__ void shift_up(Sum (&rows)[kRows][kCount]) {
#pragma unroll
  for (int k = 0; k < kRows; ++k) {
#pragma unroll
    for (int j = 0; j < kCount; ++j) rows[k][j] = k + 1 < kRows ? rows[(k + 1) % kRows][j] : 0;
  }
}

/// Fixed point rounds after each pass. Floating point has nothing to do. What `kIsStored` is left
/// for the store to saturate, and a wide result always fits.
template <bool kIsStored = false, class Sum, int kCount>
__device__ __forceinline__ void finish_pass(const Axis& axis, Sum (&sums)[kCount]) {
  if constexpr (std::is_integral_v<Sum>) {
#pragma unroll
    for (Sum& sum : sums) sum = (sum + axis.fixed_point.bias) >> axis.fixed_point.shift;
    if (!kIsStored && !axis.fixed_point.is_wide) {
#pragma unroll
      for (Sum& sum : sums) sum = narrow<uint8_t>(sum);
    }
  }
}

struct Strip {
  /// Row 0 of the first input plane that the strip reads, and its first output row.
  const std::byte* from;
  std::byte* to;
  TapRow depth;
  Bounds rows;
};

/// Neighbouring strips lie below one another, or else behind one another if `kIsDepthFirst`.
template <bool kIsDepthFirst = false>
__device__ __forceinline__ Strip find_strip(const Call& call, uint32_t number) {
  const Geometry& g = call.geometry;
  const Strips& strips = call.strips;
  const auto [rest, near] =
      (kIsDepthFirst ? strips.planes_per_slab : strips.per_plane).divide(number);
  const auto [slab_in_launch, far] =
      (kIsDepthFirst ? strips.per_plane : strips.planes_per_slab).divide(rest);
  const int z = kIsDepthFirst ? near : far;
  const int first_row = (kIsDepthFirst ? far : near) * strips.rows;
  const int64_t slab = strips.first_slab + slab_in_launch;
  const TapRow depth = tap_row(call, g.depth, z);
  return {stepped(call.tensors.from + g.slabs.in.offset(slab), depth.start, g.depth.in_stride),
          stepped(call.tensors.to + g.slabs.out.offset(slab) + z * g.depth.out_stride, first_row,
                  g.rows.out_stride),
          depth,
          {first_row, min(first_row + strips.rows, g.rows.out_size)}};
}

/// The number in its row of element `j` of the `kCount` that a lane owns. A warp's lanes of one
/// strip own one run of elements, since memory is slow to take a sector that is written in parts.
template <Access kAccess, int kCount>
__device__ __forceinline__ uint32_t owned_element(const Call& call, uint32_t lane, int j) {
  if (kAccess != Access::kInterleaved) return lane * kCount + j;
  const uint32_t in_warp = threadIdx.x % kWarp;
  const uint32_t first = lane - min(lane, in_warp);
  const uint32_t end = min(lane + kWarp - in_warp, call.strips.lanes.value());
  return first * kCount + lane - first + j * (end - first);
}

inline unsigned blocks_for_strips(const Strips& strips) {
  return ceil_div(int64_t{strips.count} * strips.lanes.value(), kBlockThreads);
}

}  // namespace tenscale::detail::cuda
