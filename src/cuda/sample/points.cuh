// What the kernels of grid_sample share.
#pragma once

#include "cuda/resize/kernels/elements.cuh"
#include "cuda/runtime/stream_scratch.h"
#include "problem/point_taps.h"
#include "problem/sample_problem.h"

namespace tenscale::detail::cuda {

/// A thread takes so many channels at once.
constexpr int kQuad = 4;

template <class Sum>
__device__ __forceinline__ Sum read_float(const Channelled& tensor, int64_t offset) {
  return visit_float_dtype<__half, __nv_bfloat16>(tensor.type, [&](auto element) {
    return widen<Sum>(__ldg(static_cast<const decltype(element)*>(tensor.data) + offset));
  });
}

/// The taps of one point along each axis, outermost first.
template <class Sum, int kDims, int kTaps>
struct Point {
  PointTaps<Sum, kTaps> axes[kDims];

  __device__ Point(const GridProblem& problem, int64_t sample, int32_t number) {
    const Channelled& grid = problem.grid;
    const int64_t offset = sample * grid.sample_stride + grid.places.offset(number);
#pragma unroll
    for (int axis = 0; axis < kDims; ++axis) {
      const Sum coordinate =
          read_float<Sum>(grid, offset + (kDims - 1 - axis) * grid.channel_stride);
      axes[axis] = point_taps<kTaps>(coordinate, problem.lengths[axis], problem.options.padding,
                                     problem.options.align_corners);
    }
  }

  static constexpr int kCorners = kTaps * kTaps * (kDims == 3 ? kTaps : 1);

  __device__ static constexpr int tap_of(int corner, int axis) {
    return corner / (axis == kDims - 1 ? 1 : axis == kDims - 2 ? kTaps : kTaps * kTaps) % kTaps;
  }

  /// It lies within the input even if the corner's weight is zero.
  __device__ int32_t offset(const GridProblem& problem, const Channelled& image, int corner) const {
    int32_t sum = 0;
#pragma unroll
    for (int axis = 0; axis < kDims; ++axis) {
      sum += min(axes[axis].first + tap_of(corner, axis), problem.lengths[axis] - 1) *
             int32_t(image.strides[axis]);
    }
    return sum;
  }

  /// The corner's weight, or its derivative along `sloped_axis`.
  __device__ Sum weight(int corner, int sloped_axis = -1) const {
    Sum product = 1;
#pragma unroll
    for (int axis = 0; axis < kDims; ++axis) {
      product *= axis == sloped_axis ? axes[axis].slopes[tap_of(corner, axis)]
                                     : axes[axis].weights[tap_of(corner, axis)];
    }
    return product;
  }
};

/// Calls `visitor(T{}, dims, taps)`, the last two as integral constants.
template <class Visitor>
void visit_grid(const GridProblem& problem, Visitor visitor) {
  visit_float_dtype<__half, __nv_bfloat16>(problem.input.type, [&](auto element) {
    visit_taps(problem.options.mode, [&](auto taps) {
      problem.dims == 2 ? visitor(element, std::integral_constant<int, 2>(), taps)
                        : visitor(element, std::integral_constant<int, 3>(), taps);
    });
  });
}

/// Whether the channels of every place are whole, aligned quads.
bool has_quads(const Channelled& tensor, const GridProblem& problem);

/// Copies `tensor` to `memory` with its channels last, and returns that copy. Its places are the
/// input's pixels, or else the points.
Channelled pack_channels(const Channelled& tensor, const GridProblem& problem, bool has_pixels,
                         void* memory, cudaStream_t stream);

/// Makes the result, or the grid's gradient. With `by_quads`, the input must have quads.
void launch_reading(const GridProblem& problem, bool by_quads, cudaStream_t stream);

/// The scratch memory that `launch_input_gradient` takes for each sample, roughly.
int64_t input_gradient_bytes(const GridProblem& problem);

void launch_input_gradient(const GridProblem& problem, int device, cudaStream_t stream);

}  // namespace tenscale::detail::cuda
