// The gradient of grid_sample's input, without atomics. A point's cell is the pixel of its first
// corner. A stable sort by cell transposes the taps, once for all channels, and each pixel then
// gathers from the cells that reach it.
#include <bit>
#include <cub/device/device_radix_sort.cuh>

#include "cuda/sample/points.cuh"

namespace tenscale::detail::cuda {
namespace {

/// Each sample's sorted points are cut into runs of this length. A run that lies in one cell is
/// summed beforehand, so that a crowded cell does not hold up one thread.
constexpr int kRun = 128;
/// With at most so many points and bytes of sums, a warp can make a whole plane without a sort.
constexpr int kFewPoints = 2048;
constexpr int kSmallPlaneBytes = 48 << 10;

/// A key is a cell, numbered through all samples. Each sample has one more, for points without
/// taps.
template <class Sum>
struct Sorted {
  Divisor points;
  uint32_t count;
  uint32_t* keys;
  /// Each point's number, counted through all samples.
  uint32_t* order;
  /// For each key, its points in that order.
  Bounds* cells;
  /// For each of those, the taps of each axis.
  Sum* weights;
  int32_t runs_per_sample;
  /// For each run, corner and channel.
  Sum* run_sums;
};

template <class Sum, int kDims, int kTaps>
__global__ void __launch_bounds__(kBlockThreads)
    make_keys(const __grid_constant__ GridProblem problem, Sorted<Sum> sorted) {
  const uint32_t index = blockIdx.x * kBlockThreads + threadIdx.x;
  if (index >= sorted.count) return;
  const auto [sample, number] = sorted.points.divide(index);
  const Point<Sum, kDims, kTaps> point(problem, sample, number);
  uint32_t cell = 0;
  bool has_taps = true;
#pragma unroll
  for (int axis = 0; axis < kDims; ++axis) {
    cell = cell * problem.lengths[axis] + point.axes[axis].first;
    bool has_any = false;
#pragma unroll
    for (const Sum weight : point.axes[axis].weights) has_any |= weight != 0;
    has_taps &= has_any;
  }
  sorted.keys[index] = sample * (problem.pixels + 1) + (has_taps ? cell : problem.pixels);
  sorted.order[index] = index;
}

template <class Sum, int kDims, int kTaps>
__global__ void __launch_bounds__(kBlockThreads)
    find_cells(const __grid_constant__ GridProblem problem, Sorted<Sum> sorted) {
  const uint32_t index = blockIdx.x * kBlockThreads + threadIdx.x;
  if (index >= sorted.count) return;
  const uint32_t key = sorted.keys[index];
  if (index == 0 || sorted.keys[index - 1] != key) sorted.cells[key].begin = index;
  if (index + 1 == sorted.count || sorted.keys[index + 1] != key) sorted.cells[key].end = index + 1;
  const auto [sample, number] = sorted.points.divide(sorted.order[index]);
  const Point<Sum, kDims, kTaps> point(problem, sample, number);
#pragma unroll
  for (int axis = 0; axis < kDims; ++axis) {
    Vector<Sum, kTaps> weights;
#pragma unroll
    for (int k = 0; k < kTaps; ++k) weights.at[k] = point.axes[axis].weights[k];
    write(sorted.weights + (int64_t{index} * kDims + axis) * kTaps, weights);
  }
}

/// Adds up the terms of one corner for one quad of channels.
template <class T, int kDims, int kTaps, class Sum = SumOf<T>>
struct Gatherer {
  using Corners = Point<Sum, kDims, kTaps>;

  const GridProblem& problem;
  const Sorted<Sum>& sorted;
  uint32_t sample;
  int channel;
  bool by_quads;
  Sum sums[kQuad] = {};

  __device__ __forceinline__ Sum weight_of(uint32_t index, int corner) const {
    Sum weight = 1;
#pragma unroll
    for (int axis = 0; axis < kDims; ++axis)
      weight *= __ldg(sorted.weights + (int64_t{index} * kDims + axis) * kTaps +
                      Corners::tap_of(corner, axis));
    return weight;
  }

  /// `point` is counted through all samples.
  __device__ __forceinline__ Vector<T, kQuad> grads_of(uint32_t point) const {
    const T* from = problem.output.at<T>(sample, channel) +
                    problem.output.places.offset(point - sample * problem.points);
    if (by_quads) return read<Vector<T, kQuad>>(from);
    Vector<T, kQuad> grads = {};
#pragma unroll
    for (int j = 0; j < kQuad; ++j) {
      if (channel + j < problem.channels)
        grads.at[j] = __ldg(from + j * int32_t(problem.output.channel_stride));
    }
    return grads;
  }

