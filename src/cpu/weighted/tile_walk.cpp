#include "cpu/weighted/tile_walk.h"

#include <algorithm>

#include "cpu/weighted/tiling.h"

namespace tenscale::detail::cpu {

std::array<int, kBlockRank> tile_order(const ResizeProblem& problem, const Extents& tile,
                                       const Extents& whole) {
  // How often an input is read, for the cuts along each dimension.
  std::array<double, kBlockRank> readings{1, 1, 1, 1, 1};
  for (int axis = 0; axis < std::ssize(problem.axes); ++axis) {
    const int dim = block_dim(problem, axis);
    if (tile[dim] == whole[dim]) continue;
    readings[dim] += (problem.axes[axis].whole.uses() - 1) / static_cast<double>(tile[dim]);
  }
  std::array<int, kBlockRank> order{4, 3, 2, 1, 0};
  const auto cut = std::ranges::find_if(order, [&](int dim) { return tile[dim] < whole[dim]; });
  if (cut == order.end()) return order;
  // The order of memory is best, unless tiles share much more along another dimension. What the
  // next tile shares is still in the cache, which gains up to a fifth (backward ct_decoder_cl).
  const auto most =
      std::ranges::max_element(cut, order.end(), {}, [&](int dim) { return readings[dim]; });
  if (readings[*most] > 1.15 * std::max(readings[*cut], 1.0)) std::rotate(cut, most, most + 1);
  return order;
}

TileWalk::TileWalk(const ResizeProblem& problem, const BlockShape& shape, const Extents& tile,
                   bool divides_rows)
    : whole_(shape.out_size),
      tile_(tile),
      order_(tile_order(problem, tile, whole_)),
      slabs_(shape.slabs.count) {
  for (int dim = 0; dim < kBlockRank; ++dim) counts_[dim] = ceil_div(whole_[dim], tile[dim]);
  for (int axis = 0; axis < std::ssize(problem.axes); ++axis) {
    const int dim = block_dim(problem, axis);
    // Both sides of a cut need the inputs near it, so a share is some filters long.
    const auto longest = static_cast<int64_t>(2 * problem.axes[axis].whole.uses()) + 1;
    const int64_t so_far = ceil_div(tile[share_dim_], share_length_);
    // Cuts through rows shorten the runs of memory, so they are a last resort.
    const int64_t enough = dim < kRowDim ? 16 : divides_rows ? 4 : 0;
    if (so_far >= enough || ceil_div(tile[dim], longest) <= so_far) continue;
    share_dim_ = dim;
    share_length_ = even_piece(tile[dim], longest);
  }
  steps_ = slabs_ * volume(counts_) * ceil_div(tile[share_dim_], share_length_);
}

TileWalk::Cursor TileWalk::cursor_at(int64_t step) const {
  if (step == 0) return {};
  // First the elements of a slab, and then those of ever smaller boxes of tiles around the place.
  int64_t elements = volume(whole_);
  const int64_t all = slabs_ * elements;
  int64_t before = step * ceil_div(all, steps_);
  if (before >= all) return {slabs_ * volume(counts_), 0};
  int64_t number = before / elements;
  before %= elements;
  Extents size{};
  for (int rank = kBlockRank - 1; rank >= 0; --rank) {
    const int dim = order_[rank];
    const int64_t layer = elements / whole_[dim];
    const int64_t index = before / (layer * tile_[dim]);
    number = number * counts_[dim] + index;
    before -= index * layer * tile_[dim];
    size[dim] = piece(index, tile_[dim], whole_[dim]).size();
    elements = layer * size[dim];
  }
  const int64_t share = elements / size[share_dim_] * share_length_;
  const int64_t earlier = before / share * share;
  const bool is_later_nearer = before - earlier > std::min(earlier + share, elements) - before;
  return {number, (before / share + (is_later_nearer ? 1 : 0)) * share_length_};
}

std::optional<TileWalk::Share> TileWalk::share_of(int64_t number, Cursor begin, Cursor end) const {
  if (number > end.tile) return std::nullopt;
  Share part{.slab = number};
  for (const int dim : order_) {
    part.outputs[dim] = piece(part.slab % counts_[dim], tile_[dim], whole_[dim]);
    part.slab /= counts_[dim];
  }
  Span& shared = part.outputs[share_dim_];
  if (number == end.tile) shared.end = std::min(shared.begin + end.offset, shared.end);
  if (number == begin.tile) shared.begin += begin.offset;
  if (shared.size() <= 0) return std::nullopt;
  return part;
}

}  // namespace tenscale::detail::cpu
