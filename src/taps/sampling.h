// Where one row samples a filter.
#pragma once

#include "base/integers.h"
#include "taps/filters.h"

namespace tenscale::detail {

/// Measures how far inputs lie from an output, in the units of its filter.
struct Ruler {
  double centre = 0;
  /// Added last, because the order of the roundings is part of a library's numbers.
  double shift = 0;
  double scale = 1;
  double rounding_error = 0;

  [[nodiscard]] TENSCALE_HOST_DEVICE double distance(double place) const {
    return snapped((place - centre + shift) * scale, rounding_error);
  }
};

struct Sampling {
  /// Never empty. Those outside the axis count as the edge pixel.
  Span inputs;
  /// The input at the ruler's place 0.
  int64_t origin = 0;
  Ruler ruler;

  [[nodiscard]] TENSCALE_HOST_DEVICE double place(int64_t input) const {
    return static_cast<double>(input - origin);
  }
};

}  // namespace tenscale::detail
