// Resizes columns first, for rows that grow or have few taps.
#include "cuda/kernels/column_filter.cuh"
#include "cuda/kernels/launch.h"

namespace tenscale::detail::cuda {
namespace {

/// A thread owns a few elements of an output row and marches down its strip. It holds the last
/// `kBand` input rows, already filtered along columns and depth, and so filters each only once.
template <class Elements, int kBand, Access kAccess>
__global__ void __launch_bounds__(kBlockThreads) expand(const __grid_constant__ Call call) {
  using Columns = ColumnFilter<Elements, kBand, kAccess>;
  using Sum = typename Elements::Sum;
  constexpr int kCount = Columns::kCount;
  const Geometry& g = call.geometry;
  const auto [number, lane] = call.strips.lanes.divide(blockIdx.x * kBlockThreads + threadIdx.x);
  if (number >= call.strips.count) return;
  const Strip strip = find_strip(call, number);
  const Columns columns(call, lane);

  Sum held[kBand][kCount] = {};
  int next = 0;
  const int last_input = row_reach(call, strip.rows.end - 1).end;
  std::byte* to = strip.to + strip.rows.begin * g.rows.out_stride;
  for (int y = strip.rows.begin; y < strip.rows.end; ++y, to += g.rows.out_stride) {
    const Bounds reach = row_reach(call, y);
    const auto weights = band_weights<Sum, kBand>(call, y);
    for (next = max(next, reach.begin); next < reach.end; ++next) {
      shift_up(held);
      const std::byte* from = strip.from + next * g.rows.in_stride;
      if (call.strips.prefetch > 0 && next + call.strips.prefetch < last_input)
        columns.prefetch_from(from + call.strips.prefetch * g.rows.in_stride);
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
    if (kAccess == Access::kInterleaved && call.strips.sync) asm volatile("barrier.sync 0;");
    columns.store(to, sums);
  }
}

template <class Elements, int kBand>
auto instance_for(Access access) {
  if constexpr (Elements::kFormat != Format::kMixed) {
    if (access == Access::kWide) return expand<Elements, kBand, Access::kWide>;
    if (access == Access::kPacked) return expand<Elements, kBand, Access::kPacked>;
  }
  return expand<Elements, kBand, Access::kInterleaved>;
}

}  // namespace

void launch_expand(const KernelPlan& plan, const Launch& launch, cudaStream_t stream) {
  visit_instance(plan.format, plan.band, [&](auto elements, auto band) {
    const auto kernel = instance_for<typename decltype(elements)::type, band()>(launch.access);
    kernel<<<blocks_for_strips(launch.call.strips), kBlockThreads, 0, stream>>>(launch.call);
  });
}

}  // namespace tenscale::detail::cuda
