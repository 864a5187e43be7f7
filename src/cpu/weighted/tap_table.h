// One axis's taps, as the kernels read them.
#pragma once

#include <cstdint>
#include <variant>
#include <vector>

#include "cpu/kernels/kernel_set.h"
#include "problem/resize_problem.h"

namespace tenscale::detail::cpu {

/// Whether a fixed-point weight needs its high half. Schemes with int16 between passes have none.
bool has_high_weights(const ResizedAxis& axis);

class TapTable {
 public:
  TapTable(const ResizedAxis& axis, Arithmetic arithmetic);

  /// For lines whose inputs start at `first_input`, with the given bytes between inputs and
  /// between outputs.
  [[nodiscard]] AcrossTaps of(Span outputs, int64_t first_input, int64_t from_pitch,
                              int64_t to_pitch) const;

  [[nodiscard]] bool has_few_taps() const { return common_.has_few_taps; }
  [[nodiscard]] std::size_t bytes() const;

 private:
  AcrossTaps common_;
  std::vector<std::uint32_t> bounds_;
  std::vector<std::uint32_t> shared_;
  std::variant<std::vector<Tap<float>>, std::vector<Tap<double>>, std::vector<TapPair>> taps_;
};

}  // namespace tenscale::detail::cpu
