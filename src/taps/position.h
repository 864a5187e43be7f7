// Source coordinates that stay exact on long axes.
#pragma once

#include <cmath>
#include <numeric>
#include <optional>
#include <utility>

#include "base/integers.h"

namespace tenscale::detail {

/// The coordinate `pixel + fraction`, with the fraction in [0, 1).
struct Position {
  int64_t pixel = 0;
  double fraction = 0;

  TENSCALE_HOST_DEVICE static Position at(double coordinate) {
    // Without SSE4 std::floor is several times as slow.
    auto whole = static_cast<int64_t>(coordinate);
    if (static_cast<double>(whole) > coordinate) --whole;
    return {whole, coordinate - static_cast<double>(whole)};
  }

  /// `denominator` is positive, and `inverse` about its inverse. That spares a slow division of
  /// integers, and misses the quotient by at most 1.
  TENSCALE_HOST_DEVICE static Position ratio(int64_t numerator, int64_t denominator,
                                             double inverse) {
    int64_t whole = at(static_cast<double>(numerator) * inverse).pixel;
    const int64_t over = numerator - whole * denominator;
    whole += over < 0 ? -1 : over >= denominator ? 1 : 0;
    const auto rest = static_cast<double>(numerator - whole * denominator);
#ifdef __CUDA_ARCH__
    // One correction gives the division's bits, since both integers are far below 2^53.
    const double near = rest * inverse;
    return {whole, fma(fma(-near, static_cast<double>(denominator), rest), inverse, near)};
#else
    return {whole, rest / static_cast<double>(denominator)};
#endif
  }

  [[nodiscard]] TENSCALE_HOST_DEVICE Position plus(double distance) const {
    const Position moved = at(distance);
    const Position carry = at(moved.fraction + fraction);
    return {pixel + moved.pixel + carry.pixel, carry.fraction};
  }

  /// The nearest pixel. Ties go up.
  [[nodiscard]] TENSCALE_HOST_DEVICE int64_t rounded() const {
    return pixel + (fraction >= 0.5 ? 1 : 0);
  }
};

/// The distance between neighbouring outputs, in input pixels: a ratio of lengths, which is kept
/// exact, or the inverse of a scale.
class Step {
 public:
  Step(int64_t inputs, int64_t outputs, std::optional<double> scale = std::nullopt)
      : inputs_(inputs),
        outputs_(outputs),
        scale_(scale),
        half_inverse_(0.5 / static_cast<double>(outputs)) {}

  /// The step that puts the first and last outputs on the first and last inputs.
  static Step between_corners(int64_t in_size, int64_t out_size) {
    return out_size > 1 ? Step(in_size - 1, out_size - 1) : Step(0, 1);
  }

  /// The step across `length` inputs. It stays an exact ratio while the length is whole.
  static Step across(double length, int64_t outputs) {
    if (outputs == 0 || length <= 0) return {0, 1};
    if (length == std::floor(length)) return {static_cast<int64_t>(length), outputs};
    return {0, 1, static_cast<double>(outputs) / length};
  }

  /// The step as a library that works in `Real` computes it.
  template <class Real = double>
  [[nodiscard]] Real value() const {
    return scale_ ? static_cast<Real>(1 / *scale_)
                  : static_cast<Real>(inputs_) / static_cast<Real>(outputs_);
  }

  /// The fewest inputs and outputs after which the fractions repeat. A scale has none.
  [[nodiscard]] std::optional<std::pair<int64_t, int64_t>> period() const {
    if (scale_ || inputs_ == 0) return std::nullopt;
    const int64_t common = std::gcd(inputs_, outputs_);
    return std::pair(inputs_ / common, outputs_ / common);
  }

  /// i * step
  [[nodiscard]] Position corner(int64_t i) const { return in_halves(2 * i, 0); }
  /// (i + 0.5) * step - 0.5
  [[nodiscard]] Position centre(int64_t i) const { return in_halves(2 * i + 1, -1); }

  /// (steps * step + pixels) / 2
  [[nodiscard]] TENSCALE_HOST_DEVICE Position in_halves(int64_t steps, int64_t pixels) const {
    if (!scale_)
      return Position::ratio(steps * inputs_ + pixels * outputs_, 2 * outputs_, half_inverse_);
    return Position::at((static_cast<double>(steps) / *scale_ + static_cast<double>(pixels)) / 2);
  }

 private:
  int64_t inputs_;
  int64_t outputs_;
  std::optional<double> scale_;
  double half_inverse_;
};

}  // namespace tenscale::detail
