// One axis's taps, laid out lane by lane for the `along` kernel.
#pragma once

#include <optional>
#include <variant>
#include <vector>

#include "cpu/weighted/along_line.h"
#include "cpu/weighted/row_choice.h"
#include "problem/resize_problem.h"
#include "taps/reach.h"

namespace tenscale::detail::cpu {

class AlongTable {
 public:
  /// `in_type` is that of the sums, or uint8. None if the lines are too short, or the table would
  /// be too large.
  static std::optional<AlongTable> make(const ResizedAxis& axis, const Reach& reach,
                                        const RowShape& shape, Gather gather, DType in_type,
                                        int64_t vector_bytes);

  /// Short rows are joined, so that one line of the kernel is this many whole rows.
  [[nodiscard]] int64_t joined_rows() const { return joined_rows_; }
  [[nodiscard]] Gather gather() const { return common_.gather; }
  [[nodiscard]] int64_t channels() const { return common_.channels; }
  /// The inputs that the kernel reads for a tile whose taps reach `inputs`.
  [[nodiscard]] Span widened(Span inputs) const;
  /// `outputs` are those of a tile.
  [[nodiscard]] AlongTaps of(Span outputs) const;
  [[nodiscard]] std::size_t bytes() const;

 private:
  [[nodiscard]] int64_t window() const { return window_length(common_.gather, lanes_); }
  void add_tile(const AlongLine& line);

  AlongTaps common_;
  /// The results of one piece, or for bytes the inputs of one load.
  int64_t lanes_ = 1;
  int64_t in_size_ = 1;
  int64_t tile_outputs_ = 1;
  int64_t joined_rows_ = 1;
  /// Where each tile's pieces start, and the end of the last.
  std::vector<int64_t> first_pieces_{0};
  std::vector<AlongPiece> pieces_;
  std::variant<std::vector<float>, std::vector<double>, std::vector<int32_t>> slots_;
};

}  // namespace tenscale::detail::cpu
