// Preprocessing: the bytes and direct kernels over many images at once, ending in a look-up.
#include "cuda/kernels/bytes.cuh"
#include "cuda/kernels/direct.cuh"
#include "cuda/kernels/launch.h"

namespace tenscale::detail::cuda {
namespace {

/// Copies the call of this block's image to shared memory.
template <class Image>
__device__ const Image& image_of_block(const Image* images) {
  __shared__ uint64_t words[sizeof(Image) / 8];
  for (int i = threadIdx.x; i < sizeof(words) / 8; i += kBlockThreads) {
    words[i] = reinterpret_cast<const uint64_t*>(images + blockIdx.y)[i];
  }
  __syncthreads();
  return *reinterpret_cast<const Image*>(words);
}

__device__ __forceinline__ void store(const Lookup& lookup, std::byte* to, int channel,
                                      uint8_t byte) {
  const auto as = [&]<class T>(T /*element*/) {
    write(to, __ldg(reinterpret_cast<const T*>(lookup.table) + int64_t{channel} * 256 + byte));
  };
  if (lookup.element_bytes == 4) as(uint32_t{});
  if (lookup.element_bytes == 2) as(uint16_t{});
  if (lookup.element_bytes == 1) as(uint8_t{});
}

/// A warp makes the tables of one group, and each of its first lanes those of one output. The
/// steps are those of Row.
__global__ void __launch_bounds__(kBlockThreads)
    make_byte_tables(const FormulaCall* calls, std::byte* tables) {
  const FormulaCall& call = image_of_block(calls);
  const ByteAxis& axis = call.axis;
  const int lane = threadIdx.x % kWarp;
  const int group = blockIdx.x * (kBlockThreads / kWarp) + threadIdx.x / kWarp;
  if (group >= axis.groups) return;
  std::byte* weights = tables + axis.weights + group * axis.group_bytes();
  for (int64_t at = lane * sizeof(uint4); at < axis.group_bytes(); at += kWarp * sizeof(uint4)) {
    write(weights + at, uint4{});
  }
  __syncwarp();

  const Span outputs = piece(group, axis.group_outputs, axis.out_size);
  if (lane >= outputs.size()) return;
  const int64_t output = call.first_output + outputs.begin + lane;
  const Span inputs = call.formula.inputs(output);
  const int first = call.formula.inputs(output - lane).begin / 4 * 4;
  if (lane == outputs.size() - 1) {
    write(tables + axis.inputs + group * sizeof(Bounds), Bounds{first, int(inputs.end)});
  }
  double sum = 0;
  for (int64_t j = inputs.begin; j < inputs.end; ++j) sum += call.formula.weight(output, j);
  for (int64_t j = inputs.begin; j < inputs.end; ++j) {
    const double weight = call.formula.weight(output, j) / (sum == 0 ? 1 : sum);
    axis.put_weight(weights, lane, j - first, quantized(weight, axis.fixed_point.shift));
  }
}

__global__ void __launch_bounds__(kBlockThreads, 4)
    batch_bytes(const ByteCall* images, Lookup lookup) {
  const ByteCall& call = image_of_block(images);
  if (blockIdx.x >= call.tiles_per_slab()) return;
  resize_byte_tile(
      call, find_byte_tile(call, blockIdx.x), call.tensors.from, call.tensors.to,
      [&](std::byte* to, int channel, uint8_t byte) { store(lookup, to, channel, byte); });
}

__global__ void __launch_bounds__(kBlockThreads)
    batch_direct(const DirectImage* images, Lookup lookup) {
  const DirectImage& image = image_of_block(images);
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

/// Gives each of the calls as many blocks as the largest needs.
template <class Image, class Argument, class Blocks>
void launch_each(void (*kernel)(const Image*, Argument), const Uploaded<Image>& images,
                 Argument argument, cudaStream_t stream, Blocks blocks_for) {
  constexpr int64_t kMostImages = 65535;
  int64_t blocks = 0;
  for (const Image& image : images.on_host) blocks = std::max<int64_t>(blocks, blocks_for(image));
  const int64_t count = std::ssize(images.on_host);
  for (int64_t first = 0; first < count; first += kMostImages) {
    const dim3 grid(std::min(blocks, kMaxLength), std::min(count - first, kMostImages));
    kernel<<<grid, kBlockThreads, 0, stream>>>(images.on_device + first, argument);
  }
}

}  // namespace

void launch_batch(const BatchCall& call, cudaStream_t stream) {
  launch_each(make_byte_tables, call.formulas, call.formula_tables, stream,
              [](const auto& each) { return ceil_div(each.axis.groups, kBlockThreads / kWarp); });
  launch_each(batch_bytes, call.tiled, call.lookup, stream,
              [](const ByteCall& image) { return image.tiles_per_slab(); });
  launch_each(batch_direct, call.direct, call.lookup, stream,
              [](const DirectImage& image) { return direct_blocks(image.call); });
}

}  // namespace tenscale::detail::cuda
