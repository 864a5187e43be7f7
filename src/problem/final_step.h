// What becomes of a resize's sums before they are stored.
#pragma once

#include <cstdint>

#include "base/integers.h"

namespace tenscale::detail {

struct FinalStep {
  enum class Kind : std::uint8_t { kStore, kArgmax, kThreshold, kVote };

  Kind kind = Kind::kStore;
  /// Argmax resizes this many tensors, `class_stride` input elements apart, for each result.
  int64_t classes = 1;
  int64_t class_stride = 0;
  float threshold = 0;

  [[nodiscard]] bool compares() const { return kind == Kind::kArgmax || kind == Kind::kThreshold; }
};

/// The first maximum wins, and a NaN is larger than any number.
TENSCALE_HOST_DEVICE inline bool beats(float value, float best) {
  return !(value <= best) && best == best;  // NOLINT(misc-redundant-expression)
}

}  // namespace tenscale::detail
