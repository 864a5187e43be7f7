// The dimensions of a tile, for the back ends that take one through all passes.
#pragma once

#include <array>

#include "problem/resize_problem.h"

namespace tenscale::detail {

/// They are: one outer, three for the resized axes (unused ones first), one inner.
constexpr int kBlockRank = kMaxAxes + 2;
constexpr int kInnerDim = kBlockRank - 1;

using Extents = std::array<int64_t, kBlockRank>;

/// The number of elements in the dimensions from `first` on.
constexpr int64_t volume(const Extents& size, int first = 0) {
  int64_t count = 1;
  for (int dim = first; dim < kBlockRank; ++dim) count *= size[dim];
  return count;
}

/// The dimension that `problem.axes[axis]` is.
inline int block_dim(const ResizeProblem& problem, int axis) {
  return kInnerDim - static_cast<int>(problem.axes.size()) + axis;
}

/// A problem as slabs of one block each. Strides are in bytes.
struct BlockShape {
  Slabs slabs;
  Extents in_size{1, 1, 1, 1, 1};
  Extents out_size{1, 1, 1, 1, 1};
  Extents in_stride{};
  Extents out_stride{};

  explicit BlockShape(const ResizeProblem& problem) {
    const auto place = [&](int dim, const Dim& source, int64_t outputs) {
      const Dim bytes = problem.with_byte_strides(source);
      in_size[dim] = bytes.size;
      out_size[dim] = outputs;
      in_stride[dim] = bytes.in_stride;
      out_stride[dim] = bytes.out_stride;
    };
    for (const Dim& dim : problem.outer) {
      &dim == &problem.outer.back() ? place(0, dim, dim.size)
                                    : slabs.append(problem.with_byte_strides(dim));
    }
    for (int i = 0; i < std::ssize(problem.axes); ++i) {
      const ResizedAxis& axis = problem.axes[i];
      place(block_dim(problem, i), {axis.in_size, axis.in_stride, axis.out_stride},
            axis.out_size());
    }
    place(kInnerDim, problem.inner, problem.inner.size);
  }
};

}  // namespace tenscale::detail
