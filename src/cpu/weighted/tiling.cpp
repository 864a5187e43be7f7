#include "cpu/weighted/tiling.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "problem/tile_search.h"

namespace tenscale::detail::cpu {
namespace {

/// The time of a pass for each element that it reads, in rough cycles a vector. It decides the
/// order of the passes, and so the bits of a result, which is why it has no knobs.
double pass_cost(const ResizeProblem& problem, int axis) {
  const AxisProfile& profile = problem.axes[axis].whole;
  const bool may_transpose = axis + 1 == std::ssize(problem.axes);
  return profile.growth() * (1 + profile.width / 2) + (may_transpose ? 1 + profile.growth() : 0);
}

class TileModel {
 public:
  TileModel(const ResizeProblem& problem, const std::vector<int>& order, const Extents& whole,
            int64_t sum_bytes, const Tuning& tuning)
      : problem_(problem),
        order_(order),
        whole_(whole),
        sum_bytes_(sum_bytes),
        tuning_(tuning),
        out_bytes_(problem.out_bytes()) {}

  [[nodiscard]] TileEstimate of(const Extents& tile) const {
    Extents size = tile;
    for (const int axis : order_) size[block_dim(problem_, axis)] = inputs_for(tile, axis);
    const auto elements = [&] { return static_cast<double>(volume(size)); };
    const auto bytes = [&](DType type) { return elements() * static_cast<double>(size_of(type)); };

    // The tensors only pass through the cache, but count a little so that threads get tiles.
    constexpr double kTensorShare = 0.1;
    TileEstimate estimate{kTensorShare * bytes(problem_.in_type), run_cost(tile, size)};
    for (const int axis : order_) {
      estimate.cost += elements() * pass_cost(problem_, axis) * transposing_factor(axis, size);
      size[block_dim(problem_, axis)] = tile[block_dim(problem_, axis)];
      const bool stays = axis != order_.back() || order_.size() == 1;
      estimate.bytes += stays ? elements() * static_cast<double>(sum_bytes_)
                              : kTensorShare * bytes(problem_.out_type);
    }
    if (problem_.ending.compares()) estimate.bytes += 3 * bytes(DType::kFloat32);
    estimate.cost = (estimate.cost + run_cost(tile, size)) / elements();
    return estimate;
  }

 private:
  [[nodiscard]] int64_t inputs_for(const Extents& tile, int axis) const {
    const ResizedAxis& resized = problem_.axes[axis];
    const auto steps = static_cast<double>(tile[block_dim(problem_, axis)] - 1);
    const double reach = std::ceil(steps / resized.whole.growth() + resized.whole.width);
    return std::min(resized.in_size, static_cast<int64_t>(reach));
  }

  /// A transposed pass pads its lines to whole vectors, and is slow with few vectors an output.
  /// Tiles of bytes have rows to spare.
  [[nodiscard]] double transposing_factor(int axis, const Extents& size) const {
    const int dim = block_dim(problem_, axis);
    const int64_t inner = volume(size, dim + 1);
    const bool has_bytes = problem_.arithmetic == Arithmetic::kFixedPoint;
    const int64_t shortest = shortest_line_bytes(dim, problem_.arithmetic, tuning_);
    if (has_bytes || inner * sum_bytes_ >= shortest) return 1;
    int64_t bytes = sum_bytes_;
    if (axis == order_.front()) bytes = std::min(bytes, size_of(problem_.in_type));
    if (axis == order_.back()) bytes = std::min(bytes, size_of(problem_.out_type));
    const int64_t lanes = tuning_.kernels->vector_bytes / bytes;
    const int64_t lines = volume(size) / volume(size, dim);
    const int64_t vectors = ceil_div(lines, lanes);
    return static_cast<double>(vectors * lanes) / static_cast<double>(lines) *
           (1 + costs.transposed_output / static_cast<double>(vectors * inner));
  }

  [[nodiscard]] double bytes_worth_a_run(const Extents& tile) const {
    const bool has_whole_lines = tile[kInnerDim] == whole_[kInnerDim] &&
                                 tile[kInnerDim] * size_of(problem_.out_type) % kCacheLine == 0;
    if (tuning_.is_non_temporal(out_bytes_)) {
      return has_whole_lines ? costs.run_of_whole_lines : costs.run;
    }
    return out_bytes_ >= tuning_.llc_bytes ? costs.run_through_cache : costs.run;
  }

  [[nodiscard]] double run_cost(const Extents& tile, const Extents& size) const {
    int cut = kInnerDim;
    while (cut > 0 && tile[cut] == whole_[cut]) --cut;
    const int64_t runs = volume(size) / volume(size, cut);
    return bytes_worth_a_run(tile) * static_cast<double>(runs) / static_cast<double>(sum_bytes_);
  }

  const ResizeProblem& problem_;
  const std::vector<int>& order_;
  const Extents& whole_;
  int64_t sum_bytes_;
  const Tuning& tuning_;
  int64_t out_bytes_;
};

Extents best_tile(const TileModel& model, const Extents& whole, double bytes) {
  Extents tile = search_tile(whole, {1, 1, 1, 1, 1}, bytes,
                             [&](const Extents& tried) { return model.of(tried); });
  TileEstimate estimate = model.of(tile);
  // That may leave lengths that fill vectors badly, so nearby lengths get a try.
  for (int dim = 0; dim < kInnerDim; ++dim) {
    Extents tried = tile;
    const int64_t last = std::min(2 * tile[dim], whole[dim]);
    const int64_t step = ceil_div(tile[dim], 32);
    for (tried[dim] = tile[dim] / 2 + 1; tile[dim] < whole[dim] && tried[dim] <= last;
         tried[dim] += step) {
      const TileEstimate other = model.of(tried);
      if (other.bytes > bytes || other.cost >= estimate.cost) continue;
      tile = tried;
      estimate = other;
    }
  }
  return tile;
}

}  // namespace

std::vector<int> pass_order(const ResizeProblem& problem) {
  // A pass scales the cost of all later ones by its growth, so swapping two neighbours pays
  // exactly when this key says so.
  const auto key = [&](int axis) {
    if (problem.prescribes_order()) return std::pair(0.0, problem.axes[axis].pass);
    return std::pair((problem.axes[axis].whole.growth() - 1) / pass_cost(problem, axis), axis);
  };
  std::vector<int> order(problem.axes.size());
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(), [&](int a, int b) { return key(a) < key(b); });
  return order;
}

Extents tile_size(const ResizeProblem& problem, const std::vector<int>& order, const Extents& whole,
                  int64_t sum_bytes, const Tuning& tuning) {
  const TileModel model(problem, order, whole, sum_bytes, tuning);
  const auto bytes = static_cast<double>(tuning.tile_bytes);
  const Extents usual = best_tile(model, whole, bytes);
  // Each class is compared with all the leaders of its tile, so those must stay in the cache.
  if (problem.ending.compares()) return usual;
  // With wide filters on three axes, neighbouring tiles repeat so much that outgrowing the cache is
  // up to six times as fast. Where less is saved, it can be a third slower.
  const double worthwhile = 0.55 * model.of(usual).cost;
  if (order.size() == 1 || model.of(whole).cost >= worthwhile) return usual;
  const Extents large = best_tile(model, whole, 8 * bytes);
  return model.of(large).cost < worthwhile ? large : usual;
}

}  // namespace tenscale::detail::cpu
