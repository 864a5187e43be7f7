// The banded matrix that resizes one axis.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "base/integers.h"

namespace tenscale::detail {

/// Row i says which neighbouring inputs make output i, and with what weights. A row neither starts
/// nor ends with a zero, may hold zeros inside, and may be empty.
class Taps {
 public:
  static Taps identity(int64_t size);

  /// Adds a row whose first weight belongs to input `start`.
  void append(int64_t start, std::span<const double> weights);
  void reserve(int64_t rows, int64_t weights);

  [[nodiscard]] int64_t rows() const { return std::ssize(starts_); }
  [[nodiscard]] int64_t start(int64_t row) const { return starts_[row]; }
  [[nodiscard]] int64_t count(int64_t row) const { return offsets_[row + 1] - offsets_[row]; }
  [[nodiscard]] std::span<const double> weights(int64_t row) const {
    return std::span(weights_).subspan(offsets_[row], count(row));
  }
  [[nodiscard]] int64_t total_count() const { return std::ssize(weights_); }
  [[nodiscard]] int64_t max_count() const { return max_count_; }
  [[nodiscard]] double largest_magnitude() const;
  [[nodiscard]] std::size_t bytes() const;

  /// The inputs that these rows read. If they read none, input 0 stands in, so that a block of
  /// inputs is never empty.
  [[nodiscard]] Span source(Span rows) const;

  /// The rows `inputs` of the transposed matrix.
  [[nodiscard]] Taps transposed(Span inputs) const;

  /// The same rows, last first.
  [[nodiscard]] Taps reversed() const;

  /// Renumbers the inputs, so that input j becomes j + `distance`.
  void shift_inputs(int64_t distance);

 private:
  std::vector<int32_t> starts_;
  std::vector<int64_t> offsets_{0};
  std::vector<double> weights_;
  int64_t max_count_ = 0;
};

}  // namespace tenscale::detail
