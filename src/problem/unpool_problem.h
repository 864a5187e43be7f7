// An unpooling as the back ends see it.
#pragma once

#include <optional>

#include "base/walk.h"
#include "taps/axis_profile.h"

namespace tenscale::detail {

/// A tensor as independent groups. Within a group, element `position * channels + channel` is at
/// that row-major position of the pooled axes. Channels count only those that come last in memory.
struct Grouped {
  Walk group;
  Walk within;
};

struct UnpoolProblem {
  Direction direction = Direction::kForward;
  int64_t element_bytes = 4;
  int64_t index_bytes = 8;
  int64_t groups = 1;
  int64_t channels = 1;
  int64_t pooled_positions = 1;
  int64_t unpooled_positions = 1;
  Grouped pooled;
  Grouped indices;
  Grouped unpooled;

  [[nodiscard]] bool is_contiguous() const {
    return pooled.within.is_dense() && indices.within.is_dense() && unpooled.within.is_dense();
  }

  /// Whether the pooled tensors are dense with their channels last, while the unpooled one has a
  /// dense plane for each channel.
  [[nodiscard]] bool unpools_into_planes() const {
    const Walk& to = unpooled.within;
    return direction == Direction::kForward && pooled.within.is_dense() &&
           indices.within.is_dense() && to.rank == 2 && to.size[0] == unpooled_positions &&
           to.stride[0] == 1;
  }
};

/// Forward reads the pooled tensor and writes the unpooled one; backward does the opposite.
struct UnpoolData {
  const void* source = nullptr;
  const void* indices = nullptr;
  void* destination = nullptr;
  /// May be null.
  bool* all_valid = nullptr;
  /// As in UnpoolOptions. The CPU always finds a bad index.
  bool check = true;
  bool wait = true;
};

/// The value of one index that was out of range, if any was.
using BadIndex = std::optional<int64_t>;

}  // namespace tenscale::detail
