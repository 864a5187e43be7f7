// The continuous filters that methods sample.
#pragma once

#include <cmath>
#include <cstdint>
#include <numbers>

#include "base/integers.h"

namespace tenscale::detail {

/// Exactly zero at the whole numbers other than 0, where std::sin is not. A GPU takes the sine in
/// `Real`.
template <class Real = double>
TENSCALE_HOST_DEVICE double sinc(double x) {
  if (x == std::floor(x)) return x == 0 ? 1 : 0;
  const double angle = x * std::numbers::pi;
#ifdef __CUDA_ARCH__
  // Only the distance from a zero is rounded, so that a small weight keeps its precision.
  const double whole = std::rint(x);
  const Real sine = sinpi(static_cast<Real>(x - whole));
  return (static_cast<int32_t>(whole) % 2 == 0 ? sine : -sine) / static_cast<Real>(angle);
#else
  return std::sin(angle) / angle;
#endif
}

struct Filter {
  /// A GPU can evaluate the named shapes.
  enum class Shape : std::uint8_t { kOther, kLanczos, kBox, kTriangle, kKeys };

  /// Only for kOther.
  double (*function)(double distance, double parameter) = nullptr;
  /// The filter is zero beyond this distance.
  double radius = 0;
  double parameter = 0;
  Shape shape = Shape::kOther;

  /// Whether it needs only arithmetic, which rounds alike on the host and on a GPU.
  [[nodiscard]] bool is_portable() const { return shape > Shape::kLanczos; }

  /// `Real` is the type in which sines are taken.
  template <class Real = double>
  TENSCALE_HOST_DEVICE double operator()(double distance) const {
    const double x = std::abs(distance);
    const double a = parameter;
    switch (shape) {
      case Shape::kBox:
        return distance > -0.5 && distance <= 0.5 ? 1 : 0;
      case Shape::kTriangle:
        return x < 1 ? 1 - x : 0;
      case Shape::kKeys:
        if (x < 1) return ((a + 2) * x - (a + 3)) * x * x + 1;
        return x < 2 ? (((x - 5) * x + 8) * x - 4) * a : 0;
      case Shape::kLanczos:
        return x < radius ? sinc<Real>(distance) * sinc<Real>(distance / radius) : 0;
      default:
        return function(distance, parameter);
    }
  }
};

/// Filters vanish at whole distances. Missing one by a rounding error would let a NaN in.
TENSCALE_HOST_DEVICE inline double snapped(double distance, double rounding_error) {
  // Beside this number a double's last place is 1, so the addition rounds.
  constexpr double kRounder = 0x1.8p52;
  const double whole = (distance + kRounder) - kRounder;
  return std::abs(distance - whole) < rounding_error ? whole : distance;
}

constexpr Filter rectangle() { return {.radius = 0.5, .shape = Filter::Shape::kBox}; }
constexpr Filter triangle() { return {.radius = 1, .shape = Filter::Shape::kTriangle}; }

/// Keys's cubic convolution.
constexpr Filter keys(double coefficient) {
  return {.radius = 2, .parameter = coefficient, .shape = Filter::Shape::kKeys};
}

constexpr Filter lanczos(double lobes) {
  return {.radius = lobes, .shape = Filter::Shape::kLanczos};
}

}  // namespace tenscale::detail
