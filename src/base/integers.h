// Index arithmetic that host and device code share.
#pragma once

#include <cstdint>

#ifdef __CUDACC__
#define TENSCALE_HOST_DEVICE __host__ __device__
#else
#define TENSCALE_HOST_DEVICE
#endif

namespace tenscale::detail {

using std::int32_t;
using std::int64_t;

constexpr int kMaxRank = 8;
constexpr int kMaxAxes = 3;
constexpr int64_t kMaxLength = INT32_MAX;

TENSCALE_HOST_DEVICE constexpr int64_t ceil_div(int64_t value, int64_t divisor) {
  return (value + divisor - 1) / divisor;
}

TENSCALE_HOST_DEVICE constexpr int64_t round_up(int64_t value, int64_t multiple) {
  return ceil_div(value, multiple) * multiple;
}

/// The piece length that cuts `total` into as few pieces as `most` allows, as evenly as possible.
constexpr int64_t even_piece(int64_t total, int64_t most) {
  return ceil_div(total, ceil_div(total, most));
}

/// The half-open range [begin, end).
struct Span {
  int64_t begin = 0;
  int64_t end = 0;

  [[nodiscard]] TENSCALE_HOST_DEVICE constexpr int64_t size() const { return end - begin; }
  bool operator==(const Span&) const = default;
};

/// Piece number `index` of [0, total) cut into pieces of `length`.
TENSCALE_HOST_DEVICE constexpr Span piece(int64_t index, int64_t length, int64_t total) {
  const int64_t begin = index * length;
  return {begin, begin + length < total ? begin + length : total};
}

}  // namespace tenscale::detail
