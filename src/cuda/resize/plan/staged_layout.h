// Where the elements of a tile lie in shared memory, before, between and after the passes.
#pragma once

#include <array>
#include <vector>

#include "cuda/resize/plan/staged_params.h"

namespace tenscale::detail::cuda {

struct SharedBlock {
  Extents size{};
  /// In bytes.
  Extents stride{};
  int64_t element_bytes = 1;
  int64_t bytes = 0;

  /// For the results of a pass that is not the last.
  static SharedBlock between(const Extents& size, int64_t element_bytes);
};

/// A tile of a tensor, cut into runs.
struct TensorBlock : SharedBlock {
  /// The size of one run.
  Extents run{};
  int64_t run_stride = 0;
  bool is_chunked = false;
  bool is_even = false;

  [[nodiscard]] int64_t run_count() const { return volume(size) / volume(run); }
};

class TensorStrides {
 public:
  /// In bytes.
  TensorStrides(const Extents& stride, int64_t element_bytes);

  [[nodiscard]] const Extents& stride() const { return stride_; }
  [[nodiscard]] TensorBlock block(const Extents& size) const;

 private:
  Extents stride_;
  int64_t element_bytes_;
  /// Innermost in memory first.
  std::array<int, kBlockRank> order_{};
};

/// The offset of every element of a block, in row-major order.
std::vector<int64_t> offsets_of(const Extents& size, const Extents& stride);

}  // namespace tenscale::detail::cuda
