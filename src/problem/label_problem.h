// A resize of labels, as the back ends see it.
#pragma once

#include <array>
#include <vector>

#include "problem/resize_problem.h"

namespace tenscale::detail {

struct LabelAxis {
  ResizedAxis resized{.taps = Taps::identity(1)};
  /// For each output, the input under its centre.
  std::vector<int32_t> centres{0};
};

/// Each output becomes the label with the most weight under its taps.
struct LabelProblem {
  DType type = DType::kUInt8;
  /// All dimensions that are not resized.
  Slabs slabs;
  /// Outermost in memory first. Those that the call lacks come first, and have one entry.
  std::array<LabelAxis, kMaxAxes> axes{};
};

/// Calls `visitor` with a value of the labels' type, which the core has checked to be an integer.
template <class Visitor>
auto visit_label_type(DType type, Visitor visitor) {
  return visit_dtype<float, float>(type, [&]<class T>(T /*element*/) {
    return visitor(std::conditional_t<std::is_integral_v<T>, T, int64_t>{});
  });
}

}  // namespace tenscale::detail
