// Preprocessing: the bytes and direct kernels over many images at once, and then a look-up.
#include "cuda/batch/launch.h"
#include "cuda/resize/kernels/bytes.cuh"
#include "cuda/resize/kernels/direct.cuh"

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

__global__ void __launch_bounds__(kBlockThreads, 4) batch_bytes(const ByteCall* images) {
  const ByteCall& call = image_of_block(images);
  if (blockIdx.x >= call.tiles_per_slab()) return;
  resize_byte_tile(call, find_byte_tile(call, blockIdx.x), call.tensors.from, call.tensors.to);
}

__global__ void __launch_bounds__(kBlockThreads) batch_direct(const DirectImage* images) {
  const DirectImage& image = image_of_block(images);
  const Call& call = image.call;
  for_each_output(call, [&](const Output& output) {
    const auto as = [&]<class Sum>(Sum /*sum*/) {
      return narrow<uint8_t>(direct_sum<Sum>(call, output, output.from));
    };
    write<uint8_t>(output.to, image.arithmetic == Arithmetic::kCopy
                                  ? read<uint8_t>(picked_input(output))
                              : image.arithmetic == Arithmetic::kFloat  ? as(float{})
                              : image.arithmetic == Arithmetic::kDouble ? as(double{})
                                                                        : as(int32_t{}));
  });
}

constexpr int kStoredRows = 32;
constexpr int kStoredColumns = 64;

/// A block stores a tile of a window. Its threads spread over the columns, and walk down the rows.
template <class T>
__global__ void __launch_bounds__(kBlockThreads)
    store_windows(const WindowCall* calls, Result result) {
  const WindowCall& call = image_of_block(calls);
  const StoredWindow& window = call.window;
  const uint32_t across = ceil_div(window.columns.size, kStoredColumns);
  const int x = blockIdx.x % across * kStoredColumns + threadIdx.x % kStoredColumns;
  const Span rows = piece(blockIdx.x / across, kStoredRows, window.rows.size);
  if (x >= window.columns.size) return;
  const bool has_column = window.resize >= 0 && x >= window.columns.begin && x < window.columns.end;
  T* column = static_cast<T*>(result.data) + window.offset + window.columns.offset(x);
  for (int64_t y = rows.begin + threadIdx.x / kStoredColumns; y < rows.end;
       y += kBlockThreads / kStoredColumns) {
    const bool is_made = has_column && y >= window.rows.begin && y < window.rows.end;
    const std::byte* from = call.bytes + (y - window.rows.begin) * call.strides[0] +
                            (x - window.columns.begin) * call.strides[1];
    T* to = column + window.rows.offset(y);
#pragma unroll 3
    for (int channel = 0; channel < result.channels; ++channel) {
      const int entry =
          is_made ? __ldg(reinterpret_cast<const uint8_t*>(from) + channel * call.strides[2])
                  : kLookupEntries - 1;
      const T value =
          __ldg(reinterpret_cast<const T*>(result.lookup) + channel * kLookupEntries + entry);
      for (int copy = 0; copy < window.copies; ++copy)
        to[channel * window.channel_stride + copy * window.copy_stride] = value;
    }
  }
}

/// Gives each of the calls as many blocks as the largest needs.
template <class Image, class Blocks, class... Arguments>
void launch_each(void (*kernel)(const Image*, Arguments...), const Uploaded<Image>& images,
                 cudaStream_t stream, Blocks blocks_for, Arguments... arguments) {
  constexpr int64_t kMostImages = 65535;
  int64_t blocks = 0;
  for (const Image& image : images.on_host) blocks = std::max<int64_t>(blocks, blocks_for(image));
  const int64_t count = std::ssize(images.on_host);
  for (int64_t first = 0; first < count; first += kMostImages) {
    const dim3 grid(std::min(blocks, kMaxLength), std::min(count - first, kMostImages));
    kernel<<<grid, kBlockThreads, 0, stream>>>(images.on_device + first, arguments...);
  }
}

}  // namespace

void launch_batch(const BatchCall& call, cudaStream_t stream) {
  launch_each(
      make_byte_tables, call.formulas, stream,
      [](const auto& each) { return ceil_div(each.axis.groups, kBlockThreads / kWarp); },
      call.formula_tables);
  launch_each(batch_bytes, call.tiled, stream,
              [](const ByteCall& image) { return image.tiles_per_slab(); });
  launch_each(batch_direct, call.direct, stream,
              [](const DirectImage& image) { return direct_blocks(image.call); });
  const auto tiles = [](const WindowCall& each) {
    return ceil_div(each.window.rows.size, kStoredRows) *
           ceil_div(each.window.columns.size, kStoredColumns);
  };
  visit_size(call.result.element_bytes, [&]<class T>(T /*element*/) {
    launch_each(store_windows<T>, call.windows, stream, tiles, call.result);
  });
}

}  // namespace tenscale::detail::cuda
