// What becomes of a resize's sums before they are stored.
#pragma once

#include <cstdint>

#include "base/integers.h"
#include "base/walk.h"
#include "tenscale/tensor.h"

namespace tenscale::detail {

/// Kernels write some outputs twice, so an ending must not depend on what the result held before.
struct Ending {
  enum class Kind : std::uint8_t { kStore, kArgmax, kThreshold };

  Kind kind = Kind::kStore;
  /// Argmax resizes this many tensors, `class_stride` input elements apart, for each result.
  int64_t classes = 1;
  int64_t class_stride = 0;

  [[nodiscard]] bool compares() const { return kind != Kind::kStore; }
};

/// An ending on its own, for sums that wait in float32 scratch memory. Strides are in elements.
struct EndingProblem {
  Ending ending;
  DType out_type = DType::kInt64;
  int64_t count = 1;
  Walk sums;
  Walk results;
};

/// The first maximum wins, and a NaN is larger than any number.
TENSCALE_HOST_DEVICE inline bool beats(float value, float best) {
  return !(value <= best) && best == best;  // NOLINT(misc-redundant-expression)
}

}  // namespace tenscale::detail
