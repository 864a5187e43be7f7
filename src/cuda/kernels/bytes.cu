#include "cuda/kernels/bytes.cuh"
#include "cuda/kernels/launch.h"

namespace tenscale::detail::cuda {
namespace {

__global__ void __launch_bounds__(kBlockThreads) resize_bytes(const __grid_constant__ Call call) {
  resize_byte_tile(call, blockIdx.x,
                   [](std::byte* to, int /*channel*/, uint8_t value) { write(to, value); });
}

}  // namespace

void launch_bytes(const Launch& launch, cudaStream_t stream) {
  resize_bytes<<<launch.call.strips.count, kBlockThreads, 0, stream>>>(launch.call);
}

}  // namespace tenscale::detail::cuda
