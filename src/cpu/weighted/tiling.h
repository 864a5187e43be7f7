// Orders the passes of a resize, and cuts its result into tiles.
#pragma once

#include <vector>

#include "cpu/tuning.h"
#include "cpu/weighted/block.h"
#include "problem/resize_problem.h"

namespace tenscale::detail::cpu {

/// The last resized axis.
constexpr int kRowDim = kInnerDim - 1;

/// What `across` should be given at least, in a pass along `dim`.
inline int64_t shortest_line_bytes(int dim, Arithmetic arithmetic, const Tuning& tuning) {
  const bool takes_rows = dim < kRowDim && arithmetic != Arithmetic::kFixedPoint;
  return takes_rows ? tuning.shortest_row_bytes : tuning.shortest_line_bytes;
}

/// The numbers of the axes, in the order in which to resize them. It follows from the whole axes
/// alone, because it decides the bits of the result.
std::vector<int> pass_order(const ResizeProblem& problem);

/// The size of a tile of the result, which is `whole`.
Extents tile_size(const ResizeProblem& problem, const std::vector<int>& order, const Extents& whole,
                  int64_t sum_bytes, const Tuning& tuning);

}  // namespace tenscale::detail::cpu
