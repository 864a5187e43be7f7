// Turns a running number into an offset in a strided tensor.
#pragma once

#include "base/integers.h"

namespace tenscale::detail {

/// Some dimensions of one tensor, counted through in row-major order. Dimensions that continue one
/// another are merged, so a dense tensor costs no division.
struct Walk {
  int rank = 1;
  int64_t size[kMaxRank] = {1};
  int64_t stride[kMaxRank] = {1};

  /// Adds a dimension inside the present ones.
  void append(int64_t new_size, int64_t new_stride) {
    if (new_size == 1) return;
    if (size[rank - 1] != 1 && stride[rank - 1] != new_size * new_stride) size[rank++] = 1;
    size[rank - 1] *= new_size;
    stride[rank - 1] = new_stride;
  }

  [[nodiscard]] TENSCALE_HOST_DEVICE int64_t offset(int64_t index) const {
    int64_t sum = 0;
#ifdef __CUDA_ARCH__
#pragma unroll 1
#endif
    for (int d = rank - 1; d > 0; --d) {
      sum += index % size[d] * stride[d];
      index /= size[d];
    }
    return sum + index * stride[0];
  }

  [[nodiscard]] int64_t inner_size() const { return size[rank - 1]; }
  [[nodiscard]] TENSCALE_HOST_DEVICE int64_t inner_stride() const { return stride[rank - 1]; }
  [[nodiscard]] bool is_dense() const { return rank == 1 && stride[0] == 1; }
};

}  // namespace tenscale::detail
