// Element types on the host, and their conversions one value at a time.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <type_traits>
#include <utility>

#include "base/dtype.h"

namespace tenscale::detail {

struct Half {
  std::uint16_t bits = 0;
};

struct BFloat {
  std::uint16_t bits = 0;
};

template <class Visitor>
auto visit_type(DType type, Visitor&& visitor) {
  return visit_dtype<Half, BFloat>(type, std::forward<Visitor>(visitor));
}

template <class Visitor>
auto visit_floats(DType type, Visitor&& visitor) {
  return visit_float_dtype<Half, BFloat>(type, std::forward<Visitor>(visitor));
}

inline float to_float(BFloat value) {
  return std::bit_cast<float>(std::uint32_t{value.bits} << 16);
}

inline float to_float(Half value) {
  const std::uint32_t sign = (value.bits & 0x8000U) << 16;
  const std::uint32_t rest = value.bits & 0x7FFFU;
  if (rest >= 0x7C00) return std::bit_cast<float>(sign | 0x7F800000U | rest << 13);
  if (rest >= 0x0400) return std::bit_cast<float>(sign | (rest + (112U << 10)) << 13);
  return std::bit_cast<float>(sign |
                              std::bit_cast<std::uint32_t>(static_cast<float>(rest) * 0x1p-24F));
}

/// Drops the low `count` bits, rounding to nearest with ties to even.
constexpr std::uint32_t round_off(std::uint32_t bits, int count) {
  return (bits + (1U << (count - 1)) - 1 + (bits >> count & 1)) >> count;
}

/// A quiet NaN stays one.
inline BFloat to_bfloat(float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  const bool would_overflow = (bits & 0x7FFFFFFF) >= 0x7FFF0000;
  return {static_cast<std::uint16_t>(would_overflow ? bits >> 16 : round_off(bits, 16))};
}

inline Half to_half(float value) {
  const float size = std::abs(value);
  const auto bits = std::bit_cast<std::uint32_t>(size);
  std::uint32_t rest = 0x7C00;
  if (std::isnan(size)) {
    rest = 0x7E00 | (bits >> 13 & 0x3FF);
  } else if (size < 0x1p-14F) {
    // Beside 0.5, a float's last place is that of a subnormal half, so the addition rounds.
    rest = std::bit_cast<std::uint32_t>(size + 0.5F) - std::bit_cast<std::uint32_t>(0.5F);
  } else if (size < 0x1p16F) {
    rest = round_off(bits - (112U << 23), 13);
  }
  return {static_cast<std::uint16_t>((std::signbit(value) ? 0x8000 : 0) | rest)};
}

/// Truncates and marks an inexact result in its last bit, so that rounding it further gives what
/// rounding `value` once would.
inline float rounded_to_odd(double value) {
  const auto nearest = static_cast<float>(value);
  if (nearest == value || std::isnan(value)) return nearest;
  const std::uint32_t overshoot = std::abs(nearest) > std::abs(value) ? 1 : 0;
  return std::bit_cast<float>((std::bit_cast<std::uint32_t>(nearest) - overshoot) | 1U);
}

inline float rounded_to_odd(float value) { return value; }

template <class Sum, class T>
Sum widen(T value) {
  if constexpr (std::is_class_v<T>) {
    return static_cast<Sum>(to_float(value));
  } else {
    return static_cast<Sum>(value);
  }
}

/// Rounds once, to nearest with ties to even. Integers saturate, and take NaN as zero.
template <class T, class Sum>
T narrow(Sum value) {
  if constexpr (std::is_same_v<T, Half>) {
    return to_half(rounded_to_odd(value));
  } else if constexpr (std::is_same_v<T, BFloat>) {
    return to_bfloat(rounded_to_odd(value));
  } else if constexpr (std::is_integral_v<T> && std::is_floating_point_v<Sum>) {
    using Limits = std::numeric_limits<T>;
    if (value >= static_cast<Sum>(Limits::max())) return Limits::max();
    if (value <= static_cast<Sum>(Limits::min())) return Limits::min();
    return std::isnan(value) ? 0 : static_cast<T>(std::rint(value));
  } else {
    return static_cast<T>(value);
  }
}

}  // namespace tenscale::detail
