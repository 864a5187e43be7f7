// A tile of a tensor or of scratch memory.
#pragma once

#include <cstddef>
#include <vector>

#include "cpu/kernels/kernel_set.h"
#include "cpu/scratch.h"
#include "problem/block_shape.h"

namespace tenscale::detail::cpu {

struct Block {
  std::byte* data = nullptr;
  DType type = DType::kFloat32;
  Extents size{};
  /// In bytes.
  Extents stride{};
  /// Whether the whole tensor that the block belongs to exceeds the last-level cache.
  bool exceeds_llc = false;
  /// The prefetch distance for stores to the block, or 0.
  int64_t prefetch_bytes = 0;

  /// Dense but for the stride of `aligned_dim`, if that is given, which is a multiple of 32.
  static Block dense(Buffer& buffer, DType type, const Extents& size, int aligned_dim = -1);

  [[nodiscard]] Block slice(int dim, Span range) const {
    Block part = *this;
    part.data += range.begin * stride[dim];
    part.size[dim] = range.size();
    return part;
  }

  /// The first dimension from which on the elements follow one another in memory.
  [[nodiscard]] int contiguous_from() const;

  /// Whether each run of the contiguous dimensions from `first` on starts and ends with a cache
  /// line.
  [[nodiscard]] bool has_whole_cache_lines(int first) const;
};

/// One line for each index of the dimensions before `end`, with `skipped` left at index 0. A line
/// is as long as `to` is in the other dimensions. `storage` holds the list.
Lines lines_between(const Block& from, const Block& to, int end, int skipped,
                    std::vector<Line>& storage);

/// Copies between blocks of one size. One of the two has the type of the sums.
void transfer(const Block& from, const Block& to, DType sum_type, bool non_temporal,
              const KernelSet& kernels, Scratch& scratch);

}  // namespace tenscale::detail::cpu
