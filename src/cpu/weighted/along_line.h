// Cuts one line of results into the pieces of the `along` kernels, and lays out each piece's taps.
#pragma once

#include <span>
#include <vector>

#include "cpu/kernels/kernel_set.h"
#include "taps/taps.h"

namespace tenscale::detail::cpu {

class AlongLine {
 public:
  /// The line is `rows` rows, each of which makes `outputs` from `row_inputs`. The arguments that
  /// are references must outlive it.
  AlongLine(const AlongTaps& common, const Taps& taps, Span outputs, Span row_inputs, int64_t rows);

  /// The elements in the line of inputs.
  [[nodiscard]] int64_t inputs() const { return inputs_; }

  /// For floats or doubles, in vectors of `lanes`.
  template <class Sum>
  void add_pieces(int64_t lanes, std::vector<AlongPiece>& pieces, std::vector<Sum>& slots) const;
  void add_byte_pieces(std::vector<AlongPiece>& pieces, std::vector<int32_t>& slots) const;

 private:
  /// One result. It has all `common.taps` taps, a pixel apart and all inside the line.
  struct Element {
    int32_t output;
    /// The first tap's element in the line of inputs, and how many taps of padding lead.
    int32_t first;
    int32_t lead;
  };

  [[nodiscard]] int32_t take_window(int64_t& end, int64_t most, int64_t places) const;
  [[nodiscard]] AlongPiece take_piece(int64_t& end, int64_t lanes) const;
  [[nodiscard]] int64_t place_of(const Element& element, const AlongPiece& piece, int64_t lane,
                                 int64_t lanes) const;
  void add_quad(Span quad, int32_t input, std::vector<int32_t>& slots) const;

  const AlongTaps& common_;
  const Taps& taps_;
  int64_t inputs_;
  std::vector<Element> elements_;
};

}  // namespace tenscale::detail::cpu
