// Makes neighbouring rows of a sampled filter together.
#pragma once

#include <algorithm>
#include <array>
#include <optional>

#include "taps/sampling.h"
#include "taps/taps.h"

namespace tenscale::detail {

/// Rows side by side, one in each lane of a vector. They get exactly the weights of
/// `Rule::make_row`, in half to three quarters of the time. That shortens the first call on a
/// random crop.
struct RowBlock {
  static constexpr int kMostRows = 16;
  static constexpr int64_t kMostTaps = 64;
  using Lanes = std::array<double, kMostRows>;

  int rows = 0;
  /// The most taps of any row.
  int64_t width = 0;
  std::array<Span, kMostRows> inputs{};
  /// Zero in a lane without a row.
  Lanes counts{};
  Lanes first_places{};
  /// The fields of each row's ruler.
  Lanes centres{};
  Lanes shifts{};
  Lanes scales{};
  Lanes rounding_errors{};

  /// Fails if the row is too long, or folds taps onto an edge. The block must not be full.
  [[nodiscard]] bool try_adding(const Sampling& row, int64_t in_size) {
    if (row.inputs.begin < 0 || row.inputs.end > in_size || row.inputs.size() > kMostTaps) {
      return false;
    }
    width = std::max(width, row.inputs.size());
    inputs[rows] = row.inputs;
    counts[rows] = static_cast<double>(row.inputs.size());
    first_places[rows] = row.place(row.inputs.begin);
    centres[rows] = row.ruler.centre;
    shifts[rows] = row.ruler.shift;
    scales[rows] = row.ruler.scale;
    rounding_errors[rows] = row.ruler.rounding_error;
    ++rows;
    return true;
  }

  /// Appends the normalised rows to `taps`, and empties the block. The filter has a named shape.
  void move_to(Taps& taps, const Filter& filter, std::optional<int> weight_bits);
};

}  // namespace tenscale::detail
