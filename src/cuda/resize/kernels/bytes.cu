// Fixed-point schemes with more than two taps, a tile for each block.
#include "cuda/resize/kernels/bytes.cuh"
#include "cuda/resize/kernels/launch.h"

namespace tenscale::detail::cuda {
namespace {

__global__ void __launch_bounds__(kBlockThreads, 4)
    resize_bytes(const __grid_constant__ ByteCall call, const __grid_constant__ Slabs slabs) {
  const ByteTile tile = find_byte_tile(call, blockIdx.x);
  resize_byte_tile(call, tile, call.tensors.from + slabs.in.offset(tile.slab),
                   call.tensors.to + slabs.out.offset(tile.slab));
}

}  // namespace

void launch_bytes(const KernelPlan& plan, const Tensors& tensors, cudaStream_t stream) {
  ByteCall call = plan.bytes;
  call.tensors = tensors;
  const Slabs& slabs = plan.geometry.slabs;
  resize_bytes<<<slabs.count * call.tiles_per_slab(), kBlockThreads, 0, stream>>>(call, slabs);
}

}  // namespace tenscale::detail::cuda
