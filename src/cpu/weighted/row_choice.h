// Chooses how the last resized axis is filtered if its pixels are too small for `across`.
#pragma once

#include <optional>

#include "cpu/tuning.h"
#include "problem/resize_problem.h"

namespace tenscale::detail::cpu {

/// What the tiles look like to the last resized axis.
struct RowShape {
  /// Of one tile.
  int64_t outputs;
  int64_t channels;
  int64_t rows;
  /// How many of the rows follow one another, and so may be joined into a line.
  int64_t adjacent_rows;
  /// The bytes of an element that the pass reads and of one that it writes, before any conversion.
  int64_t from_bytes;
  int64_t to_bytes;
  bool has_all_channels;
};

/// With none of these, whole lines are transposed for `across`.
struct RowChoice {
  /// For `along`.
  std::optional<Gather> gather{};
  bool uses_bytes_to_columns = false;
  /// `across` takes each pixel as a line, although it does not fill a vector. That gains half on
  /// long axes with too few rows to transpose. It also stands in where `along` cannot run.
  bool keeps_pixels = false;
};

/// `in_type` is that of the sums, or uint8. The coefficients are in cpu/knobs.h.
RowChoice choose_row_kernel(const ResizedAxis& axis, const RowShape& shape, DType in_type,
                            const Tuning& tuning);

}  // namespace tenscale::detail::cpu
