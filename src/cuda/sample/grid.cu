// grid_sample on a GPU, in rounds of samples that bound its scratch memory.
#include <algorithm>

#include "cuda/backend.h"
#include "cuda/runtime/table_launch.h"
#include "cuda/sample/points.cuh"

namespace tenscale::detail::cuda {
namespace {

/// A block transposes a tile of 32 channels and 128 places.
constexpr int kPackedPlaces = 128;

template <class Unit>
__global__ void __launch_bounds__(kBlockThreads)
    transpose(const __grid_constant__ Channelled from, Unit* to, int channels, int places,
              uint32_t place_tiles, uint32_t channel_tiles) {
  __shared__ Unit tile[kWarp][kPackedPlaces + 1];
  const int first_place = blockIdx.x % place_tiles * kPackedPlaces;
  const int first_channel = blockIdx.x / place_tiles % channel_tiles * kWarp;
  const int64_t sample = blockIdx.x / place_tiles / channel_tiles;
  const int place = threadIdx.x % kPackedPlaces;
  const Unit* source = from.at<Unit>(sample, first_channel) +
                       from.places.offset(min(first_place + place, places - 1));
#pragma unroll
  for (int i = 0; i < kWarp; i += kBlockThreads / kPackedPlaces) {
    const int channel = i + threadIdx.x / kPackedPlaces;
    if (first_channel + channel < channels)
      tile[channel][place] = source[channel * from.channel_stride];
  }
  __syncthreads();
  const int channel = threadIdx.x % kWarp;
  to += (sample * places + first_place) * channels + first_channel + channel;
#pragma unroll
  for (int i = 0; i < kPackedPlaces; i += kBlockThreads / kWarp) {
    const int row = i + threadIdx.x / kWarp;
    if (first_channel + channel < channels && first_place + row < places)
      to[row * channels] = tile[channel][row];
  }
}

GridProblem some_samples(GridProblem problem, Span samples) {
  problem.samples = samples.size();
  for (Channelled* tensor :
       {&problem.input, &problem.grid, &problem.output, &problem.grad_input, &problem.grad_grid}) {
    if (tensor->data != nullptr)
      tensor->data = static_cast<std::byte*>(tensor->data) +
                     samples.begin * tensor->sample_stride * size_of(tensor->type);
  }
  return problem;
}

}  // namespace

bool has_quads(const Channelled& tensor, const GridProblem& problem) {
  int64_t bits = tensor.sample_stride | problem.channels |
                 reinterpret_cast<intptr_t>(tensor.data) / size_of(tensor.type);
  for (int axis = 0; axis < problem.dims; ++axis) bits |= tensor.strides[axis];
  return tensor.channel_stride == 1 && bits % kQuad == 0;
}

Channelled pack_channels(const Channelled& tensor, const GridProblem& problem, bool has_pixels,
                         void* memory, cudaStream_t stream) {
  const int places = has_pixels ? problem.pixels : problem.points;
  Channelled packed{memory, tensor.type, int64_t{places} * problem.channels, 1};
  packed.places.append(places, problem.channels);
  for (int64_t axis = problem.dims - 1, stride = problem.channels; axis >= 0 && has_pixels;
       stride *= problem.lengths[axis--])
    packed.strides[axis] = stride;
  const int64_t place_tiles = ceil_div(places, kPackedPlaces);
  const int64_t channel_tiles = ceil_div(problem.channels, kWarp);
  visit_size(size_of(tensor.type), [&]<class Unit>(Unit) {
    transpose<<<problem.samples * place_tiles * channel_tiles, kBlockThreads, 0, stream>>>(
        tensor, static_cast<Unit*>(memory), problem.channels, places, place_tiles, channel_tiles);
  });
  return packed;
}

void sample_grid(const GridProblem& problem, int device, const Context& context) {
  // The pool of scratch memory keeps 256 MB.
  constexpr int64_t kRoundBytes = 224 << 20;
  const bool reads =
      (problem.direction == Direction::kForward || problem.grad_grid.data != nullptr) &&
      problem.points > 0;
  const bool gathers = problem.grad_input.data != nullptr;
  // Points that lie apart read a sector for each channel, unless the channels come last. A grid
  // with about as many points as pixels is mostly a smooth warp, whose neighbours share their
  // sectors.
  const bool may_pack = problem.channels >= 2 * kQuad && problem.channels % kQuad == 0 &&
                        problem.input.type != DType::kFloat64 && problem.points > 0;
  const bool is_dense = problem.points >= 2 * int64_t{problem.pixels};
  const bool is_sparse = 2 * int64_t{problem.points} <= problem.pixels;
  const bool by_quads = may_pack && (is_dense || problem.input.channel_stride == 1);
  const bool packs_input = reads && by_quads && !has_quads(problem.input, problem);
  const bool packs_output =
      gathers && may_pack && (is_dense || is_sparse) && !has_quads(problem.output, problem);

  const int64_t pixel_bytes = problem.channels * size_of(problem.input.type);
  const int64_t input_bytes = packs_input ? problem.pixels * pixel_bytes : 0;
  const int64_t output_bytes = packs_output ? problem.points * pixel_bytes : 0;
  const int64_t bytes =
      std::max(input_bytes, output_bytes + (gathers ? input_gradient_bytes(problem) : 0));
  // Threads are numbered in 31 bits.
  const int64_t most =
      kMaxLength /
      (8 * (int64_t{std::max({problem.points, problem.pixels, problem.channels})} + 1));
  const int64_t per_round =
      even_piece(problem.samples, std::max<int64_t>(std::min(kRoundBytes / (bytes + 1), most), 1));
  launch_on(device, context, "launching grid_sample", [&](cudaStream_t stream) {
    for (int64_t round = 0; round * per_round < problem.samples; ++round) {
      GridProblem part = some_samples(problem, piece(round, per_round, problem.samples));
      if (reads) {
        const StreamScratch packed(part.samples * input_bytes, device, stream);
        if (packs_input) part.input = pack_channels(part.input, part, true, packed.data(), stream);
        launch_reading(part, by_quads, stream);
      }
      if (!gathers) continue;
      const StreamScratch packed(part.samples * output_bytes, device, stream);
      if (packs_output)
        part.output = pack_channels(part.output, part, false, packed.data(), stream);
      launch_input_gradient(part, device, stream);
    }
  });
}

}  // namespace tenscale::detail::cuda
