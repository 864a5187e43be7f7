// Preprocessing: the bytes and direct kernels over many images at once, ending in a look-up.
#include "cuda/kernels/bytes.cuh"
#include "cuda/kernels/direct.cuh"
#include "cuda/kernels/launch.h"

namespace tenscale::detail::cuda {
namespace {

/// Copies the call of this block's image to shared memory.
__device__ const ImageCall& image_of_block(const ImageCall* images) {
  __shared__ uint64_t words[sizeof(ImageCall) / 8];
  for (int i = threadIdx.x; i < sizeof(words) / 8; i += kBlockThreads) {
    words[i] = reinterpret_cast<const uint64_t*>(images + blockIdx.y)[i];
  }
  __syncthreads();
  return *reinterpret_cast<const ImageCall*>(words);
}

__device__ __forceinline__ void store(const Lookup& lookup, std::byte* to, int channel,
                                      uint8_t byte) {
  const std::byte* entry = lookup.table + (channel * 256 + byte) * lookup.element_bytes;
  if (lookup.element_bytes == 4) write(to, read<uint32_t>(entry));
  if (lookup.element_bytes == 2) write(to, read<uint16_t>(entry));
  if (lookup.element_bytes == 1) write(to, read<uint8_t>(entry));
}

__global__ void __launch_bounds__(kBlockThreads)
    batch_bytes(const ImageCall* images, Lookup lookup) {
  const Call& call = image_of_block(images).call;
  if (blockIdx.x >= call.bytes.per_slab()) return;
  resize_byte_tile(call, blockIdx.x, [&](std::byte* to, int channel, uint8_t byte) {
    store(lookup, to, channel, byte);
  });
}

__global__ void __launch_bounds__(kBlockThreads)
    batch_direct(const ImageCall* images, Lookup lookup) {
  const ImageCall& image = image_of_block(images);
  const Call& call = image.call;
  for_each_output(call, [&](const Output& output, bool is_writer) {
    const auto as = [&]<class Sum>(Sum /*sum*/) {
      return narrow<uint8_t>(direct_sum<Sum>(call, output, output.from));
    };
    const uint8_t byte = image.arithmetic == Arithmetic::kCopy ? read<uint8_t>(picked_input(output))
                         : image.arithmetic == Arithmetic::kFloat  ? as(float{})
                         : image.arithmetic == Arithmetic::kDouble ? as(double{})
                                                                   : as(int32_t{});
    if (is_writer) store(lookup, output.to, output.channel, byte);
  });
}

}  // namespace

void launch_batch(Kernel kernel, const ImageCall* images, int64_t count, int64_t blocks_each,
                  const Lookup& lookup, cudaStream_t stream) {
  constexpr int64_t kMostImages = 65535;
  for (int64_t first = 0; first < count; first += kMostImages) {
    const dim3 grid(std::min(blocks_each, kMaxLength), std::min(count - first, kMostImages));
    (kernel == Kernel::kBytes ? batch_bytes : batch_direct)<<<grid, kBlockThreads, 0, stream>>>(
        images + first, lookup);
  }
}

}  // namespace tenscale::detail::cuda
