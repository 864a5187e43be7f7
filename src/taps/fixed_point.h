// The integer arithmetic by which some libraries resize bytes.
#pragma once

#include <cmath>
#include <cstdint>

#include "base/integers.h"

namespace tenscale::detail {

/// A weight as a whole number of `bits` binary places, with halves going away from zero.
TENSCALE_HOST_DEVICE inline int32_t quantized(double weight, int bits) {
  return static_cast<int32_t>(weight * (1 << bits) + std::copysign(0.5, weight));
}

/// How one pass turns the products of integer weights and inputs into its result.
struct FixedPoint {
  /// With `truncates_terms`, two taps that fall on one edge pixel must stay apart. Their weight is
  /// then `first + second * kSecondWeight`.
  static constexpr int32_t kSecondWeight = 1 << 12;

  int32_t bias = 0;
  int32_t shift = 0;
  /// The result is an int16 for the next pass, and not a byte.
  bool is_wide = false;
  /// Each product loses its low 16 bits before it is added.
  bool truncates_terms = false;

  /// Rounds to a byte, with halves going up.
  static constexpr FixedPoint rounding(int32_t shift) { return {(1 << shift) / 2, shift}; }

  [[nodiscard]] TENSCALE_HOST_DEVICE int32_t term(int32_t weight, int32_t value) const {
    if (!truncates_terms) return weight * value;
    const auto both = static_cast<std::uint32_t>(weight);
    return static_cast<int32_t>((both % kSecondWeight * value >> 16) +
                                (both / kSecondWeight * value >> 16));
  }

  [[nodiscard]] TENSCALE_HOST_DEVICE int32_t finish(int32_t sum) const {
    const int32_t value = (sum + bias) >> shift;
    const int32_t low = is_wide ? INT16_MIN : 0;
    const int32_t high = is_wide ? INT16_MAX : UINT8_MAX;
    const int32_t raised = value < low ? low : value;
    return raised > high ? high : raised;
  }
};

}  // namespace tenscale::detail
