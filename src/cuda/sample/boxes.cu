// roi_align. One kernel makes each box's taps for both axes, and the others only apply them.
#include "cuda/backend.h"
#include "cuda/runtime/table_launch.h"
#include "cuda/sample/points.cuh"
#include "problem/box_taps.h"

namespace tenscale::detail::cuda {
namespace {

/// A bin reads the inputs from `begin` to `end`, whose weights are at `shift + input` in the list.
struct alignas(16) Bin {
  int32_t begin;
  int32_t end;
  int32_t shift;
};

struct alignas(16) Extent {
  Bounds inputs[2];
};

/// The bins that read one input, and its weights in the first two of them.
template <class Sum>
struct alignas(16) Readers {
  int32_t begin;
  int32_t end;
  Sum weights[2];
};

/// Each list has the entries of all boxes in turn.
template <class Sum>
struct BoxTables {
  int64_t list_lengths[2];
  Sum* weights[2];
  Bin* bins[2];
  /// Only for backward: for each input within the box's extent.
  Readers<Sum>* readers[2];
  Extent* extents;
  int64_t* samples;
};

/// A block of two warps takes a box, one for each axis.
template <class Sum>
__global__ void make_box_tables(const __grid_constant__ RoiProblem problem,
                                const __grid_constant__ BoxTables<Sum> tables) {
  const int64_t index = blockIdx.x;
  const int axis = threadIdx.x / kWarp;
  const int lane = threadIdx.x % kWarp;
  Sum box[5];
  for (int i = 0; i < 5; ++i)
    box[i] = read_float<Sum>(
        problem.boxes, index * problem.boxes.sample_stride + i * problem.boxes.channel_stride);
  const int64_t sample = sample_of(problem, box);
  const BoxAxis<Sum> along(problem, axis, box);
  Bin* bins = tables.bins[axis] + index * problem.bins[axis];
  Bounds extent{problem.lengths[axis], 0};
  for (int bin = lane; bin < problem.bins[axis]; bin += kWarp) {
    const Span inputs =
        sample < 0 ? Span{}
                   : along.weigh(bin, tables.weights[axis] + index * tables.list_lengths[axis]);
    bins[bin] = {int(inputs.begin), int(inputs.end), along.shift(bin)};
    if (inputs.size() > 0)
      extent = {min(extent.begin, int(inputs.begin)), max(extent.end, int(inputs.end))};
  }
  for (int distance = 1; distance < kWarp; distance *= 2) {
    extent = {min(extent.begin, __shfl_xor_sync(kWholeWarp, extent.begin, distance)),
              max(extent.end, __shfl_xor_sync(kWholeWarp, extent.end, distance))};
  }
  tables.extents[index].inputs[axis] = extent;
  tables.samples[index] = sample;
  if (problem.direction == Direction::kForward) return;
  __syncwarp();
  for (int input = extent.begin + lane; input < extent.end; input += kWarp) {
    Readers<Sum> readers{problem.bins[axis], 0};
    for (int bin = 0; bin < problem.bins[axis]; ++bin) {
      if (input < bins[bin].begin || input >= bins[bin].end) continue;
      readers.begin = min(readers.begin, bin);
      readers.end = bin + 1;
      const Sum weight =
          tables.weights[axis][index * tables.list_lengths[axis] + bins[bin].shift + input];
      if (bin == readers.begin) readers.weights[0] = weight;
      if (bin == readers.begin + 1) readers.weights[1] = weight;
    }
    tables.readers[axis][index * problem.lengths[axis] + input] = readers;
  }
}

constexpr int kPooledChannels = 8;

/// A thread makes one bin for some channels. Neighbouring threads take neighbouring bins, or else
/// neighbouring channels if those come last.
template <class T, class Sum = SumOf<T>>
__global__ void __launch_bounds__(kBlockThreads)
    pool(const __grid_constant__ RoiProblem problem, const __grid_constant__ BoxTables<Sum> tables,
         int groups, int blocks_per_box) {
  const int64_t index = blockIdx.x / blocks_per_box;
  const int item = blockIdx.x % blocks_per_box * kBlockThreads + threadIdx.x;
  const int bin_count = problem.bins[0] * problem.bins[1];
  if (item >= groups * bin_count) return;
  const bool come_last = problem.image.channel_stride == 1;
  const int bin = come_last ? item / groups : item % bin_count;
  const int first = come_last ? item % groups : item / bin_count * kPooledChannels;
  const int step = come_last ? groups : 1;
  const Bin rows = tables.bins[0][index * problem.bins[0] + bin / problem.bins[1]];
  const Bin columns = tables.bins[1][index * problem.bins[1] + bin % problem.bins[1]];
  const Sum* row_weights = tables.weights[0] + index * tables.list_lengths[0] + rows.shift;
  const Sum* column_weights = tables.weights[1] + index * tables.list_lengths[1] + columns.shift;
  const T* image = problem.image.at<T>(tables.samples[index]);
  int32_t channel_offsets[kPooledChannels];
#pragma unroll
  for (int j = 0; j < kPooledChannels; ++j)
    channel_offsets[j] =
        min(first + j * step, problem.channels - 1) * int32_t(problem.image.channel_stride);
  Sum sums[kPooledChannels] = {};
  // Skipping the zeros before the loads keeps the lanes of a warp together.
  const auto next = [](const Sum* weights, int input, int end) {
    while (input < end && weights[input] == 0) ++input;
    return input;
  };
  for (int y = next(row_weights, rows.begin, rows.end); y < rows.end;
       y = next(row_weights, y + 1, rows.end)) {
    for (int x = next(column_weights, columns.begin, columns.end); x < columns.end;
         x = next(column_weights, x + 1, columns.end)) {
      const Sum weight = row_weights[y] * column_weights[x];
      const T* pixel =
          image + (y * int32_t(problem.image.strides[0]) + x * int32_t(problem.image.strides[1]));
#pragma unroll
      for (int j = 0; j < kPooledChannels; ++j)
        sums[j] = fma(weight, widen<Sum>(__ldg(pixel + channel_offsets[j])), sums[j]);
    }
  }
  T* to = problem.pooled.at<T>(index) + problem.pooled.places.offset(bin);
#pragma unroll
  for (int j = 0; j < kPooledChannels; ++j) {
    if (first + j * step < problem.channels)
      to[(first + j * step) * problem.pooled.channel_stride] = narrow<T>(sums[j]);
  }
}

constexpr int kTileSide = 16;
/// Each thread looks at so many boxes between two barriers.
constexpr int kLookedAt = 8;

__device__ bool meets(Bounds inputs, int begin, int size) {
  return inputs.begin < begin + size && inputs.end > begin;
}

/// Adds to `sums` what one box's bins pass to the pixel (y, x), for the channels from `first` on.
template <class T, class Sum, int kChannels>
__device__ __forceinline__ void gather_box(const RoiProblem& problem, const BoxTables<Sum>& tables,
                                           int64_t index, int y, int x, int first,
                                           Sum (&sums)[kChannels]) {
  const Extent extent = tables.extents[index];
  if (!meets(extent.inputs[0], y, 1) || !meets(extent.inputs[1], x, 1)) return;
  const Readers<Sum> rows = tables.readers[0][index * problem.lengths[0] + y];
  const Readers<Sum> columns = tables.readers[1][index * problem.lengths[1] + x];
  const auto weight_of = [&](int axis, const Readers<Sum>& readers, int bin, int input) {
    if (bin < readers.begin + 2)
      return bin == readers.begin ? readers.weights[0] : readers.weights[1];
    const int shift = tables.bins[axis][index * problem.bins[axis] + bin].shift;
    return tables.weights[axis][index * tables.list_lengths[axis] + shift + input];
  };
  const Channelled& pooled = problem.pooled;
#pragma unroll 1
  for (int row = rows.begin; row < rows.end; ++row) {
#pragma unroll 1
    for (int column = columns.begin; column < columns.end; ++column) {
      const Sum weight = weight_of(0, rows, row, y) * weight_of(1, columns, column, x);
      if (weight == 0) continue;
      const T* grads = pooled.at<T>(index, first) +
                       (row * int32_t(pooled.strides[0]) + column * int32_t(pooled.strides[1]));
      const auto add = [&](auto offset_of) {
        T values[kChannels];
#pragma unroll
        for (int j = 0; j < kChannels; ++j) values[j] = __ldg(grads + offset_of(j));
#pragma unroll
        for (int j = 0; j < kChannels; ++j) sums[j] = fma(weight, widen<Sum>(values[j]), sums[j]);
      };
      // Without a test for each channel, all loads are under way together.
      const int32_t stride = pooled.channel_stride;
      const int last = problem.channels - first - 1;
      last >= kChannels - 1 ? add([&](int j) { return j * stride; })
                            : add([&](int j) { return min(j, last) * stride; });
    }
  }
}

/// A block owns a square of pixels for some channels. It goes through all boxes in order, and its
/// threads gather from those that touch the square. A warp takes 4 rows of 8 pixels.
template <class T, int kChannels, class Sum = SumOf<T>>
__global__ void __launch_bounds__(kBlockThreads, sizeof(Sum) == 4 ? 3 : 1)
    gather_boxes(const __grid_constant__ RoiProblem problem,
                 const __grid_constant__ BoxTables<Sum> tables) {
  constexpr int kWarps = kBlockThreads / kWarp;
  __shared__ unsigned touching[kLookedAt * kWarps];
  uint32_t rest = blockIdx.x;
  const auto take = [&](int length, int size) {
    const uint32_t count = ceil_div(length, size);
    const int digit = rest % count;
    rest /= count;
    return digit * size;
  };
  const int left = take(problem.lengths[1], kTileSide);
  const int top = take(problem.lengths[0], kTileSide);
  const int first = take(problem.channels, kChannels);
  const int64_t sample = rest;
  const int warp = threadIdx.x / kWarp;
  const int y = top + warp / 2 * 4 + threadIdx.x % kWarp / 8;
  const int x = left + warp % 2 * 8 + threadIdx.x % 8;
  const int channels = problem.channels - first;
  Sum sums[kChannels] = {};
  for (int64_t base = 0; base < problem.box_count; base += kLookedAt * kBlockThreads) {
    bool touches[kLookedAt];
    bool any_touches = false;
#pragma unroll
    for (int i = 0; i < kLookedAt; ++i) {
      const int64_t own = base + i * kBlockThreads + threadIdx.x;
      touches[i] =
          (own < problem.box_count) & (tables.samples[min(own, problem.box_count - 1)] == sample);
    }
#pragma unroll
    for (int i = 0; i < kLookedAt; ++i) {
      const Extent extent =
          touches[i] ? tables.extents[base + i * kBlockThreads + threadIdx.x] : Extent{};
      touches[i] =
          meets(extent.inputs[0], top, kTileSide) & meets(extent.inputs[1], left, kTileSide);
      any_touches |= touches[i];
    }
    if (!__syncthreads_or(any_touches)) continue;
#pragma unroll
    for (int i = 0; i < kLookedAt; ++i)
      touching[i * kWarps + warp] = __ballot_sync(kWholeWarp, touches[i]);
    __syncthreads();
#pragma unroll 1
    for (int word = 0; word < kLookedAt * kWarps; ++word) {
      for (unsigned bits = touching[word]; bits != 0; bits &= bits - 1) {
        gather_box<T>(problem, tables, base + word * kWarp + __ffs(bits) - 1, y, x, first, sums);
      }
    }
  }
  if (y >= problem.lengths[0] || x >= problem.lengths[1]) return;
  T* to = problem.image.at<T>(sample, first) + y * problem.image.strides[0] +
          x * problem.image.strides[1];
#pragma unroll
  for (int j = 0; j < kChannels; ++j) {
    if (j < channels) to[j * problem.image.channel_stride] = narrow<T>(sums[j]);
  }
}

template <class T>
void launch_as(const RoiProblem& problem, int device, cudaStream_t stream) {
  using Sum = SumOf<T>;
  const bool is_forward = problem.direction == Direction::kForward;
  BoxTables<Sum> tables{
      {BoxAxis<Sum>::list_length(problem, 0), BoxAxis<Sum>::list_length(problem, 1)}};
  // The first pass only counts the bytes.
  const auto lay_out = [&](void* memory) {
    uintptr_t end = reinterpret_cast<uintptr_t>(memory);
    const auto place = [&]<class Entry>(Entry*& list, int64_t for_each_box) {
      list = reinterpret_cast<Entry*>(end);
      end += round_up(problem.box_count * for_each_box * sizeof(Entry), kChunkBytes);
    };
    for (int axis = 0; axis < 2; ++axis) {
      place(tables.weights[axis], tables.list_lengths[axis]);
      place(tables.bins[axis], problem.bins[axis]);
      place(tables.readers[axis], is_forward ? 0 : problem.lengths[axis]);
    }
    place(tables.extents, 1);
    place(tables.samples, 1);
    return end;
  };
  const StreamScratch scratch(lay_out(nullptr), device, stream);
  lay_out(scratch.data());
  if (problem.box_count > 0)
    make_box_tables<<<problem.box_count, 2 * kWarp, 0, stream>>>(problem, tables);
  if (is_forward) {
    const int groups = ceil_div(problem.channels, kPooledChannels);
    const int blocks = ceil_div(int64_t{groups} * problem.bins[0] * problem.bins[1], kBlockThreads);
    pool<T>
        <<<problem.box_count * blocks, kBlockThreads, 0, stream>>>(problem, tables, groups, blocks);
    return;
  }
  const auto blocks_with = [&](int channels) {
    return problem.samples * ceil_div(problem.channels, channels) *
           ceil_div(problem.lengths[0], kTileSide) * ceil_div(problem.lengths[1], kTileSide);
  };
  // A thread takes its boxes in series, so it takes few channels unless the card is full anyway.
  const bool takes_many =
      blocks_with(4) > 16 * DeviceResources::of(device).multiprocessors && problem.channels > 8;
  const auto kernel = takes_many ? gather_boxes<T, 32> : gather_boxes<T, 4>;
  kernel<<<blocks_with(takes_many ? 32 : 4), kBlockThreads, 0, stream>>>(problem, tables);
}

}  // namespace

void sample_boxes(const RoiProblem& problem, int device, const Context& context) {
  launch_on(device, context, "launching roi_align", [&](cudaStream_t stream) {
    visit_float_dtype<__half, __nv_bfloat16>(problem.image.type, [&](auto element) {
      launch_as<decltype(element)>(problem, device, stream);
    });
  });
}

}  // namespace tenscale::detail::cuda
