// Copies the picked pixels of rows. A row is the last resized axis with what lies inside it.
#pragma once

#include <vector>

#include "cpu/kernels.h"
#include "problem/resize_problem.h"

namespace tenscale::detail::cpu {

/// Serves one range of the last axis's outputs.
class RowPicker {
 public:
  RowPicker(const ResizeProblem& problem, Span outputs, const KernelSet& kernels);

  /// Each line leads from the start of an input row to the first of these outputs.
  void run(const Lines& rows) const;

  /// Whether whole pixels are copied as lines, which is as fast as copying a finished row.
  [[nodiscard]] bool copies_pixels() const { return copies_pixels_; }
  [[nodiscard]] std::size_t bytes() const {
    return std::span(pixels_).size_bytes() + std::span(windows_).size_bytes();
  }

 private:
  [[nodiscard]] bool plan_shuffle(int64_t row_bytes, int windows_each);
  template <class T>
  void pick_elements(const Lines& rows) const;

  const KernelSet* kernels_;
  int64_t element_bytes_;
  Dim inner_;
  std::vector<Line> pixels_;
  bool copies_pixels_ = false;
  std::vector<ShuffleWindow> windows_;
  int windows_each_ = 0;
};

/// Whether the elements of an output row follow one another in memory.
bool has_contiguous_rows(const ResizeProblem& problem);

}  // namespace tenscale::detail::cpu
