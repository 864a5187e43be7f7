// Rows as a closed formula, which a GPU can evaluate too.
#pragma once

#include <algorithm>
#include <cmath>

#include "base/integers.h"
#include "taps/sampling.h"

namespace tenscale::detail {

/// A filter that is widened to the step and cut off at the ends of the input. The operations are
/// Pillow's, in its order: their roundings decide where the box filter ends, and which way a weight
/// is rounded to an integer.
class SlidingFilter {
 public:
  SlidingFilter() = default;
  SlidingFilter(Filter filter, double start, double step, int64_t in_size)
      : filter_(filter),
        start_(start),
        step_(step),
        radius_(filter.radius * std::max(step, 1.0)),
        squeeze_(1 / std::max(step, 1.0)),
        in_size_(in_size) {}

  [[nodiscard]] bool is_portable() const { return filter_.is_portable(); }
  [[nodiscard]] const Filter& filter() const { return filter_; }
  [[nodiscard]] double step() const { return step_; }
  [[nodiscard]] double width() const { return 2 * radius_; }

  [[nodiscard]] TENSCALE_HOST_DEVICE Span inputs(int64_t output) const {
    const auto edge = [&](double side, int64_t least, int64_t most) {
      const double from_edge = centre(output) + side + 0.5;
      const auto pixel = static_cast<int64_t>(from_edge);
      return pixel < least ? least : pixel > most ? most : pixel;
    };
    const int64_t begin = edge(-radius_, 0, in_size_ - 1);
    return {begin, edge(radius_, begin + 1, in_size_)};
  }

  [[nodiscard]] Sampling sampling(int64_t output) const {
    return {inputs(output), 0, ruler(output)};
  }

  /// Before the row is normalised.
  [[nodiscard]] TENSCALE_HOST_DEVICE double weight(int64_t output, int64_t input) const {
    return filter_(ruler(output).distance(static_cast<double>(input)));
  }

 private:
  [[nodiscard]] TENSCALE_HOST_DEVICE double centre(int64_t output) const {
    return start_ + (static_cast<double>(output) + 0.5) * step_;
  }

  [[nodiscard]] TENSCALE_HOST_DEVICE Ruler ruler(int64_t output) const {
    return {centre(output), 0.5, squeeze_, 0x1p-50 * (centre(output) + radius_) * squeeze_};
  }

  Filter filter_{};
  double start_ = 0;
  double step_ = 1;
  double radius_ = 0;
  double squeeze_ = 1;
  int64_t in_size_ = 1;
};

}  // namespace tenscale::detail
