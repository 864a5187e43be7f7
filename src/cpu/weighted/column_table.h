// One axis's taps, as `bytes_to_columns` reads them.
#pragma once

#include <vector>

#include "base/list_bytes.h"
#include "cpu/scratch.h"
#include "problem/resize_problem.h"
#include "taps/reach.h"

namespace tenscale::detail::cpu {

class ColumnTable {
 public:
  /// Whether the kernel can take these taps, which go from bytes to bytes.
  static bool suits(const ResizedAxis& axis, int64_t channels);

  ColumnTable(const ResizedAxis& axis, const Reach& reach);

  /// For lines that start with `first_input`. The ring is kept in `scratch`.
  [[nodiscard]] ColumnTaps of(Span outputs, int64_t first_input, int64_t channels,
                              int64_t vector_bytes, Scratch& scratch) const;
  [[nodiscard]] std::size_t bytes() const { return bytes_of(outputs_) + bytes_of(weights_); }

 private:
  ColumnTaps common_;
  std::vector<ColumnTaps::Output> outputs_;
  std::vector<WeightPair> weights_;
};

}  // namespace tenscale::detail::cpu
