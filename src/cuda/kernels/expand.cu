// Resizes columns first, for rows that grow or have few taps.
#include "cuda/kernels/expand.cuh"
#include "cuda/kernels/launch.h"

namespace tenscale::detail::cuda {
namespace {

template <class Elements, int kBand, Access kAccess>
__global__ void __launch_bounds__(
    kBlockThreads, resident_blocks(kBand, expand_elements(Elements::kFormat, kBand, kAccess),
                                   kAccess != Access::kWide))
    expand(const __grid_constant__ Call call) {
  const auto [number, lane] = call.strips.lanes.divide(blockIdx.x * kBlockThreads + threadIdx.x);
  if (number >= call.strips.count) return;
  const Strip strip = find_strip(call, number);
  const ColumnFilter<Elements, kBand, kAccess> columns(call, lane);
  std::byte* to = strip.to + strip.rows.begin * call.geometry.rows.out_stride;
  march<kBand>(call, strip, strip.from, columns, [&](const auto& sums) {
    columns.store(to, sums);
    to += call.geometry.rows.out_stride;
  });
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
