#include "cuda/resize/plan/staged_layout.h"

#include <algorithm>
#include <cstdlib>
#include <numeric>

namespace tenscale::detail::cuda {

SharedBlock SharedBlock::between(const Extents& size, int64_t element_bytes) {
  SharedBlock block{.size = size, .element_bytes = element_bytes};
  int64_t count = 1;
  for (int dim = kInnerDim; dim >= 0; --dim) {
    // An odd pitch spreads neighbouring rows over the banks.
    if (dim == kInnerDim - 2 && count >= 8) count |= 1;
    block.stride[dim] = count * element_bytes;
    count *= size[dim];
  }
  block.bytes = round_up(count * element_bytes, kChunkBytes);
  return block;
}

TensorStrides::TensorStrides(const Extents& stride, int64_t element_bytes)
    : stride_(stride), element_bytes_(element_bytes) {
  std::iota(order_.begin(), order_.end(), 0);
  // A broadcast dimension makes no run, so it counts as the outermost.
  const auto distance = [&](int dim) {
    return stride[dim] == 0 ? INT64_MAX : std::abs(stride[dim]);
  };
  std::sort(order_.begin(), order_.end(), [&](int a, int b) { return distance(a) < distance(b); });
}

TensorBlock TensorStrides::block(const Extents& size) const {
  TensorBlock block{{.size = size, .element_bytes = element_bytes_}, {1, 1, 1, 1, 1}};
  int64_t length = 1;
  const auto* dim = order_.begin();
  for (; dim != order_.end(); ++dim) {
    if (size[*dim] == 1) continue;
    if (length == 1) block.run_stride = stride_[*dim];
    if (stride_[*dim] != length * block.run_stride || length * element_bytes_ % kBankBytes == 0) {
      break;
    }
    block.stride[*dim] = length * element_bytes_;
    block.run[*dim] = size[*dim];
    length *= size[*dim];
  }
  block.bytes = length * element_bytes_;
  block.is_chunked = block.run_stride == element_bytes_ && block.bytes >= 2 * kChunkBytes;
  block.is_even = block.bytes % kChunkBytes == 0;
  for (; dim != order_.end(); ++dim) {
    if (size[*dim] == 1) continue;
    int64_t pitch = block.bytes;
    if (block.is_chunked) {
      // No chunk may hold parts of two runs.
      pitch += kChunkBytes - 1;
      pitch += (stride_[*dim] - pitch) & (kChunkBytes - 1);
      if (pitch % (kBankBytes / 2) == 0) pitch += kChunkBytes;
    }
    block.stride[*dim] = pitch;
    block.bytes += (size[*dim] - 1) * pitch;
    block.is_even = block.is_even && stride_[*dim] % kChunkBytes == 0;
  }
  block.bytes = round_up(block.bytes + kChunkBytes - 1, kChunkBytes);
  return block;
}

std::vector<int64_t> offsets_of(const Extents& size, const Extents& stride) {
  std::vector<int64_t> offsets(volume(size));
  // Each further dimension repeats the list so far, moved by its stride.
  for (int dim = kInnerDim; dim >= 0; --dim) {
    const int64_t count = volume(size, dim + 1);
    for (int64_t i = count; i < count * size[dim]; ++i) {
      offsets[i] = offsets[i - count] + stride[dim];
    }
  }
  return offsets;
}

}  // namespace tenscale::detail::cuda
