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
  /// Adds a row for each of `inputs`. Any row may be asked `weight_of(row, k)` for k below `width`.
  template <class WeightOf>
  void append_rows(std::span<const Span> inputs, int64_t width, WeightOf weight_of);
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
  /// Which of `count` weights remain without the zeros at their ends.
  template <class WeightOf>
  static Span trimmed(int64_t count, WeightOf weight_of) {
    Span kept{0, count};
    while (kept.size() > 0 && weight_of(kept.end - 1) == 0) --kept.end;
    while (kept.size() > 0 && weight_of(kept.begin) == 0) ++kept.begin;
    return kept;
  }

  void end_row(int64_t start, Span kept) {
    starts_.push_back(kept.size() == 0 ? 0 : static_cast<int32_t>(start + kept.begin));
    offsets_.push_back(offsets_.back() + kept.size());
    max_count_ = std::max(max_count_, kept.size());
  }

  std::vector<int32_t> starts_;
  std::vector<int64_t> offsets_{0};
  std::vector<double> weights_;
  int64_t max_count_ = 0;
};

template <class WeightOf>
void Taps::append_rows(std::span<const Span> inputs, int64_t width, WeightOf weight_of) {
  weights_.resize(total_count() + std::ssize(inputs) * width);
  for (std::size_t row = 0; row < inputs.size(); ++row) {
    const Span kept = trimmed(inputs[row].size(), [&](int64_t k) { return weight_of(row, k); });
    double* next = weights_.data() + offsets_.back();
    // A loop of one length for all rows is predicted. The next row overwrites the excess.
    for (int64_t k = kept.begin; k < width; ++k) *next++ = weight_of(row, k);
    end_row(inputs[row].begin, kept);
  }
  weights_.resize(offsets_.back());
}

}  // namespace tenscale::detail
