// A weighted resize, tile by tile. A tile goes through all passes while it is in the cache.
#include <algorithm>
#include <optional>
#include <utility>

#include "base/parallel.h"
#include "cpu/backend.h"
#include "cpu/weighted/pass.h"
#include "cpu/weighted/tile_walk.h"
#include "cpu/weighted/tiling.h"

namespace tenscale::detail::cpu {
namespace {

class WeightedResize final : public Operation {
 public:
  WeightedResize(const ResizeProblem& problem, const BlockShape& shape, const Tuning& tuning)
      : kernels_(*tuning.kernels),
        ending_(problem.ending),
        between_type_(problem.between_type),
        source_{nullptr, problem.in_type, shape.in_size, shape.in_stride},
        destination_{nullptr, problem.out_type, shape.out_size, shape.out_stride},
        slabs_(shape.slabs) {
    const std::vector<int> order = pass_order(problem);
    passes_.reserve(order.size());
    for (const int number : order) {
      const ResizedAxis& axis = problem.axes[number];
      const int dim = block_dim(problem, number);
      const DType type =
          passes_.empty() ? working_type(problem.arithmetic) : passes_.back().out_type();
      passes_.emplace_back(axis, dim, problem.arithmetic, type, tuning);
    }
    const Extents tile =
        tile_size(problem, order, destination_.size, size_of(passes_[0].out_type()), tuning);
    const RowShape rows = row_shape(tile);
    for (std::size_t i = 0; i < order.size(); ++i) {
      passes_[i].make_tables(problem.axes[order[i]], problem.arithmetic,
                             passes_[i].dim() == kRowDim ? &rows : nullptr);
    }
    walk_ = {problem, shape, tile, std::ranges::all_of(passes_, &Pass::takes_any_outputs)};
    source_.exceeds_llc = problem.in_bytes() >= tuning.llc_bytes;
    destination_.exceeds_llc = problem.out_bytes() >= tuning.llc_bytes;
    destination_.prefetch_bytes = tuning.prefetch_for(problem.out_bytes());
    non_temporal_ = tuning.is_non_temporal(problem.out_bytes());
    threaded_ = problem.in_bytes() + problem.out_bytes() >= tuning.threaded_bytes;
  }

  void run(const Operands& operands, const Context& context) const override {
    parallel_for(walk_.steps(), threaded_, context, [&](int64_t first_step, int64_t end_step) {
      const TileWalk::Cursor begin = walk_.cursor_at(first_step);
      const TileWalk::Cursor end = walk_.cursor_at(end_step);
      Scratch& scratch = Scratch::of_this_thread();
      for (int64_t number = begin.tile; number <= end.tile; ++number) {
        const auto share = walk_.share_of(number, begin, end);
        if (share) run_tile(tile_of(operands, *share), operands.threshold, scratch);
      }
      if (non_temporal_) kernels_.fence();
      scratch.trim();
    });
  }

  [[nodiscard]] std::size_t bytes() const override {
    std::size_t total = 0;
    for (const Pass& pass : passes_) total += pass.bytes();
    return total;
  }

 private:
  struct Tile {
    Ranges outputs{};
    Block from;
    Block result;
  };

  [[nodiscard]] int64_t adjacent_rows(const Extents& tile) const {
    // The rows of a crop are adjacent only in a copy. Long ones that shrink are up to twice as fast
    // without it.
    constexpr int64_t kLongRow = 64;
    if (passes_[0].dim() == kRowDim && source_.contiguous_from() == kRowDim &&
        volume(source_.size, kRowDim) >= kLongRow) {
      return 1;
    }
    int64_t adjacent = 1;
    for (int dim = kRowDim - 1; dim >= 0; --dim) {
      adjacent *= tile[dim];
      if (tile[dim] < destination_.size[dim]) break;
    }
    return adjacent;
  }

  [[nodiscard]] RowShape row_shape(const Extents& tile) const {
    const auto pass = std::ranges::find(passes_, kRowDim, &Pass::dim);
    const DType from = pass == passes_.begin() ? source_.type : pass[-1].out_type();
    const DType to = pass + 1 == passes_.end() ? destination_.type : pass->out_type();
    Extents size = tile;
    for (const Pass& later : std::span(pass + 1, passes_.end())) {
      size[later.dim()] = later.inputs({0, tile[later.dim()]}).size();
    }
    return {.outputs = tile[kRowDim],
            .channels = tile[kInnerDim],
            .rows = volume(size) / volume(size, kRowDim),
            .adjacent_rows = adjacent_rows(tile),
            .from_bytes = size_of(from),
            .to_bytes = size_of(to),
            .has_all_channels = tile[kInnerDim] == destination_.size[kInnerDim]};
  }

