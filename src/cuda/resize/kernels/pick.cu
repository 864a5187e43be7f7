// Nearest-neighbour resizes, as copies.
#include "cuda/resize/kernels/launch.h"
#include "cuda/resize/kernels/march.cuh"

namespace tenscale::detail::cuda {
namespace {

/// A thread owns up to 16 bytes of an output row and marches down its strip. It loads them again
/// only when the input row changes.
template <class Unit, Access kAccess>
__global__ void __launch_bounds__(kBlockThreads) pick(const __grid_constant__ Call call) {
  constexpr int kCount = pick_units(sizeof(Unit), kAccess);
  const auto [number, lane] = call.strips.lanes.divide(blockIdx.x * kBlockThreads + threadIdx.x);
  if (number >= call.strips.count) return;
  const Strip strip = find_strip(call, number);
  const OwnedColumns<float, 1, kAccess, kCount> columns(call, lane);
  Vector<Unit, kCount> units{};
  const auto take = [&](const std::byte* row) {
#pragma unroll
    for (int j = 0; j < kCount; ++j)
      units.at[j] = __ldg(reinterpret_cast<const Unit*>(columns.input(row, j)));
  };
  std::byte* to = columns.first_output(strip.to);
  const auto emit = [&](const auto& /*weights*/) {
    if constexpr (kAccess == Access::kPacked) {
      write(to, units);
    } else {
#pragma unroll
      for (int j = 0; j < kCount; ++j) write(columns.output(to, j), units.at[j]);
    }
    to += call.geometry.rows.out_stride;
  };
  march<ExpandStep<float, 2>>(call, strip, columns.first_input(strip.from), take, emit);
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
