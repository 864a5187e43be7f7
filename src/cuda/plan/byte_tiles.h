// Tables and tiles for the bytes kernel.
#pragma once

#include <array>
#include <optional>

#include "cuda/plan/params.h"
#include "cuda/plan/tables.h"

namespace tenscale::detail::cuda {

/// One axis's tables. They suit any image that is resized in that way.
struct ByteTables {
  ByteAxis axis;
  /// The most words that a tile of 2^i outputs reads.
  std::array<int32_t, 9> tile_words{};

  static ByteTables add(const Taps& taps, int64_t in_size, Tables& tables);
  static ByteTables identity(int64_t size);
};

/// None if the inputs of one output do not fit shared memory.
std::optional<ByteTiles> plan_byte_tiles(const Geometry& geometry, const ByteTables& columns,
                                         const ByteTables& rows);

}  // namespace tenscale::detail::cuda
