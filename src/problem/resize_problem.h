// A resize as the back ends see it: taps, strides and types, with no method or direction.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "base/dtype.h"
#include "base/walk.h"
#include "problem/ending.h"
#include "problem/operation.h"
#include "taps/axis_profile.h"
#include "taps/fixed_point.h"
#include "taps/taps.h"
#include "tenscale/tensor.h"

namespace tenscale::detail {

/// A dimension that is not resized. Strides are in elements.
struct Dim {
  int64_t size = 1;
  int64_t in_stride = 1;
  int64_t out_stride = 1;
};

/// Outermost in the result first, with those that continue one another in both tensors merged.
std::vector<Dim> merged(std::vector<Dim> dims);

/// Numbers the combinations of some dimensions' indices, and finds each in both tensors.
struct Slabs {
  int64_t count = 1;
  Walk in;
  Walk out;

  Slabs() = default;
  explicit Slabs(std::span<const Dim> dims) {
    for (const Dim& dim : dims) append(dim);
  }

  /// Adds a dimension inside the present ones.
  void append(const Dim& dim) {
    count *= dim.size;
    in.append(dim.size, dim.in_stride);
    out.append(dim.size, dim.out_stride);
  }
};

/// A window of a resized axis. The taps number its inputs and outputs from zero.
struct ResizedAxis {
  AxisProfile whole;
  Taps taps;
  int64_t in_size = 1;
  int64_t in_stride = 0;
  int64_t out_stride = 0;
  /// Only in kFixedPoint, where the weights are whole numbers.
  FixedPoint fixed_point{};
  /// The axis's place among the passes, if the problem `prescribes_order`.
  int pass = 0;

  [[nodiscard]] int64_t out_size() const { return taps.rows(); }
};

/// In kFloat and kDouble, each pass starts from +0 and adds its non-zero taps in ascending order.
/// Kernels that take the axes in the same order therefore give the same bits.
enum class Arithmetic : std::uint8_t { kCopy, kFloat, kDouble, kFixedPoint };

/// Sums of more terms than this lose too much in float32.
constexpr double kLongSum = 512;

struct ResizeProblem {
  DType in_type = DType::kFloat32;
  DType out_type = DType::kFloat32;
  Arithmetic arithmetic = Arithmetic::kFloat;
  /// Outermost first. Each combination of their indices is one independent slab.
  std::vector<Dim> outer;
  /// One to three, outermost in memory first.
  std::vector<ResizedAxis> axes;
  /// What lies inside the last resized axis: the channels, if they come last.
  Dim inner;
  Ending ending;
  /// If set, there are two axes, and the first pass's results are rounded and saturated to it.
  std::optional<DType> between_type{};

  [[nodiscard]] bool prescribes_order() const {
    return arithmetic == Arithmetic::kFixedPoint || between_type.has_value();
  }

  [[nodiscard]] bool has_long_sum() const {
    return std::any_of(axes.begin(), axes.end(), [](auto& a) { return a.whole.width > kLongSum; });
  }

  /// Makes `outer` and `inner` from the dimensions that are not resized, once the axes are there.
  void set_other_dims(std::vector<Dim> dims);

  [[nodiscard]] Dim with_byte_strides(const Dim& dim) const {
    return {dim.size, dim.in_stride * size_of(in_type), dim.out_stride * size_of(out_type)};
  }

  [[nodiscard]] int64_t in_bytes() const {
    int64_t bytes = Slabs(outer).count * inner.size * size_of(in_type);
    for (const ResizedAxis& axis : axes) bytes *= axis.in_size;
    return bytes;
  }

  [[nodiscard]] int64_t out_bytes() const {
    int64_t bytes = Slabs(outer).count * inner.size * size_of(out_type);
    for (const ResizedAxis& axis : axes) bytes *= axis.out_size();
    return bytes;
  }

  /// A broadcast input can be larger than any memory, so the sum may not fit an integer.
  [[nodiscard]] double moved_bytes() const {
    return static_cast<double>(in_bytes()) + static_cast<double>(out_bytes());
  }
};

}  // namespace tenscale::detail
