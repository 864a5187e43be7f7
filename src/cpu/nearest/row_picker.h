// Copies the picked pixels of rows. A row is the last resized axis with what lies inside it.
#pragma once

#include <optional>
#include <vector>

#include "base/list_bytes.h"
#include "cpu/tuning.h"
#include "problem/resize_problem.h"

namespace tenscale::detail::cpu {

/// Serves one range of the last axis's outputs.
class RowPicker {
 public:
  RowPicker(const ResizeProblem& problem, Span outputs, const Tuning& tuning);

  /// Each line leads from the start of an input row to the first of these outputs.
  void run(const Lines& rows) const;

  /// The time of a row, roughly, over that of copying a finished one.
  [[nodiscard]] double cost() const;
  /// Whether whole pixels are copied as lines, or small ones shuffled. Both can go past the cache.
  [[nodiscard]] bool copies_pixels() const { return copies_pixels_; }
  [[nodiscard]] bool shuffles() const { return shuffles_.has_value(); }
  [[nodiscard]] std::size_t bytes() const {
    return bytes_of(pixels_) + bytes_of(offsets_) + bytes_of(places_);
  }

 private:
  [[nodiscard]] bool plan_shuffle(int64_t row_bytes, Shuffles shape);
  template <class T>
  void pick_elements(const Lines& rows) const;

  const KernelSet* kernels_;
  int64_t element_bytes_;
  Dim inner_;
  std::vector<Line> pixels_;
  bool copies_pixels_ = false;
  std::optional<Shuffles> shuffles_;
  std::vector<int32_t> offsets_;
  std::vector<std::uint8_t> places_;
};

/// Whether the elements of an output row follow one another in memory.
bool has_contiguous_rows(const ResizeProblem& problem);

}  // namespace tenscale::detail::cpu
