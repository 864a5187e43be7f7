// Resizes a block along one dimension.
#pragma once

#include <cstdint>
#include <variant>
#include <vector>

#include "cpu/block.h"
#include "cpu/tuning.h"
#include "problem/resize_problem.h"
#include "taps/reach.h"

namespace tenscale::detail::cpu {

class Pass {
 public:
  /// `dim` is the axis's dimension in a block.
  Pass(const ResizedAxis& axis, int dim, DType sum_type, const Tuning& tuning);

  [[nodiscard]] int dim() const { return dim_; }
  [[nodiscard]] std::size_t bytes() const;

  /// The inputs that `outputs` need; never empty.
  [[nodiscard]] Span inputs(Span outputs) const {
    const Span inputs = reach_.of(outputs);
    return inputs.size() > 0 ? inputs : Span{0, 1};
  }

  /// Makes `outputs` in `to` from `inputs(outputs)` in `from`, for any types and strides.
  void run(const Block& from, const Block& to, Span outputs, bool stream, Scratch& scratch) const;

 private:
  [[nodiscard]] bool is_transposed(const Block& to) const;
  [[nodiscard]] bool can_use(const Block& block, bool transposed) const;
  [[nodiscard]] AcrossTaps taps_of(Span outputs, int64_t first_input, int64_t from_pitch,
                                   int64_t to_pitch) const;
  void run_imported(const Block& from, const Block& to, Span outputs, bool stream,
                    Scratch& scratch) const;
  void run_transposed(const Block& from, const Block& to, Span outputs, Scratch& scratch) const;

  int dim_;
  DType sum_type_;
  Tuning tuning_;
  AxisProfile profile_;
  Reach reach_;
  std::vector<std::uint32_t> bounds_;
  std::variant<std::vector<Tap<float>>, std::vector<Tap<double>>> taps_;
};

}  // namespace tenscale::detail::cpu
