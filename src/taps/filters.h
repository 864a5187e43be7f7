// The continuous filters that methods sample.
#pragma once

#include <cmath>
#include <cstdint>
#include <numbers>

#include "base/integers.h"

namespace tenscale::detail {

/// Beside this number a double's last place is 1, so adding it rounds.
constexpr double kRounder = 0x1.8p52;

/// Exactly zero at the whole numbers other than 0, where std::sin is not.
TENSCALE_HOST_DEVICE inline double sinc(double x) {
  if (x == std::floor(x)) return x == 0 ? 1 : 0;
  const double angle = x * std::numbers::pi;
#ifdef __CUDA_ARCH__
  return sinpi(x) / angle;
#else
  return std::sin(angle) / angle;
#endif
}

#ifdef __CUDACC__
/// sinc(x) for x up to 1/2, within 2e-7.
__device__ inline float small_sinc(float x) {
  const float u = x * x;
  return fmaf(fmaf(fmaf(fmaf(0.0247203484F, u, -0.190444946F), u, 0.81171602F), u, -1.64493334F), u,
              1);
}

/// Lanczos's filter in float32, for x from 0 to `lobes`. Only the distances from the zeros are
/// rounded, so that a small weight keeps its precision.
__device__ inline float quick_lanczos(double x, float lobes) {
  const double shifted = x + kRounder;
  const int whole = __double2loint(shifted);
  const auto part = static_cast<float>(x - (shifted - kRounder));
  const float distance = static_cast<float>(whole) + part;
  // The window's sine is the same at equal distances from both of its ends.
  const float from_end = fminf(distance, lobes - static_cast<float>(whole) - part);
  const float sincs = small_sinc(part) * small_sinc(from_end * (1 / lobes));
  if (whole == 0) return sincs;
  return sincs * __fdividef((whole % 2 == 0 ? part : -part) * from_end, distance * distance);
}
#endif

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
  [[nodiscard]] TENSCALE_HOST_DEVICE bool is_portable() const { return shape > Shape::kLanczos; }

  /// `Real` is the type in which a GPU takes sines.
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
#ifdef __CUDA_ARCH__
        if constexpr (sizeof(Real) == 4)
          return x < radius ? quick_lanczos(x, static_cast<float>(radius)) : 0;
#endif
        return x < radius ? sinc(distance) * sinc(distance / radius) : 0;
      default:
        return function(distance, parameter);
    }
  }
};

/// Filters vanish at whole distances. Missing one by a rounding error would let a NaN in.
TENSCALE_HOST_DEVICE inline double snapped(double distance, double rounding_error) {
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
