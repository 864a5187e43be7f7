// The taps of one point of a grid along one axis, by PyTorch's rules, on either device.
#pragma once

#include <cmath>

#include "base/integers.h"
#include "tenscale/sample.h"

// GCC vectorises a loop over points only if the loops within it are gone.
#ifdef __CUDACC__
#define TENSCALE_UNROLL
#else
#define TENSCALE_UNROLL _Pragma("GCC unroll 4")
#endif

namespace tenscale::detail {

/// Tap k belongs to input `first + k`. Taps that the padding folds onto one input are added up, and
/// those beyond the axis are zero, as all are for a point outside it.
template <class Sum, int kTaps>
struct PointTaps {
  int32_t first = 0;
  Sum weights[kTaps] = {};
  /// The derivatives of the weights by the grid's coordinate.
  Sum slopes[kTaps] = {};
};

/// A coordinate in pixels, and its derivative. Nothing here branches, so that a compiler can
/// vectorise a loop over points.
template <class Sum>
struct Coordinate {
  Sum x;
  Sum slope;

  /// A NaN goes to the first pixel.
  [[nodiscard]] TENSCALE_HOST_DEVICE Coordinate clamped(Sum last) const {
    return {x > 0 ? (x < last ? x : last) : 0, x > 0 && x < last ? slope : 0};
  }

  [[nodiscard]] TENSCALE_HOST_DEVICE Coordinate reflected(Sum last, bool align_corners) const {
    const Sum low = align_corners ? 0 : Sum{-0.5};
    const Sum span = last - 2 * low;
    const Sum distance = std::abs(x - low);
    const Sum within = distance - std::floor(distance / (2 * span)) * (2 * span);
    const bool returns = within >= span;
    return {low + (returns ? 2 * span - within : within), returns != (x < low) ? -slope : slope};
  }

  [[nodiscard]] TENSCALE_HOST_DEVICE Coordinate padded(Sum last, Padding padding,
                                                       bool align_corners) const {
    if (padding == Padding::kZeros) return *this;
    return (padding == Padding::kBorder ? *this : reflected(last, align_corners)).clamped(last);
  }
};

/// Keys's filter with the coefficient -0.75, for the four taps around `fraction`.
template <class Sum>
TENSCALE_HOST_DEVICE inline void cubic_taps(Sum fraction, Sum slope, PointTaps<Sum, 4>& taps) {
  constexpr Sum kA = -0.75;
  TENSCALE_UNROLL
  for (int k = 0; k < 4; ++k) {
    const Sum x = k < 2 ? fraction + static_cast<Sum>(1 - k) : static_cast<Sum>(k - 1) - fraction;
    const bool is_near = k == 1 || k == 2;
    taps.weights[k] = is_near ? ((kA + 2) * x - (kA + 3)) * x * x + 1
                              : ((kA * x - 5 * kA) * x + 8 * kA) * x - 4 * kA;
    taps.slopes[k] =
        (is_near ? (3 * (kA + 2) * x - 2 * (kA + 3)) * x : (3 * kA * x - 10 * kA) * x + 8 * kA) *
        (k < 2 ? slope : -slope);
  }
}

/// One tap is nearest, two are bilinear and four bicubic.
template <int kTaps, class Sum>
TENSCALE_HOST_DEVICE inline PointTaps<Sum, kTaps> point_taps(Sum grid, int32_t length,
                                                             Padding padding, bool align_corners) {
  const auto last = static_cast<Sum>(length - 1);
  const Sum scale = (align_corners ? last : last + 1) / 2;
  Coordinate<Sum> at{(grid + 1) * scale - (align_corners ? 0 : Sum{0.5}), scale};
  // PyTorch pads a cubic's taps one by one, and else the point.
  if (kTaps < 4) at = at.padded(last, padding, align_corners);
  constexpr Sum kFar = 1 << 30;
  const Sum x = at.x > -kFar ? (at.x < kFar ? at.x : kFar) : -kFar;
  const Sum base = kTaps == 1 ? std::rint(x) : std::floor(x);
  const Sum start = base - (kTaps == 4 ? 1 : 0);
  PointTaps<Sum, kTaps> plain;
  if constexpr (kTaps == 1) plain = {0, {1}, {0}};
  if constexpr (kTaps == 2) plain = {0, {base + 1 - x, x - base}, {-at.slope, at.slope}};
  if constexpr (kTaps == 4) cubic_taps(x - base, at.slope, plain);
#ifdef __CUDA_ARCH__
  if (start >= 0 && start + (kTaps - 1) <= last) {
    plain.first = static_cast<int32_t>(start);
    return plain;
  }
#endif
  Sum inputs[kTaps];
  Sum first = last;
  TENSCALE_UNROLL
  for (int k = 0; k < kTaps; ++k) {
    inputs[k] = start + static_cast<Sum>(k);
    if (kTaps == 4)
      inputs[k] = Coordinate<Sum>{inputs[k], 0}.padded(last, padding, align_corners).x;
    first = inputs[k] < first ? inputs[k] : first;
  }
  first = first > 0 ? first : 0;
  // Above 2^24 a float may have rounded the length up.
  PointTaps<Sum, kTaps> taps{static_cast<int32_t>(first) < length ? static_cast<int32_t>(first)
                                                                  : length - 1};
  TENSCALE_UNROLL
  for (int j = 0; j < kTaps; ++j) {
    TENSCALE_UNROLL
    for (int k = 0; k < kTaps; ++k) {
      const bool lands = inputs[k] == first + static_cast<Sum>(j) && inputs[k] <= last;
      taps.weights[j] += lands ? plain.weights[k] : 0;
      taps.slopes[j] += lands ? plain.slopes[k] : 0;
    }
  }
  return taps;
}

/// Calls `visitor` with an integral constant of the mode's taps.
template <class Visitor>
void visit_taps(SampleMode mode, Visitor visitor) {
  if (mode == SampleMode::kNearest) return visitor(std::integral_constant<int, 1>());
  if (mode == SampleMode::kBilinear) return visitor(std::integral_constant<int, 2>());
  visitor(std::integral_constant<int, 4>());
}

}  // namespace tenscale::detail
