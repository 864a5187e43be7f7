// Images of different sizes on their way into one batch, as the back ends see them.
#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <vector>

#include "problem/resize_problem.h"
#include "taps/axis_map.h"

namespace tenscale::detail {

/// Its taps are made only when needed, because a back end may have them already.
struct ImageAxis {
  /// 0 for the height and 1 for the width.
  int64_t index;
  AxisMap map;
  Span outputs;
  int64_t in_stride;
  FixedPoint fixed_point;
  int pass;
};

struct BatchImage {
  const std::byte* data = nullptr;
  Arithmetic arithmetic = Arithmetic::kFixedPoint;
  /// Outermost in memory first.
  std::array<ImageAxis, 2> axes;
  int64_t channel_stride = 1;

  /// The resize to bytes, whose result has `strides` for its height, width and channels.
  [[nodiscard]] ResizeProblem problem(int64_t channels, const Dims& strides) const {
    ResizeProblem made{.in_type = DType::kUInt8,
                       .out_type = DType::kUInt8,
                       .arithmetic = arithmetic,
                       .inner = {channels, channel_stride, strides[2]}};
    for (const ImageAxis& axis : axes) {
      made.axes.push_back({axis.map.profile(), axis.map.taps(axis.outputs),
                           axis.map.profile().in_size, axis.in_stride, strides[axis.index],
                           axis.fixed_point, axis.pass});
    }
    return made;
  }
};

struct BatchProblem {
  std::vector<BatchImage> images;
  /// With an axis's lengths and window, it identifies the axis's taps.
  std::string method;
  /// (images, height, width, channels), with its strides filled in.
  View batch;
  /// For each channel, the 256 elements of the batch's type that the bytes turn into.
  std::vector<std::byte> lookup;

  [[nodiscard]] int64_t channels() const { return batch.layout.shape[3]; }
};

}  // namespace tenscale::detail
