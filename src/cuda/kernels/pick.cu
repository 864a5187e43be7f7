// Nearest-neighbour resizes, as copies.
#include "cuda/kernels/launch.h"
#include "cuda/kernels/strip.cuh"

namespace tenscale::detail::cuda {
namespace {

/// A thread owns 16 bytes of an output row and marches down its strip. It loads them again only
/// when the input row changes.
template <class Unit, Access kAccess>
__global__ void __launch_bounds__(kBlockThreads) pick(const __grid_constant__ Call call) {
  constexpr int kCount = 16 / sizeof(Unit);
  const Geometry& g = call.geometry;
  const auto [number, lane] = call.strips.lanes.divide(blockIdx.x * kBlockThreads + threadIdx.x);
  if (number >= call.strips.count) return;
  const Strip strip = find_strip(call, number);
  OutputElement owned[kCount];
#pragma unroll
  for (int j = 0; j < kCount; ++j) {
    owned[j] = find_output(call, owned_element<kAccess, kCount>(call, lane, j));
  }

  Vector<Unit, kCount> units;
  int loaded = -1;
  std::byte* to = strip.to + strip.rows.begin * g.rows.out_stride;
  for (int y = strip.rows.begin; y < strip.rows.end; ++y, to += g.rows.out_stride) {
    if (const int input = tap_row(call, g.rows, y).start; input != loaded) {
      const std::byte* from = strip.from + input * g.rows.in_stride;
#pragma unroll
      for (int j = 0; j < kCount; ++j) units.at[j] = read<Unit>(from + owned[j].from);
      if (y + 2 < strip.rows.end) {
        prefetch(strip.from + tap_row(call, g.rows, y + 2).start * g.rows.in_stride +
                 owned[0].from);
      }
      loaded = input;
    }
    if constexpr (kAccess == Access::kPacked) {
      write(to + owned[0].to, units);
    } else {
#pragma unroll
      for (int j = 0; j < kCount; ++j) write(to + owned[j].to, units.at[j]);
    }
  }
}

}  // namespace

void launch_pick(const Launch& launch, cudaStream_t stream) {
  const auto run = [&]<class Unit>(Unit /*unit*/) {
    const auto kernel = launch.access == Access::kPacked ? pick<Unit, Access::kPacked>
                                                         : pick<Unit, Access::kInterleaved>;
    kernel<<<blocks_for_strips(launch.call.strips), kBlockThreads, 0, stream>>>(launch.call);
  };
  launch.unit_bytes == sizeof(uint4) ? run(uint4{}) : visit_size(launch.unit_bytes, run);
}

}  // namespace tenscale::detail::cuda
