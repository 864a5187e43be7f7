// Finds the cheapest tile that fits some memory.
#pragma once

#include <algorithm>
#include <cmath>
#include <tuple>

#include "problem/block_shape.h"

namespace tenscale::detail {

struct TileEstimate {
  double bytes = 0;
  /// Of the whole result, or of one of its elements.
  double cost = 0;
};

/// `estimate(tile)` gives a TileEstimate. A length is a multiple of its `granule` if it has room
/// for two. If no tile fits, the smallest is returned.
template <class Estimate>
Extents search_tile(const Extents& whole, const Extents& granule, double most_bytes,
                    Estimate estimate) {
  const auto evened = [&](int dim, int64_t most) {
    const int64_t unit = most >= 2 * granule[dim] ? granule[dim] : 1;
    return std::min(round_up(even_piece(whole[dim], most / unit * unit), unit), whole[dim]);
  };
  Extents tile = whole;
  TileEstimate now = estimate(tile);
  // Cuts the dimension that costs least for the memory it frees, in finer steps near the end.
  while (now.bytes > most_bytes) {
    const double kept = now.bytes > 64 * most_bytes ? 0.25 : now.bytes > 3 * most_bytes ? 0.5 : 0.8;
    Extents best = tile;
    TileEstimate after = now;
    double lowest = HUGE_VAL;
    for (int dim = 0; dim < kBlockRank; ++dim) {
      if (tile[dim] == 1) continue;
      Extents cut = tile;
      cut[dim] = evened(
          dim, std::max<int64_t>(std::llround(kept * static_cast<double>(tile[dim] - 1)), 1));
      const TileEstimate tried = estimate(cut);
      const double freed = std::max(1 - tried.bytes / now.bytes, 1e-9);
      const double price = (std::max(tried.cost / now.cost, 1.0) - 0.999) / freed;
      if (price < lowest) std::tie(best, after, lowest) = std::tuple(cut, tried, price);
    }
    if (best == tile) return tile;
    std::tie(tile, now) = std::pair(best, after);
  }
  // The last cut may have left room.
  for (int dim = kInnerDim; dim >= 0; --dim) {
    const double room = static_cast<double>(tile[dim]) * most_bytes / now.bytes;
    Extents grown = tile;
    grown[dim] = evened(dim, static_cast<int64_t>(std::min(room, static_cast<double>(whole[dim]))));
    const TileEstimate tried = estimate(grown);
    if (tried.bytes <= most_bytes && tried.cost < now.cost) {
      std::tie(tile, now) = std::pair(grown, tried);
    }
  }
  return tile;
}

}  // namespace tenscale::detail
