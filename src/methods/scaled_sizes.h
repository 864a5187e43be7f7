// Rules for the size from a scale that several libraries share.
#pragma once

#include <cmath>

#include "base/integers.h"

namespace tenscale::detail {

/// Truncates the product taken in `Real`: 100 x 0.29 is 29 in float and 28 in double.
template <class Real>
double truncated_size(int64_t in_size, double scale) {
  return std::trunc(static_cast<Real>(in_size) * static_cast<Real>(scale));
}

/// Rounds the product taken in `Real`, halves to even.
template <class Real>
double rounded_size(int64_t in_size, double scale) {
  return std::rint(static_cast<Real>(in_size) * static_cast<Real>(scale));
}

}  // namespace tenscale::detail
