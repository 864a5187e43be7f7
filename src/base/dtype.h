// Facts about element types.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>

#include "base/integers.h"
#include "tenscale/tensor.h"

namespace tenscale::detail {

constexpr int kDTypeCount = static_cast<int>(DType::kFloat64) + 1;

struct DTypeFacts {
  std::string_view name;
  int size;
};

inline constexpr std::array<DTypeFacts, kDTypeCount> kDTypeFacts{{
    {"bool", 1},
    {"uint8", 1},
    {"int8", 1},
    {"uint16", 2},
    {"int16", 2},
    {"uint32", 4},
    {"int32", 4},
    {"uint64", 8},
    {"int64", 8},
    {"float16", 2},
    {"bfloat16", 2},
    {"float32", 4},
    {"float64", 8},
}};

constexpr std::string_view name_of(DType type) {
  return kDTypeFacts.at(static_cast<std::size_t>(type)).name;
}

constexpr int64_t size_of(DType type) {
  return kDTypeFacts.at(static_cast<std::size_t>(type)).size;
}

constexpr bool is_half(DType type) { return type == DType::kFloat16 || type == DType::kBFloat16; }

/// Whether float32 holds every value of the type.
constexpr bool fits_float(DType type) { return size_of(type) <= 2 || type == DType::kFloat32; }

/// Calls `visitor` with a value of the C++ type for `type`. Each device has its own half types.
template <class Half, class BFloat, class Visitor>
TENSCALE_HOST_DEVICE constexpr auto visit_dtype(DType type, Visitor&& visitor) {
  switch (type) {
    case DType::kBool:
    case DType::kUInt8:
      return visitor(std::uint8_t{});
    case DType::kInt8:
      return visitor(std::int8_t{});
    case DType::kUInt16:
      return visitor(std::uint16_t{});
    case DType::kInt16:
      return visitor(std::int16_t{});
    case DType::kUInt32:
      return visitor(std::uint32_t{});
    case DType::kInt32:
      return visitor(std::int32_t{});
    case DType::kUInt64:
      return visitor(std::uint64_t{});
    case DType::kInt64:
      return visitor(std::int64_t{});
    case DType::kFloat16:
      return visitor(Half{});
    case DType::kBFloat16:
      return visitor(BFloat{});
    case DType::kFloat32:
      return visitor(float{});
    default:
      return visitor(double{});
  }
}

/// The same for one of the four types of floats.
template <class Half, class BFloat, class Visitor>
TENSCALE_HOST_DEVICE constexpr auto visit_float_dtype(DType type, Visitor&& visitor) {
  if (type == DType::kFloat32) return visitor(float{});
  if (type == DType::kFloat16) return visitor(Half{});
  if (type == DType::kBFloat16) return visitor(BFloat{});
  return visitor(double{});
}

/// The type in which floats of type `T` are summed.
template <class T>
using SumOf = std::conditional_t<std::is_same_v<T, double>, double, float>;

/// Calls `visitor` with an unsigned integer of 1, 2, 4 or 8 bytes, for code that only copies.
template <class Visitor>
auto visit_size(int64_t bytes, Visitor&& visitor) {
  if (bytes == 1) return visitor(std::uint8_t{});
  if (bytes == 2) return visitor(std::uint16_t{});
  if (bytes == 4) return visitor(std::uint32_t{});
  return visitor(std::uint64_t{});
}

}  // namespace tenscale::detail
