// What the back ends know of a whole resized axis.
#pragma once

#include <cstdint>
#include <optional>

#include "base/integers.h"

namespace tenscale::detail {

enum class Direction : std::uint8_t { kForward, kBackward };

/// What is known of a whole axis without making its taps. Every choice that can change the bits of
/// a result is made from profiles, so all windows of one resize make the same choice.
struct AxisProfile {
  int64_t in_size = 1;
  int64_t out_size = 1;
  /// About how many inputs one output reads.
  double width = 1;
  bool picks = true;
  bool is_identity = true;
  /// Later outputs read earlier inputs.
  bool descends = false;
  std::optional<double> outside_value{};

  [[nodiscard]] double growth() const {
    return static_cast<double>(out_size) / static_cast<double>(in_size);
  }

  /// About how many outputs read one input.
  [[nodiscard]] double uses() const { return width * growth(); }
  [[nodiscard]] bool skips_inputs() const { return uses() < 0.9; }
};

}  // namespace tenscale::detail
