// Interpolation by a B-spline, with its prefilter folded into the taps.
#pragma once

#include <span>
#include <vector>

#include "taps/position.h"

namespace tenscale::detail {

/// The spline through one sample of 1 among zeros. From order 2 on it never ends, but shrinks by a
/// factor of 2 to 6 with each sample, so it is cut off where a type no longer tells.
class CardinalSpline {
 public:
  /// `order` is 1 to 5.
  CardinalSpline(int order, bool exceeds_float32);

  [[nodiscard]] int64_t width() const { return 2 * radius_; }

  /// Sets `width()` weights for the samples around `x`, and returns the place of the first.
  [[nodiscard]] int64_t weigh(Position x, std::span<double> weights) const;

 private:
  int order_;
  int64_t radius_;
  /// The prefilter's response to one sample, by distance.
  std::vector<double> prefilter_;
};

}  // namespace tenscale::detail
