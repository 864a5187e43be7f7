// Forms each output on its own. It takes any types, strides and number of taps.
#include "cuda/resize/kernels/direct.cuh"
#include "cuda/resize/kernels/launch.h"

namespace tenscale::detail::cuda {
namespace {

template <class Sum>
__global__ void __launch_bounds__(kBlockThreads) direct(const __grid_constant__ Call call) {
  for_each_output(call, [&](const Output& output) {
    const Sum total = direct_sum<Sum>(call, output, output.from);
    write_any(output.to, call.tensors.to_type, total);
  });
}

template <class Unit>
__global__ void __launch_bounds__(kBlockThreads) direct_pick(const __grid_constant__ Call call) {
  for_each_output(
      call, [&](const Output& output) { write(output.to, read<Unit>(picked_input(output))); });
}

}  // namespace

cudaError_t load_a_kernel() {
  cudaFuncAttributes attributes;
  return cudaFuncGetAttributes(&attributes, direct<float>);
}

void launch_direct(const KernelPlan& plan, const Launch& launch, cudaStream_t stream) {
  auto kernel = plan.arithmetic == Arithmetic::kDouble ? direct<double> : direct<float>;
  if (plan.arithmetic == Arithmetic::kFixedPoint) kernel = direct<int32_t>;
  if (plan.arithmetic == Arithmetic::kCopy) {
    kernel = visit_size(size_of(plan.in_type), []<class Unit>(Unit) { return direct_pick<Unit>; });
  }
  kernel<<<direct_blocks(launch.call), kBlockThreads, 0, stream>>>(launch.call);
}

}  // namespace tenscale::detail::cuda
