#include "cuda/plan/two_stages.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "cuda/plan/estimates.h"
#include "cuda/plan/roles.h"

namespace tenscale::detail::cuda {
namespace {

bool can_be_cut(const ResizeProblem& problem, const KernelPlan& plan) {
  const bool is_float =
      problem.arithmetic == Arithmetic::kFloat || plan.format() == Format::kFloat64;
  return problem.axes.size() > 1 && problem.final_step.kind == FinalStep::Kind::kStore &&
         problem.arithmetic != Arithmetic::kCopy && is_float && plan.sums.total_shift() == 0;
}

/// Lays the scratch memory out densely, in the order of the problem's dimensions. Each of them
/// becomes one for each stage.
struct StageDims {
  std::vector<Dim> first;
  std::vector<Dim> second;
  int64_t elements = 1;

  /// From the innermost on. Returns the stride in the scratch memory.
  int64_t add(const Dim& dim, bool is_in_first, bool is_in_second) {
    if (is_in_first) first.push_back({dim.size, dim.in_stride, elements});
    if (is_in_second) second.push_back({dim.size, elements, dim.out_stride});
    return std::exchange(elements, elements * dim.size);
  }
};

}  // namespace

std::optional<TwoStages> two_stages(const ResizeProblem& problem, const KernelPlan& plan,
                                    const Tuning& tuning) {
  const bool is_small = problem.moved_bytes() < kLeastBytesToChoose;
  if (!tuning.has_two_stages.value_or(!is_small) || !can_be_cut(problem, plan)) return std::nullopt;
  const std::vector<int> order = axes_in(plan.sums.order, problem, roles_of(problem));
  const DType sum_type =
      problem.arithmetic == Arithmetic::kDouble ? DType::kFloat64 : DType::kFloat32;
  const ResizedAxis& first_axis = problem.axes[order[0]];
  const int64_t lines = problem.in_bytes() / size_of(problem.in_type) / first_axis.in_size;
  const double between_bytes =
      static_cast<double>(lines) * static_cast<double>(first_axis.out_size() * size_of(sum_type));
  const auto entries = static_cast<double>(problem.outer.empty() ? 1 : problem.outer[0].size);
  const double rounds =
      std::min(std::ceil(between_bytes / static_cast<double>(tuning.round_bytes)), entries);
  const bool gains =
      !tuning.kernel && gains_from_two_stages(plan, problem.moved_bytes(), between_bytes, rounds);
  constexpr double kMostBytes = 256 << 20;
  if (!tuning.has_two_stages.value_or(gains) || between_bytes / entries > kMostBytes) {
    return std::nullopt;
  }

  TwoStages stages{{problem.in_type, sum_type, problem.arithmetic},
                   {sum_type, problem.out_type, problem.arithmetic},
                   order[1] > order.back() ? kColumnsFirst : kColumnsLast};

  StageDims dims;
  dims.add(problem.inner, true, true);
  for (int64_t number = std::ssize(problem.axes) - 1; number >= 0; --number) {
    ResizedAxis axis = problem.axes[number];
    const bool is_first = number == order[0];
    const Dim dim{is_first ? axis.out_size() : axis.in_size, axis.in_stride, axis.out_stride};
    (is_first ? axis.out_stride : axis.in_stride) = dims.add(dim, !is_first, is_first);
    std::vector<ResizedAxis>& axes = (is_first ? stages.first : stages.second).axes;
    axes.insert(axes.begin(), std::move(axis));
  }
  for (int64_t number = std::ssize(problem.outer) - 1; number >= 0; --number) {
    Dim dim = problem.outer[number];
    if (number == 0) {
      const int64_t fitting = tuning.round_bytes / (dims.elements * size_of(sum_type));
      stages.outermost = problem.with_byte_strides(dim);
      dim.size = stages.per_round = even_piece(dim.size, std::max<int64_t>(fitting, 1));
    }
    dims.add(dim, true, true);
  }
  stages.scratch_bytes = dims.elements * size_of(sum_type);
  stages.first.set_other_dims(std::move(dims.first));
  stages.second.set_other_dims(std::move(dims.second));
  return stages;
}

}  // namespace tenscale::detail::cuda
