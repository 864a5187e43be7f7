// What every kernel is given.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "base/dtype.h"

namespace tenscale::detail::cpu {

constexpr int64_t kCacheLine = 64;
constexpr int64_t kPage = 4096;

/// The address may lie past the tensor.
[[gnu::always_inline]] inline void prefetch(uintptr_t address) {
  __builtin_prefetch(reinterpret_cast<const void*>(address));  // NOLINT(performance-no-int-to-ptr)
}

/// What a kernel prefetches, in bytes. Zero turns each off.
struct Prefetch {
  /// How much of a dense input one line of work moves through. It is prefetched at that pace.
  int64_t sequential = 0;
  /// The distance after each store.
  int64_t result = 0;
};

/// Where one line of work reads and writes, in bytes from the call's addresses.
struct Line {
  int64_t from = 0;
  int64_t to = 0;
};

/// Equally long contiguous lines.
struct Lines {
  const std::byte* from = nullptr;
  std::byte* to = nullptr;
  DType from_type = DType::kUInt8;
  DType to_type = DType::kUInt8;
  std::span<const Line> lines;
  /// In elements.
  int64_t length = 0;
  /// Stores go past the cache. The thread must call `fence` before others read the result.
  bool non_temporal = false;
  Prefetch prefetch{};
};

/// Whether `convert` takes these types, of which one is that of the sums.
constexpr bool convert_takes(DType from, DType to, DType sum_type) {
  if ((from == sum_type) == (to == sum_type)) return false;
  const DType other = from == sum_type ? to : from;
  if (sum_type == DType::kFloat64) return other == DType::kFloat32;
  return sum_type == DType::kFloat32 && fits_float(other);
}

}  // namespace tenscale::detail::cpu
