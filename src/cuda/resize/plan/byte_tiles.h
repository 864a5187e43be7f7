// Tables and tiles for the bytes kernel.
#pragma once

#include <array>
#include <optional>

#include "cuda/resize/plan/byte_params.h"
#include "cuda/resize/plan/tables.h"

namespace tenscale::detail::cuda {

/// One axis's tables. They suit any image that is resized in that way.
struct ByteTables {
  static constexpr int kMostGroups = 16;

  ByteAxis axis;
  /// The most inputs that i + 1 neighbouring groups read.
  std::array<int32_t, kMostGroups> spans{};
  /// False if there are no tables, because they or their weights would be too large.
  bool is_usable = true;

  static ByteTables add(const Taps& taps, int64_t in_size, Tables& tables);
  static ByteTables identity(int64_t size, Tables& tables);
  /// Only makes room, from `end` on, for tables that a FormulaCall fills in.
  static ByteTables reserve(const SlidingFilter& formula, int64_t in_size, int64_t out_size,
                            TableOffset& end);
};

/// Adds the tables and the tiles to a call that has its channels. Fails if the inputs of one output
/// do not fit shared memory.
bool plan_byte_tiles(const ByteTables& columns, const ByteTables& rows, ByteCall& call);

}  // namespace tenscale::detail::cuda
