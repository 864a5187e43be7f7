// Which inputs a range of outputs needs.
#pragma once

#include <algorithm>
#include <vector>

#include "base/list_bytes.h"
#include "taps/taps.h"

namespace tenscale::detail {

/// Bounds on the taps that never move backwards, although trimmed and empty rows make the taps
/// themselves do so. The inputs of a range therefore contain those of every range within it.
class Reach {
 public:
  explicit Reach(const Taps& taps) : rows_(taps.rows()) {
    int64_t end = 0;
    for (int64_t row = 0; row < taps.rows(); ++row) {
      end = std::max(end, taps.start(row) + taps.count(row));
      rows_[row].end = static_cast<int32_t>(end);
    }
    int64_t begin = end;
    for (int64_t row = taps.rows() - 1; row >= 0; --row) {
      if (taps.count(row) > 0) begin = std::min(begin, taps.start(row));
      rows_[row].begin = static_cast<int32_t>(begin);
    }
  }

  [[nodiscard]] int64_t rows() const { return std::ssize(rows_); }
  /// No output from `row` on reads an earlier input.
  [[nodiscard]] int64_t begin(int64_t row) const { return rows_[row].begin; }
  /// No output up to `row` reads this input or a later one.
  [[nodiscard]] int64_t end(int64_t row) const { return rows_[row].end; }

  /// Empty, and at 0, if these rows read nothing.
  [[nodiscard]] Span of(Span rows) const {
    const Span inputs{begin(rows.begin), end(rows.end - 1)};
    return inputs.size() > 0 ? inputs : Span{};
  }

  /// The most inputs that must be at hand to make `together` neighbouring outputs in their turn.
  [[nodiscard]] int64_t sliding_width(int64_t together = 1) const {
    int64_t width = 1;
    for (int64_t row = 0; row < rows(); ++row) {
      width = std::max(width, of({row, std::min(row + together, rows())}).size());
    }
    return width;
  }

  [[nodiscard]] std::size_t bytes() const { return bytes_of(rows_); }

 private:
  struct Bounds {
    int32_t begin;
    int32_t end;
  };

  std::vector<Bounds> rows_;
};

}  // namespace tenscale::detail
