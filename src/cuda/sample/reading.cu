// The kernels of grid_sample that read the input at each point: the result, and the grid's
// gradient.
#include "cuda/sample/points.cuh"

namespace tenscale::detail::cuda {
namespace {

/// With quads, so many neighbouring threads share a point. A warp then reads 64 bytes of floats
/// from each pixel, and writes whole sectors of a planar result.
constexpr int kQuadLanes = 4;

/// A thread takes `kWidth` channels at a time. Forward, blocks along y share the channels too.
template <class T, int kDims, int kTaps, int kWidth, bool kIsForward>
__global__ void __launch_bounds__(kBlockThreads)
    read_points(const __grid_constant__ GridProblem problem, Divisor points, uint32_t count,
                int channels_each, bool output_has_quads) {
  using Sum = SumOf<T>;
  using Taps = Point<Sum, kDims, kTaps>;
  using Elements = Vector<T, kWidth>;
  constexpr int kLanes = kWidth == 1 ? 1 : kQuadLanes;
  constexpr int kUnrolled = Taps::kCorners <= 16 ? Taps::kCorners : 4;
  const uint32_t thread = blockIdx.x * kBlockThreads + threadIdx.x;
  // Threads past the end repeat the last point, because all of a warp must reach its shuffles.
  const auto [sample, number] = points.divide(min(thread / kLanes, count - 1));
  const Taps point(problem, sample, number);
  const int begin = blockIdx.y * channels_each + thread % kLanes * kWidth;
  const int end = min(int(blockIdx.y + 1) * channels_each, problem.channels);
  const int32_t input_step = problem.input.channel_stride;
  const int32_t output_step = problem.output.channel_stride;
  const T* __restrict__ input = problem.input.at<T>(sample);
  T* __restrict__ output = problem.output.at<T>(sample) + problem.output.places.offset(number);
  Sum dots[Taps::kCorners] = {};
#pragma unroll(Taps::kCorners* kWidth <= 8 ? 4 : 1)
  for (int channel = begin; channel < end; channel += kLanes * kWidth) {
    T* own = output + channel * output_step;
    Elements elements;
    if (!kIsForward && output_has_quads) elements = read<Elements>(own);
#pragma unroll
    for (int j = 0; j < kWidth; ++j) {
      if (!kIsForward && !output_has_quads) elements.at[j] = own[j * output_step];
    }
    Sum sums[kWidth] = {};
#pragma unroll kUnrolled
    for (int corner = 0; corner < Taps::kCorners; ++corner) {
      const auto values = read<Elements>(
          input + (channel * input_step + point.offset(problem, problem.input, corner)));
      const Sum weight = point.weight(corner);
#pragma unroll
      for (int j = 0; j < kWidth; ++j) {
        if (kIsForward)
          sums[j] = weight != 0 ? fma(weight, widen<Sum>(values.at[j]), sums[j]) : sums[j];
        if (!kIsForward)
          dots[corner] = fma(widen<Sum>(values.at[j]), widen<Sum>(elements.at[j]), dots[corner]);
      }
    }
    if constexpr (kIsForward) {
#pragma unroll
      for (int j = 0; j < kWidth; ++j) {
        elements.at[j] = narrow<T>(sums[j]);
        if (!output_has_quads) own[j * output_step] = elements.at[j];
      }
      if (output_has_quads) write(own, elements);
    }
  }
  if (kIsForward) return;
  const Channelled& grad = problem.grad_grid;
#pragma unroll
  for (int axis = 0; axis < kDims; ++axis) {
    Sum sum = 0;
#pragma unroll kUnrolled
    for (int corner = 0; corner < Taps::kCorners; ++corner) {
      const Sum slope = point.weight(corner, axis);
      sum = slope != 0 ? fma(slope, dots[corner], sum) : sum;
    }
    for (int distance = 1; distance < kLanes; distance *= 2)
      sum += __shfl_xor_sync(kWholeWarp, sum, distance);
    if (thread % kLanes != 0) continue;
    visit_float_dtype<__half, __nv_bfloat16>(grad.type, [&](auto element) {
      using Element = decltype(element);
      grad.at<Element>(sample, kDims - 1 - axis)[grad.places.offset(number)] = narrow<Element>(sum);
    });
  }
}

template <class T, int kDims, int kTaps, int kWidth>
void launch_as(const GridProblem& problem, cudaStream_t stream) {
  constexpr int64_t kEnoughBlocks = 2048;
  constexpr int kLanes = kWidth == 1 ? 1 : kQuadLanes;
  const int64_t count = problem.samples * problem.points;
  const int64_t blocks = ceil_div(count * kLanes, kBlockThreads);
  const bool output_has_quads = kWidth > 1 && has_quads(problem.output, problem);
  if (problem.direction == Direction::kBackward) {
    read_points<T, kDims, kTaps, kWidth, false><<<blocks, kBlockThreads, 0, stream>>>(
        problem, problem.points, count, problem.channels, output_has_quads);
    return;
  }
  const int64_t each =
      round_up(ceil_div(problem.channels, ceil_div(kEnoughBlocks, blocks)), kQuad * kLanes);
  const dim3 grid(blocks, ceil_div(problem.channels, each));
  read_points<T, kDims, kTaps, kWidth, true>
      <<<grid, kBlockThreads, 0, stream>>>(problem, problem.points, count, each, output_has_quads);
}

}  // namespace

void launch_reading(const GridProblem& problem, bool by_quads, cudaStream_t stream) {
  visit_grid(problem, [&](auto element, auto dims, auto taps) {
    using T = decltype(element);
    if constexpr (!std::is_same_v<T, double>) {
      if (by_quads) return launch_as<T, dims(), taps(), kQuad>(problem, stream);
    }
    launch_as<T, dims(), taps(), 1>(problem, stream);
  });
}

}  // namespace tenscale::detail::cuda