  __device__ __forceinline__ void add(Sum weight, const Vector<T, kQuad>& grads) {
#pragma unroll
    for (int j = 0; j < kQuad; ++j)
      sums[j] = weight != 0 ? fma(weight, widen<Sum>(grads.at[j]), sums[j]) : sums[j];
  }

  __device__ __forceinline__ void add_point(uint32_t index, int corner) {
    add(weight_of(index, corner), grads_of(sorted.order[index]));
  }

  /// Takes one point from each of the cells in turn, so that their loads are under way together.
  template <int kCount>
  __device__ __forceinline__ void add_cells(Bounds (&cells)[kCount], int first_corner) {
    int longest = 0;
#pragma unroll
    for (const Bounds cell : cells) longest = max(longest, cell.end - cell.begin);
    if (longest >= kRun) {
#pragma unroll
      for (int k = 0; k < kCount; ++k) add_crowded_cell(cells[k], first_corner + k);
      return;
    }
#pragma unroll 1
    for (int turn = 0; turn < longest; ++turn) {
      Sum weights[kCount];
      uint32_t points[kCount];
      Vector<T, kQuad> grads[kCount] = {};
#pragma unroll
      for (int k = 0; k < kCount; ++k) {
        const int index = cells[k].begin + turn;
        weights[k] = index < cells[k].end ? weight_of(index, first_corner + k) : 0;
        points[k] = index < cells[k].end ? __ldg(sorted.order + index) : 0;
      }
#pragma unroll
      for (int k = 0; k < kCount; ++k) {
        if (cells[k].begin + turn < cells[k].end) grads[k] = grads_of(points[k]);
      }
#pragma unroll
      for (int k = 0; k < kCount; ++k) add(weights[k], grads[k]);
    }
  }

  __device__ Sum* run_sums(int run, int corner) const {
    const int64_t number = int64_t{sample} * sorted.runs_per_sample + run;
    return sorted.run_sums +
           (number * Corners::kCorners + corner) * round_up(problem.channels, kQuad) + channel;
  }

