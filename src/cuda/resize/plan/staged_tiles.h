// Tiles and tables for the staged kernel.
#pragma once

#include <optional>
#include <vector>

#include "cuda/resize/plan/staged_layout.h"
#include "cuda/resize/plan/staged_taps.h"
#include "problem/tile_search.h"

namespace tenscale::detail::cuda {

class StagedPlanner {
 public:
  /// `order` numbers the problem's axes, the first pass's first. The problem must outlive this.
  StagedPlanner(const ResizeProblem& problem, const std::vector<int>& order, int64_t shared_bytes,
                int multiprocessors);

  /// Fails if the inputs of one output do not fit shared memory.
  [[nodiscard]] bool fits() const { return fits_; }
  /// In the bytes that a copy moves in the same time.
  [[nodiscard]] double cost() const;
  [[nodiscard]] StagedCall plan(Tables& tables) const;

 private:
  struct Pass {
    const ResizedAxis* axis;
    int dim;
    StagedTaps singles;
    /// None if they would be slower.
    std::optional<StagedTaps> pairs{};

    [[nodiscard]] const StagedTaps& taps(const Extents& tile) const {
      return pairs && tile[dim] > 1 ? *pairs : singles;
    }
  };

  [[nodiscard]] int64_t tile_start(const Extents& tile, int dim, int64_t index) const;
  [[nodiscard]] Extents likely_inputs(const Extents& tile) const;
  [[nodiscard]] Extents exact_inputs(const Extents& tile) const;
  [[nodiscard]] TileEstimate estimate(const Extents& tile, const Extents& inputs) const;
  [[nodiscard]] double blocks_of(const Extents& tile) const;
  [[nodiscard]] TileEstimate with_idle_time(TileEstimate busy, const Extents& tile) const;
  [[nodiscard]] StagedDim plan_dim(int dim, Tables& tables) const;

  int multiprocessors_;
  BlockShape shape_;
  TensorStrides in_;
  TensorStrides out_;
  int64_t sum_bytes_;
  std::vector<Pass> passes_;
  /// The size of a tile in the result, and in the input.
  Extents tile_{};
  Extents inputs_{};
  bool fits_ = false;
};

}  // namespace tenscale::detail::cuda