  [[nodiscard]] Tile tile_of(const Operands& operands, const TileWalk::Share& part) const {
    Tile tile{part.outputs, source_, destination_};
    Ranges inputs = tile.outputs;
    for (const Pass& pass : passes_) inputs[pass.dim()] = pass.inputs(tile.outputs[pass.dim()]);

    // A pass only reads its first block.
    tile.from.data =
        static_cast<std::byte*>(const_cast<void*>(operands.source)) + slabs_.in.offset(part.slab);
    tile.result.data = static_cast<std::byte*>(operands.destination) + slabs_.out.offset(part.slab);
    for (int dim = 0; dim < kBlockRank; ++dim) {
      tile.from = tile.from.slice(dim, inputs[dim]);
      tile.result = tile.result.slice(dim, tile.outputs[dim]);
    }
    return tile;
  }

  /// This is the one place where an ending is chosen.
  void run_tile(const Tile& tile, float threshold, Scratch& scratch) const {
    if (ending_.compares())
      return compare(tile.from, tile.result, tile.outputs, threshold, scratch);
    run_passes(tile.from, tile.result, tile.outputs, non_temporal_, scratch);
  }

  /// Resizes the tile class by class, and keeps only the leaders.
  void compare(Block from, const Block& result, const Ranges& outputs, float threshold,
               Scratch& scratch) const {
    const auto dense = [&](int i) {
      return Block::dense(scratch.compared.at(i), DType::kFloat32, result.size);
    };
    const auto floats = [](const Block& block) { return reinterpret_cast<float*>(block.data); };
    const int64_t count = volume(result.size);
    const Block best = dense(0);
    run_passes(from, best, outputs, false, scratch);
    if (ending_.kind == Ending::Kind::kThreshold) {
      kernels_.mark_above(floats(best), threshold, count);
      return transfer(best, result, DType::kFloat32, non_temporal_, kernels_, scratch);
    }
    const Block values = dense(1);
    const Block winners = dense(2);
    std::fill_n(floats(winners), count, 0);
    for (int64_t id = 1; id < ending_.classes; ++id) {
      from.data += ending_.class_stride * size_of(from.type);
      run_passes(from, values, outputs, false, scratch);
      kernels_.keep_larger(floats(values), static_cast<float>(id), floats(best), floats(winners),
                           count);
    }
    transfer(winners, result, DType::kFloat32, non_temporal_, kernels_, scratch);
  }

  void run_passes(Block from, const Block& result, const Ranges& outputs, bool non_temporal,
                  Scratch& scratch) const {
    const Pass& last = passes_.back();
    const bool is_bound_by_memory = non_temporal || result.exceeds_llc;
    for (std::size_t i = 0; i + 1 < passes_.size(); ++i) {
      const int dim = passes_[i].dim();
      if (is_bound_by_memory && i + 2 == passes_.size() &&
          passes_[i].try_running_with(last, from, result, outputs[dim], outputs[last.dim()],
                                      non_temporal, scratch)) {
        return;
      }
      Extents size = from.size;
      size[dim] = result.size[dim];
      const Block to =
          Block::dense(scratch.between[i], between_type_.value_or(passes_[i].out_type()), size,
                       passes_[i].aligned_dim(passes_[i + 1], size));
      passes_[i].run(from, to, outputs[dim], false, scratch);
      from = to;
    }
    last.run(from, result, outputs[last.dim()], non_temporal, scratch);
  }

  const KernelSet& kernels_;
  Ending ending_;
  std::optional<DType> between_type_;
  /// The innermost outer dimension is part of these blocks, and `slabs_` counts through the rest.
  Block source_;
  Block destination_;
  Slabs slabs_;
  std::vector<Pass> passes_;
  TileWalk walk_;
  bool non_temporal_ = false;
  bool threaded_ = false;
};

}  // namespace

std::unique_ptr<Operation> prepare_weighted(const ResizeProblem& problem, const Tuning& tuning) {
  return std::make_unique<WeightedResize>(problem, BlockShape(problem), tuning);
}

}  // namespace tenscale::detail::cpu
