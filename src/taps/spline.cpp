#include "taps/spline.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>

namespace tenscale::detail {
namespace {

/// The centred B-spline of `order`, by the recurrence of Cox and de Boor.
double b_spline(int order, double x) {
  if (order == 1) return std::max(1 - std::abs(x), 0.0);
  const double half = (order + 1) / 2.0;
  return ((half + x) * b_spline(order - 1, x + 0.5) + (half - x) * b_spline(order - 1, x - 0.5)) /
         order;
}

/// The roots within the unit circle of the sampled B-spline's z-transform.
std::vector<double> poles(int order) {
  // With w = z + 1 / z that transform is a w^2 + b w + c.
  const double a = b_spline(order, 2);
  const double b = b_spline(order, 1);
  const double c = b_spline(order, 0) - 2 * a;
  const auto pole = [](double w) { return 2 / (w - std::sqrt(w * w - 4)); };
  if (order == 1) return {};
  if (order <= 3) return {pole(-c / b)};
  const double root = std::sqrt(b * b - 4 * a * c);
  return {pole(-2 * c / (b + root)), pole(-(b + root) / (2 * a))};
}

/// By order. These leave out about 5e-6 and 5e-12 of a row's weight.
constexpr std::array<int64_t, 6> kRadius{0, 1, 8, 10, 13, 16};
constexpr std::array<int64_t, 6> kFloat64Radius{0, 1, 16, 21, 27, 33};

}  // namespace

CardinalSpline::CardinalSpline(int order, bool exceeds_float32)
    : order_(order), radius_((exceeds_float32 ? kFloat64Radius : kRadius).at(order)) {
  // Each pole's filter runs forwards and then backwards over a line that is long enough.
  constexpr int64_t kMiddle = 128;
  std::vector<double> line(2 * kMiddle + 1);
  line[kMiddle] = 1;
  for (const double z : poles(order)) {
    for (int pass = 0; pass < 2; ++pass) {
      double state = 0;
      for (double& value : line) value = state = (1 - z) * value + z * state;
      std::ranges::reverse(line);
    }
  }
  prefilter_.assign(line.begin() + kMiddle, line.end());
}

int64_t CardinalSpline::weigh(Position x, std::span<double> weights) const {
  std::ranges::fill(weights, 0);
  const int64_t own = radius_ - 1;
  // The spline passes through the samples, and rounding must not let a neighbour's NaN in.
  if (x.fraction == 0) weights[own] = 1;
  for (int knot = -order_ / 2; knot <= order_ / 2 + 1 && x.fraction != 0; ++knot) {
    const double basis = b_spline(order_, x.fraction - knot);
    for (int64_t k = 0; k < width(); ++k)
      weights[k] += basis * prefilter_[std::abs(k - own - knot)];
  }
  return x.pixel - own;
}

}  // namespace tenscale::detail