  __device__ __forceinline__ void add_crowded_cell(Bounds cell, int corner) {
#pragma unroll 1
    for (int index = cell.begin; index < cell.end; ++index) {
      const int within = index - sample * problem.points;
      if (cell.end - index < kRun || within % kRun != 0) {
        add_point(index, corner);
        continue;
      }
      const int runs = (cell.end - index) / kRun;
#pragma unroll 8
      for (int run = within / kRun; run < within / kRun + runs; ++run) {
        const auto summed = read<Vector<Sum, kQuad>>(run_sums(run, corner));
#pragma unroll
        for (int j = 0; j < kQuad; ++j) sums[j] += summed.at[j];
      }
      index += runs * kRun - 1;
    }
  }
};

/// A warp takes a run, and its lanes the corners and quads.
template <class T, int kDims, int kTaps>
__global__ void __launch_bounds__(kBlockThreads)
    sum_runs(const __grid_constant__ GridProblem problem,
             const __grid_constant__ Sorted<SumOf<T>> sorted, bool by_quads) {
  const uint32_t number = (blockIdx.x * kBlockThreads + threadIdx.x) / kWarp;
  const uint32_t sample = number / sorted.runs_per_sample;
  const int run = number % sorted.runs_per_sample;
  if (sample >= problem.samples) return;
  const uint32_t first = sample * problem.points + run * kRun;
  const uint32_t key = sorted.keys[first];
  if (key != sorted.keys[first + kRun - 1] || key == (sample + 1) * (problem.pixels + 1) - 1)
    return;
  const int quads = ceil_div(problem.channels, kQuad);
  for (int item = threadIdx.x % kWarp; item < quads * problem.corners(); item += kWarp) {
    Gatherer<T, kDims, kTaps> gatherer{problem, sorted, sample, item % quads * kQuad, by_quads};
#pragma unroll 4
    for (int i = 0; i < kRun; ++i) gatherer.add_point(first + i, item / quads);
#pragma unroll
    for (int j = 0; j < kQuad; ++j) gatherer.run_sums(run, item / quads)[j] = gatherer.sums[j];
  }
}

struct Pixels {
  Divisor lengths[kMaxAxes];
  /// So many neighbouring threads share the quads of a pixel, as do the blocks along y.
  Divisor lanes;
  uint32_t count;
};

template <class T, int kDims, int kTaps>
__global__ void __launch_bounds__(kBlockThreads)
    gather(const __grid_constant__ GridProblem problem,
           const __grid_constant__ Sorted<SumOf<T>> sorted, const __grid_constant__ Pixels pixels,
           bool by_quads) {
  using Corners = Point<SumOf<T>, kDims, kTaps>;
  const auto [number, lane] = pixels.lanes.divide(blockIdx.x * kBlockThreads + threadIdx.x);
  if (number >= pixels.count) return;
  int place[kDims];
  uint32_t sample = number;
#pragma unroll
  for (int axis = kDims - 1; axis >= 0; --axis) {
    const auto divided = pixels.lengths[axis].divide(sample);
    sample = divided.quotient;
    place[axis] = divided.remainder;
  }
  const Bounds* own_cell = sorted.cells + number + sample;
  const Channelled& grad = problem.grad_input;
  for (int quad = blockIdx.y * pixels.lanes.value() + lane; quad * kQuad < problem.channels;
       quad += gridDim.y * pixels.lanes.value()) {
    Gatherer<T, kDims, kTaps> gatherer{problem, sorted, sample, quad * kQuad, by_quads};
    constexpr int kAtOnce = std::min(Corners::kCorners, 4);
#pragma unroll 1
    for (int first = 0; first < Corners::kCorners; first += kAtOnce) {
      Bounds cells[kAtOnce];
#pragma unroll
      for (int k = 0; k < kAtOnce; ++k) {
        int distance = 0;
        bool exists = true;
#pragma unroll
        for (int axis = 0; axis < kDims; ++axis) {
          distance = distance * problem.lengths[axis] + Corners::tap_of(first + k, axis);
          exists &= place[axis] >= Corners::tap_of(first + k, axis);
        }
        cells[k] = exists ? own_cell[-distance] : Bounds{};
      }
      gatherer.add_cells(cells, first);
    }
    T* to = grad.at<T>(sample, quad * kQuad);
#pragma unroll
    for (int axis = 0; axis < kDims; ++axis) to += place[axis] * int32_t(grad.strides[axis]);
#pragma unroll
    for (int j = 0; j < kQuad; ++j) {
      if (quad * kQuad + j < problem.channels)
        to[j * int32_t(grad.channel_stride)] = narrow<T>(gatherer.sums[j]);
    }
  }
}

/// A block of one warp sums one channel of one sample in shared memory, and each lane takes a
/// point. Lanes that meet at a pixel add in the order of their numbers.
template <class T, int kDims, int kTaps>
__global__ void __launch_bounds__(kWarp) add_in_turn(const __grid_constant__ GridProblem problem) {
  using Sum = SumOf<T>;
  using Taps = Point<Sum, kDims, kTaps>;
  extern __shared__ double plane[];
  Sum* sums = reinterpret_cast<Sum*>(plane);
  const int sample = blockIdx.x / problem.channels;
  const int channel = blockIdx.x % problem.channels;
  for (int pixel = threadIdx.x; pixel < problem.pixels; pixel += kWarp) sums[pixel] = 0;
  for (int first = 0; first < problem.points; first += kWarp) {
    const int number = min(first + int(threadIdx.x), problem.points - 1);
    const Sum grad =
        widen<Sum>(problem.output.at<T>(sample, channel)[problem.output.places.offset(number)]);
    const Taps point(problem, sample, number);
#pragma unroll(Taps::kCorners <= 16 ? Taps::kCorners : 4)
    for (int corner = 0; corner < Taps::kCorners; ++corner) {
      const Sum weight = first + threadIdx.x < problem.points ? point.weight(corner) : 0;
      const int pixel =
          weight != 0 ? point.offset(problem, problem.grad_input, corner) : ~threadIdx.x;
      const int rank = __popc(__match_any_sync(kWholeWarp, pixel) & ((1U << threadIdx.x) - 1));
      for (int turn = 0; __any_sync(kWholeWarp, rank >= turn); ++turn) {
        __syncwarp();
        if (rank == turn && pixel >= 0) sums[pixel] = fma(weight, grad, sums[pixel]);
      }
    }
  }
  __syncwarp();
  T* to = problem.grad_input.at<T>(sample, channel);
#pragma unroll 8
  for (int pixel = threadIdx.x; pixel < problem.pixels; pixel += kWarp)
    to[pixel] = narrow<T>(sums[pixel]);
}

int64_t plane_bytes(const GridProblem& problem) {
  return int64_t{problem.pixels} * (problem.input.type == DType::kFloat64 ? 8 : 4);
}

bool adds_in_turn(const GridProblem& problem) {
  return problem.points <= kFewPoints && plane_bytes(problem) <= kSmallPlaneBytes &&
         problem.grad_input.places.is_dense();
}

template <class T, int kDims, int kTaps>
void sort_and_gather(const GridProblem& problem, int device, cudaStream_t stream) {
  using Sum = SumOf<T>;
  const int64_t count = problem.samples * problem.points;
  const int64_t keys = problem.samples * (problem.pixels + 1);
  const int64_t runs = problem.samples * (problem.points / kRun);
  const int bits = std::bit_width(uint64_t(keys));
  cub::DoubleBuffer<uint32_t> key_buffers;
  cub::DoubleBuffer<uint32_t> order_buffers;
  std::size_t sort_bytes = 0;
  check(cub::DeviceRadixSort::SortPairs(nullptr, sort_bytes, key_buffers, order_buffers, int(count),
                                        0, bits, stream),
        "planning a sort");

  // The parts of the scratch memory: four lists for the sort, its own, and those of `Sorted`.
  const int64_t list = count * sizeof(uint32_t);
  const std::array<int64_t, 8> sizes{
      list,
      list,
      list,
      list,
      int64_t(sort_bytes),
      keys * int64_t{sizeof(Bounds)},
      count * kDims * kTaps * int64_t{sizeof(Sum)},
      runs * problem.corners() * round_up(problem.channels, kQuad) * int64_t{sizeof(Sum)}};
  std::array<int64_t, 9> starts{};
  for (std::size_t i = 0; i < sizes.size(); ++i)
    starts[i + 1] = starts[i] + round_up(sizes[i], 256);
  const StreamScratch scratch(starts.back(), device, stream);
  const auto part = [&](int i) -> void* {
    return static_cast<std::byte*>(scratch.data()) + starts[i];
  };
  const auto numbers = [&](int i) { return static_cast<uint32_t*>(part(i)); };
  Sorted<Sum> sorted{std::max(problem.points, 1),
                     uint32_t(count),
                     numbers(0),
                     numbers(2),
                     static_cast<Bounds*>(part(5)),
                     static_cast<Sum*>(part(6)),
                     problem.points / kRun,
                     static_cast<Sum*>(part(7))};
  check(cudaMemsetAsync(sorted.cells, 0, sizes[5], stream), "clearing scratch");
  const bool by_quads = sizeof(T) <= 4 && has_quads(problem.output, problem);
  if (count > 0) {
    make_keys<Sum, kDims, kTaps>
        <<<ceil_div(count, kBlockThreads), kBlockThreads, 0, stream>>>(problem, sorted);
    key_buffers = {numbers(0), numbers(1)};
    order_buffers = {numbers(2), numbers(3)};
    check(cub::DeviceRadixSort::SortPairs(part(4), sort_bytes, key_buffers, order_buffers,
                                          int(count), 0, bits, stream),
          "sorting points");
    sorted.keys = key_buffers.Current();
    sorted.order = order_buffers.Current();
    find_cells<Sum, kDims, kTaps>
        <<<ceil_div(count, kBlockThreads), kBlockThreads, 0, stream>>>(problem, sorted);
  }
  if (runs > 0)
    sum_runs<T, kDims, kTaps><<<ceil_div(runs * kWarp, kBlockThreads), kBlockThreads, 0, stream>>>(
        problem, sorted, by_quads);

  constexpr int64_t kMostQuadBlocks = 1024;
  const int64_t quads = ceil_div(problem.channels, kQuad);
  const bool come_last = problem.grad_input.channel_stride == 1;
  const int64_t lanes = std::min<int64_t>(quads, by_quads && come_last   ? 8
                                                 : by_quads || come_last ? 4
                                                                         : 1);
  const Pixels pixels{{problem.lengths[0], problem.lengths[1], problem.lengths[2]},
                      lanes,
                      uint32_t(problem.samples * problem.pixels)};
  const dim3 grid(ceil_div(pixels.count * lanes, kBlockThreads),
                  std::min(ceil_div(quads, lanes), kMostQuadBlocks));
  gather<T, kDims, kTaps><<<grid, kBlockThreads, 0, stream>>>(problem, sorted, pixels, by_quads);
}

}  // namespace

int64_t input_gradient_bytes(const GridProblem& problem) {
  if (adds_in_turn(problem)) return 0;
  const int64_t of_point = sizeof(float) * (4 + problem.dims * problem.taps() +
                                            int64_t{problem.corners()} * problem.channels / kRun);
  return problem.points * of_point + problem.pixels * int64_t{sizeof(Bounds)};
}

void launch_input_gradient(const GridProblem& problem, int device, cudaStream_t stream) {
  visit_grid(problem, [&](auto element, auto dims, auto taps) {
    using T = decltype(element);
    if (!adds_in_turn(problem)) return sort_and_gather<T, dims(), taps()>(problem, device, stream);
    add_in_turn<T, dims(), taps()>
        <<<problem.samples * problem.channels, kWarp, plane_bytes(problem), stream>>>(problem);
  });
}

}  // namespace tenscale::detail::cuda
