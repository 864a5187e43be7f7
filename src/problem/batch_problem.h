// Images of different sizes on their way into one result, as the back ends see them.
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

/// A resize from bytes to dense bytes, which images of one size and layout share.
struct ImageResize {
  Arithmetic arithmetic = Arithmetic::kFixedPoint;
  /// Outermost in memory first.
  std::array<ImageAxis, 2> axes;
  int64_t channel_stride = 1;
  /// Of the dense bytes: for the height, the width and the channels.
  std::array<int64_t, 3> strides;
  int64_t bytes;

  [[nodiscard]] ResizeProblem problem(int64_t channels) const {
    ResizeProblem made{
        .in_type = DType::kUInt8, .out_type = DType::kUInt8, .arithmetic = arithmetic};
    const Dim dim{channels, channel_stride, strides[2]};
    if (channels > 1) (strides[2] == 1 ? made.inner : made.outer.emplace_back()) = dim;
    for (const ImageAxis& axis : axes) {
      made.axes.push_back({axis.map.profile(), axis.map.taps(axis.outputs),
                           axis.map.profile().in_size, axis.in_stride, strides[axis.index],
                           axis.fixed_point, axis.pass});
    }
    return made;
  }
};

/// The rows or the columns of a window.
struct WindowAxis {
  int32_t size = 1;
  /// The entries that the resize makes. The others are padding.
  int32_t begin = 0;
  int32_t end = 0;
  /// Three levels lead through the result, of which these are the sizes of the inner two.
  int32_t middle = 1;
  int32_t inner = 1;
  int64_t strides[3] = {};

  [[nodiscard]] TENSCALE_HOST_DEVICE int64_t offset(int32_t entry) const {
    if (inner == size) return entry * strides[2];
    const int32_t outside = entry / inner;
    return outside / middle * strides[0] + outside % middle * strides[1] +
           entry % inner * strides[2];
  }
};

/// Offsets and strides are in elements of the result.
struct StoredWindow {
  const std::byte* image = nullptr;
  /// Its number in the problem, or -1 if the window is all padding.
  int64_t resize = -1;
  int64_t offset = 0;
  WindowAxis rows;
  WindowAxis columns;
  int64_t channel_stride = 1;
  int64_t copies = 1;
  int64_t copy_stride = 0;
};

/// Each channel has an element of the result's type for each byte, and then one for padding.
constexpr int64_t kLookupEntries = 257;

struct BatchProblem {
  std::vector<ImageResize> resizes;
  std::vector<StoredWindow> windows;
  /// With an axis's lengths and outputs, it identifies the axis's taps.
  std::string method;
  int64_t channels = 1;
  void* result = nullptr;
  DType type = DType::kFloat32;
  Device device;
  std::vector<std::byte> lookup;
};

}  // namespace tenscale::detail
