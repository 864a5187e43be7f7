#include "cuda/resize/plan/staged_tiles.h"

#include <algorithm>
#include <numeric>

#include "cuda/knobs.h"
#include "cuda/resize/plan/staged_threads.h"

namespace tenscale::detail::cuda {
namespace {

double copy_cost(const TensorBlock& block, bool is_output) {
  const int64_t length = volume(block.run);
  const auto bytes = static_cast<double>(length * block.element_bytes);
  double of_run = costs.run + costs.run_byte * bytes;
  if (block.is_chunked) {
    if (bytes < StagedCopy::kShortestBulkRun) of_run += costs.short_run_byte * bytes;
    if (!block.is_even) of_run += is_output ? costs.uneven_output_run : costs.uneven_input_run;
  } else {
    const int64_t gap = std::min(std::abs(block.run_stride), kSectorBytes) - block.element_bytes;
    of_run += costs.single_element * static_cast<double>(length) +
              costs.skipped_byte * static_cast<double>((length - 1) * gap);
  }
  return of_run * static_cast<double>(block.run_count());
}

/// Both the work of all warps counts, and how long the slowest takes. A step of a pair has half the
/// loads of a single output's.
double pass_cost(const Extents& size, int dim, const StagedTaps& taps, int64_t sum_bytes) {
  const int64_t groups = ceil_div(volume(size) / size[dim] * taps.per_bundle(), StagedPass::kSums);
  const int64_t bundles = ceil_div(size[dim], taps.per_bundle());
  const int64_t spread = std::clamp<int64_t>(kBlockThreads / groups, 1, bundles);
  const int64_t warps = ceil_div(groups * spread, kWarp);
  const double of_step =
      costs.warp_step_byte * static_cast<double>(sum_bytes * warps) +
      costs.step_in_series * static_cast<double>(ceil_div(warps, kBlockThreads / kWarp));
  const double steps = static_cast<double>(ceil_div(bundles, spread)) *
                       static_cast<double>(taps.width() + taps.per_bundle()) *
                       (taps.per_bundle() == 1 ? 1.0 : costs.pair_factor);
  return costs.warp * static_cast<double>(warps) + steps * of_step;
}

/// A pair saves loads, but multiplies each of its inputs twice. Its tables are also up to four
/// times as large, which would push those of a long axis out of the cache of plans.
bool gains_from(const StagedTaps& pairs, const StagedTaps& singles, int64_t outputs) {
  constexpr int64_t kMostWeights = 1 << 20;
  return 5 * pairs.width() <= 9 * singles.width() && outputs * pairs.width() <= kMostWeights;
}

int64_t last_input_offset(const BlockShape& shape) {
  int64_t offset = 0;
  const auto add = [&](int64_t size, int64_t stride) {
    offset += (size - 1) * std::max<int64_t>(stride, 0);
  };
  const Walk& slabs = shape.slabs.in;
  for (int dim = 0; dim < slabs.rank; ++dim) add(slabs.size[dim], slabs.stride[dim]);
  for (int dim = 0; dim < kBlockRank; ++dim) add(shape.in_size[dim], shape.in_stride[dim]);
  return offset;
}

StagedCopy plan_copy(const TensorBlock& block, const Extents& stride, Tables& tables) {
  Extents counts{};
  for (int dim = 0; dim < kBlockRank; ++dim) counts[dim] = block.size[dim] / block.run[dim];
  const std::vector<int64_t> in_tensor = offsets_of(counts, stride);
  const std::vector<int64_t> in_shared = offsets_of(counts, block.stride);
  std::vector<Run> runs(in_tensor.size());
  for (std::size_t i = 0; i < runs.size(); ++i) {
    runs[i] = {in_tensor[i], static_cast<int32_t>(in_shared[i])};
  }
  const int64_t bytes = volume(block.run) * block.element_bytes;
  return {.runs = tables.add(runs),
          .run_count = static_cast<int32_t>(runs.size()),
          .length = volume(block.run),
          .stride = block.run_stride,
          .element_bytes = static_cast<int32_t>(block.element_bytes),
          .is_chunked = block.is_chunked,
          .is_even = block.is_even,
          .whole_chunks = std::max<int64_t>(bytes / kChunkBytes, 1),
          .touched_chunks = ceil_div(bytes + kChunkBytes - block.element_bytes, kChunkBytes)};
}

}  // namespace

StagedPlanner::StagedPlanner(const ResizeProblem& problem, const std::vector<int>& order,
                             int64_t shared_bytes, int multiprocessors)
    : multiprocessors_(multiprocessors),
      shape_(problem),
      in_(shape_.in_stride, size_of(problem.in_type)),
      out_(shape_.out_stride, size_of(problem.out_type)),
      sum_bytes_(problem.arithmetic == Arithmetic::kDouble
                     ? sizeof(double)
                     : std::max<int64_t>(size_of(problem.in_type), sizeof(float))) {
  for (const int number : order) {
    const ResizedAxis& axis = problem.axes[number];
    const bool is_copy = problem.arithmetic == Arithmetic::kCopy;
    Pass pass{&axis, block_dim(problem, number), {axis.taps, sum_bytes_, is_copy}};
    if (is_too_uneven_to_pad(axis.taps, pass.singles.width())) return;
    if (!is_copy) {
      StagedTaps pairs = pass.singles.paired();
      if (gains_from(pairs, pass.singles, axis.out_size())) pass.pairs.emplace(std::move(pairs));
    }
    passes_.push_back(std::move(pass));
  }
  Extents granule{};
  for (int dim = 0; dim < kBlockRank; ++dim) {
    const int64_t stride = std::abs(shape_.out_stride[dim]);
    granule[dim] = stride < kSectorBytes ? kSectorBytes / std::gcd(stride, kSectorBytes) : 1;
  }
  // The search only guesses how many inputs a tile reads, and tries again if there are more.
  const auto most = static_cast<double>(shared_bytes);
  const auto likely = [&](const Extents& tile) { return estimate(tile, likely_inputs(tile)); };
  for (const double share : {1.0, 0.9, 0.7, 0.3}) {
    tile_ = search_tile(shape_.out_size, granule, share * most, likely);
    tile_ = refine_tile(tile_, shape_.out_size, granule, share * most,
                        [&](const Extents& tile) { return with_idle_time(likely(tile), tile); });
    inputs_ = exact_inputs(tile_);
    fits_ = estimate(tile_, inputs_).bytes <= most;
    if (fits_) break;
  }
  fits_ = fits_ && blocks_of(tile_) <= kMaxLength && shape_.out_size[0] <= kMaxLength / 2;
}

int64_t StagedPlanner::tile_start(const Extents& tile, int dim, int64_t index) const {
  return std::min(index * tile[dim], shape_.out_size[dim] - tile[dim]);
}

Extents StagedPlanner::likely_inputs(const Extents& tile) const {
  Extents size = tile;
  for (const Pass& pass : passes_) {
    const StagedTaps& taps = pass.taps(tile);
    const double steps =
        static_cast<double>(taps.last_bundle(tile[pass.dim])) / pass.axis->whole.growth();
    size[pass.dim] =
        std::min(pass.axis->in_size, static_cast<int64_t>(std::ceil(steps)) + taps.width());
  }
  return size;
}

Extents StagedPlanner::exact_inputs(const Extents& tile) const {
  Extents size = tile;
  for (const Pass& pass : passes_) {
    const StagedTaps& taps = pass.taps(tile);
    const int64_t length = tile[pass.dim];
    int64_t most = 0;
    for (int64_t index = 0; index * length < pass.axis->out_size(); ++index) {
      const int64_t first = tile_start(tile, pass.dim, index);
      const int64_t last = first + taps.last_bundle(length);
      most = std::max(most, taps.first_input(last) - taps.first_input(first));
    }
    size[pass.dim] = most + taps.width();
  }
  return size;
}

/// The inputs and the results of the passes take two buffers in turn.
TileEstimate StagedPlanner::estimate(const Extents& tile, const Extents& inputs) const {
  const TensorBlock in = in_.block(inputs);
  const TensorBlock out = out_.block(tile);
  std::array<int64_t, 2> buffers{in.bytes, 0};
  int64_t taps = 0;
  double cost = costs.block + copy_cost(in, false) + copy_cost(out, true);
  Extents size = inputs;
  for (std::size_t i = 0; i < passes_.size(); ++i) {
    const Pass& pass = passes_[i];
    size[pass.dim] = tile[pass.dim];
    int64_t& buffer = buffers.at(1 - i % 2);
    buffer = std::max(
        buffer, i + 1 == passes_.size() ? out.bytes : SharedBlock::between(size, sum_bytes_).bytes);
    taps += pass.taps(tile).shared_bytes(tile[pass.dim]);
    cost += pass_cost(size, pass.dim, pass.taps(tile), sum_bytes_);
  }
  return {static_cast<double>(buffers[0] + buffers[1] + taps), cost * blocks_of(tile)};
}

double StagedPlanner::blocks_of(const Extents& tile) const {
  auto blocks = static_cast<double>(shape_.slabs.count);
  for (int dim = 0; dim < kBlockRank; ++dim) {
    blocks *= static_cast<double>(ceil_div(shape_.out_size[dim], tile[dim]));
  }
  return blocks;
}

/// The search for a tile that fits leaves this out, since it would outweigh all else in large ones.
TileEstimate StagedPlanner::with_idle_time(TileEstimate busy, const Extents& tile) const {
  return {busy.bytes, busy.cost * (1 + costs.idle_blocks * multiprocessors_ / blocks_of(tile))};
}

double StagedPlanner::cost() const {
  return with_idle_time(estimate(tile_, inputs_), tile_).cost / 2;
}

StagedDim StagedPlanner::plan_dim(int dim, Tables& tables) const {
  const int64_t tiles = ceil_div(shape_.out_size[dim], tile_[dim]);
  StagedDim made{.tiles = tiles,
                 .length = static_cast<int32_t>(tile_[dim]),
                 .last_start = static_cast<int32_t>(shape_.out_size[dim] - tile_[dim]),
                 .in_stride = shape_.in_stride[dim],
                 .out_stride = shape_.out_stride[dim]};
  for (const Pass& pass : passes_) {
    if (pass.dim != dim) continue;
    std::vector<int32_t> firsts(tiles);
    for (int64_t index = 0; index < tiles; ++index) {
      const int64_t first = pass.taps(tile_).first_input(tile_start(tile_, dim, index));
      firsts[index] = static_cast<int32_t>(std::min(first, pass.axis->in_size - inputs_[dim]));
    }
    made.first_inputs = tables.add(firsts);
  }
  return made;
}

StagedCall StagedPlanner::plan(Tables& tables) const {
  const TensorBlock in = in_.block(inputs_);
  const TensorBlock out = out_.block(tile_);
  StagedCall call{.slabs = shape_.slabs,
                  .in_end = last_input_offset(shape_) + in.element_bytes,
                  .in = plan_copy(in, shape_.in_stride, tables),
                  .out = plan_copy(out, shape_.out_stride, tables),
                  .pass_count = static_cast<int32_t>(passes_.size()),
                  .shared_bytes = static_cast<int32_t>(estimate(tile_, inputs_).bytes)};
  for (int dim = kInnerDim; dim >= 0; --dim) {
    call.dims[dim] = plan_dim(dim, tables);
    call.dims[dim].blocks_per_tile = call.blocks_per_slab;
    call.blocks_per_slab = int64_t{call.blocks_per_slab.value()} * call.dims[dim].tiles.value();
  }
  call.blocks = shape_.slabs.count * call.blocks_per_slab.value();

  // After the taps comes one buffer, and the other ends with the memory.
  int32_t used = 0;
  for (int i = 0; i < call.pass_count; ++i) {
    call.passes[i].taps_at = used;
    used += static_cast<int32_t>(passes_[i].taps(tile_).shared_bytes(tile_[passes_[i].dim]));
  }
  SharedBlock from = static_cast<const SharedBlock&>(in);
  for (int i = 0; i < call.pass_count; ++i) {
    const Pass& pass = passes_[i];
    Extents size = from.size;
    size[pass.dim] = tile_[pass.dim];
    const SharedBlock to = i + 1 == call.pass_count ? static_cast<const SharedBlock&>(out)
                                                    : SharedBlock::between(size, sum_bytes_);
    StagedPass& made = call.passes[i];
    made.dim = pass.dim;
    pass.taps(tile_).add(made, tables);
    made.from_at = i == 0 ? used : call.passes[i - 1].to_at;
    made.to_at = i % 2 == 0 ? call.shared_bytes - static_cast<int32_t>(to.bytes) : used;
    plan_threads(from, to, made, tables);
    from = to;
  }
  return call;
}

}  // namespace tenscale::detail::cuda
