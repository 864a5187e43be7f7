// Steps through the tiles of a result, and deals them out to threads.
#pragma once

#include <array>
#include <optional>

#include "problem/block_shape.h"

namespace tenscale::detail::cpu {

using Ranges = std::array<Span, kBlockRank>;

/// The dimensions in the order in which tiles step through them, fastest first.
std::array<int, kBlockRank> tile_order(const ResizeProblem& problem, const Extents& tile,
                                       const Extents& whole);

class TileWalk {
 public:
  /// `offset` counts along the dimension in which tiles may be divided.
  struct Cursor {
    int64_t tile = 0;
    int64_t offset = 0;
  };

  struct Share {
    int64_t slab = 0;
    Ranges outputs{};
  };

  TileWalk() = default;
  TileWalk(const ResizeProblem& problem, const BlockShape& shape, const Extents& tile,
           bool divides_rows);

  /// Each step stands for equally many elements, although the last tile along a dimension is
  /// shorter. PyTorch gives its threads equal ranges, and none helps another out.
  [[nodiscard]] int64_t steps() const { return steps_; }
  /// The place nearest to the start of `step` at which the work may be divided.
  [[nodiscard]] Cursor cursor_at(int64_t step) const;
  /// What lies between two cursors of the tile `number`, if anything.
  [[nodiscard]] std::optional<Share> share_of(int64_t number, Cursor begin, Cursor end) const;

 private:
  Extents whole_{};
  Extents tile_{};
  Extents counts_{};
  std::array<int, kBlockRank> order_{};
  int64_t slabs_ = 0;
  /// A tile may be divided at multiples of this length along this dimension.
  int share_dim_ = 0;
  int64_t share_length_ = 1;
  int64_t steps_ = 0;
};

}  // namespace tenscale::detail::cpu
