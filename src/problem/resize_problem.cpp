#include "problem/resize_problem.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

namespace tenscale::detail {
namespace {

bool is_inside(const Dim& dim, const ResizedAxis& axis) {
  if (axis.out_size() == 1 && axis.in_size == 1) return true;
  // Where the two layouts differ, it is the smaller tensor that should be transposed.
  constexpr int64_t kManyChannels = 16;
  const bool follows_input =
      axis.whole.growth() < 0.5 && dim.in_stride == 1 && dim.size >= kManyChannels;
  if (axis.out_size() > 1 && !follows_input)
    return std::abs(dim.out_stride) < std::abs(axis.out_stride);
  return std::abs(dim.in_stride) < std::abs(axis.in_stride);
}

}  // namespace

std::vector<Dim> merged(std::vector<Dim> dims) {
  std::erase_if(dims, [](const Dim& dim) { return dim.size == 1; });
  std::sort(dims.begin(), dims.end(), [](const Dim& a, const Dim& b) {
    return std::abs(a.out_stride) > std::abs(b.out_stride);
  });
  std::vector<Dim> result;
  for (const Dim& dim : dims) {
    if (!result.empty() && result.back().in_stride == dim.size * dim.in_stride &&
        result.back().out_stride == dim.size * dim.out_stride) {
      result.back() = {result.back().size * dim.size, dim.in_stride, dim.out_stride};
    } else {
      result.push_back(dim);
    }
  }
  return result;
}

void ResizeProblem::set_other_dims(std::vector<Dim> dims) {
  outer = merged(std::move(dims));
  if (!outer.empty() && outer.back().size <= kMaxLength && is_inside(outer.back(), axes.back())) {
    inner = outer.back();
    outer.pop_back();
  }
}

}  // namespace tenscale::detail
