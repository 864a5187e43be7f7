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

/// A length of at most about `most` that cuts `whole` evenly. It is a multiple of `granule` if it
/// has room for two.
constexpr int64_t even_length(int64_t whole, int64_t granule, int64_t most) {
  const int64_t unit = most >= 2 * granule ? granule : 1;
  return std::min(round_up(even_piece(whole, most / unit * unit), unit), whole);
}

/// `estimate(tile)` gives a TileEstimate. If no tile fits, the smallest is returned.
template <class Estimate>
Extents search_tile(const Extents& whole, const Extents& granule, double most_bytes,
                    Estimate estimate) {
  const auto evened = [&](int dim, int64_t most) {
    return even_length(whole[dim], granule[dim], most);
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

/// Trades length between two dimensions of a `tile` that fits, for as long as that pays. This also
/// finds what cutting cannot: lengths that suit the threads, and tiles smaller than the memory.
template <class Estimate>
Extents refine_tile(Extents tile, const Extents& whole, const Extents& granule, double most_bytes,
                    Estimate estimate) {
  double lowest = estimate(tile).cost;
  const auto try_trading = [&](int longer, int shorter, double factor) {
    Extents tried = tile;
    for (const int dim : {longer, shorter}) {
      if (dim == kBlockRank) continue;
      const auto now = static_cast<double>(tile[dim]);
      const double wanted = dim == longer ? std::ceil(now * factor) : std::max(now / factor, 1.0);
      tried[dim] = even_length(whole[dim], granule[dim], static_cast<int64_t>(wanted));
      if (tried[dim] == tile[dim]) return false;
    }
    const TileEstimate other = estimate(tried);
    if (other.bytes > most_bytes || other.cost >= lowest) return false;
    std::tie(tile, lowest) = std::pair(tried, other.cost);
    return true;
  };
  for (const double factor : {4.0, 2.0, 1.5, 1.2}) {
    // The dimension after the last stands for none.
    for (int longer = 0; longer <= kBlockRank; ++longer) {
      for (int shorter = 0; shorter <= kBlockRank; ++shorter) {
        while (longer != shorter && try_trading(longer, shorter, factor)) continue;
      }
    }
  }
  return tile;
}

}  // namespace tenscale::detail
