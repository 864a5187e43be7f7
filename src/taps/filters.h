// The continuous filters that methods sample.
#pragma once

#include <cmath>
#include <numbers>

namespace tenscale::detail {

struct Filter {
  double (*function)(double distance, double parameter);
  /// The function is zero beyond this distance.
  double radius;
  double parameter = 0;

  double operator()(double distance) const { return function(distance, parameter); }
};

/// Filters vanish at whole distances. Missing one by a rounding error would let a NaN in.
inline double snapped(double distance, double rounding_error) {
  const auto whole = static_cast<double>(static_cast<int>(distance + std::copysign(0.5, distance)));
  return std::abs(distance - whole) < rounding_error ? whole : distance;
}

/// Exactly zero at the whole numbers other than 0, where std::sin is not.
inline double sinc(double x) {
  if (x == std::floor(x)) return x == 0 ? 1 : 0;
  x *= std::numbers::pi;
  return std::sin(x) / x;
}

constexpr Filter triangle() {
  return {[](double x, double /*unused*/) { return std::abs(x) < 1 ? 1 - std::abs(x) : 0; }, 1};
}

/// Keys's cubic convolution.
constexpr Filter keys(double coefficient) {
  const auto function = [](double distance, double a) {
    const double x = std::abs(distance);
    if (x < 1) return ((a + 2) * x - (a + 3)) * x * x + 1;
    return x < 2 ? (((x - 5) * x + 8) * x - 4) * a : 0;
  };
  return {function, 2, coefficient};
}

constexpr Filter lanczos(double lobes) {
  const auto function = [](double x, double radius) {
    return std::abs(x) < radius ? sinc(x) * sinc(x / radius) : 0;
  };
  return {function, lobes, lobes};
}

}  // namespace tenscale::detail
