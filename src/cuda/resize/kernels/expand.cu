// Resizes columns first, for rows that grow or have few taps.
#include "cuda/resize/kernels/expand.cuh"
#include "cuda/resize/kernels/launch.h"

namespace tenscale::detail::cuda {
namespace {

template <class Elements, int kBand, Access kAccess, bool kHasDepth>
__global__ void __launch_bounds__(kBlockThreads,
                                  resident_blocks<typename Elements::Sum>(
                                      kBand, expand_elements(Elements::kFormat, kBand, kAccess)))
    expand(const __grid_constant__ Call call) {
  const auto [number, lane] = call.strips.lanes.divide(blockIdx.x * kBlockThreads + threadIdx.x);
  if (number >= call.strips.count) return;
  const Strip strip = find_strip(call, number);
  const ColumnFilter<Elements, kBand, kAccess> columns(call, lane);
  std::byte* to = columns.first_output(strip.to);
  expand_strip<kBand, kHasDepth>(call, strip, columns.first_input(strip.from), columns,
                                 [&](const auto& sums) {
                                   columns.store(to, sums);
                                   to += call.geometry.rows.out_stride;
                                 });
}

}  // namespace

void launch_expand(const KernelPlan& plan, const Launch& launch, cudaStream_t stream) {
  visit_instance(plan.format(), plan.band, [&](auto elements, auto band) {
    using Elements = typename decltype(elements)::type;
    visit_access<Elements>(launch.access, [&](auto access) {
      constexpr int kBand = decltype(band)::value;
      const auto kernel = plan.geometry.depth.is_identity ? expand<Elements, kBand, access(), false>
                                                          : expand<Elements, kBand, access(), true>;
      kernel<<<blocks_for_strips(launch.call.strips), kBlockThreads, 0, stream>>>(launch.call);
    });
  });
}

}  // namespace tenscale::detail::cuda
