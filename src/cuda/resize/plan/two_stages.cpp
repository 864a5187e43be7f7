#include "cuda/resize/plan/two_stages.h"

#include <algorithm>
#include <utility>

#include "cuda/resize/plan/estimates.h"
#include "cuda/resize/plan/roles.h"

namespace tenscale::detail::cuda {
namespace {

bool can_be_cut(const ResizeProblem& problem, const KernelPlan& plan) {
  const bool is_float =
      problem.arithmetic == Arithmetic::kFloat || plan.format() == Format::kFloat64;
  return problem.axes.size() > 1 && problem.ending.kind == Ending::Kind::kStore &&
         problem.arithmetic != Arithmetic::kCopy && is_float;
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
  const bool has_long_sum = problem.has_long_sum() && problem.arithmetic == Arithmetic::kDouble &&
                            problem.axes.size() > 1 && !problem.ending.compares();
  const bool is_required = problem.between_type.has_value() || has_long_sum;
  if (!is_required && !(tuning.has_two_stages.value_or(!is_small) && can_be_cut(problem, plan))) {
    return std::nullopt;
  }
  std::vector<int> order = axes_in(plan.order, problem, roles_of(problem));
  if (is_required) {
    std::ranges::sort(order, {}, [&](int number) {
      const ResizedAxis& axis = problem.axes[number];
      return std::pair(problem.between_type ? axis.pass : -axis.whole.width, number);
    });
  }
  const bool fits_floats = fits_float(problem.in_type) && fits_float(problem.out_type);
  const DType between_type =
      problem.between_type.value_or(fits_floats ? DType::kFloat32 : DType::kFloat64);
  const ResizedAxis& first_axis = problem.axes[order[0]];
  const Dim outermost = problem.outer.empty() ? Dim{} : problem.outer[0];
  const int64_t lines =
      problem.in_bytes() / size_of(problem.in_type) / first_axis.in_size / outermost.size;
  const int64_t line_bytes = first_axis.out_size() * size_of(between_type);
  // One large sample may take scratch memory in proportion, because wide filters on three axes are
  // hundreds of times as slow in one stage.
  const double most_bytes =
      std::max(256.0 * (1 << 20), 2 * problem.moved_bytes() / static_cast<double>(outermost.size));
  if (!is_required && static_cast<double>(lines) * static_cast<double>(line_bytes) > most_bytes)
    return std::nullopt;
  const int64_t entry_bytes = lines * line_bytes;
  const int64_t per_round =
      even_piece(outermost.size, std::max<int64_t>(tuning.round_bytes / entry_bytes, 1));
  const bool gains =
      !tuning.kernel && gains_from_two_stages(plan, problem.moved_bytes(), per_round * entry_bytes,
                                              ceil_div(outermost.size, per_round));
  if (!is_required && !tuning.has_two_stages.value_or(gains)) return std::nullopt;

  TwoStages stages{.first = {problem.in_type, between_type, problem.arithmetic},
                   .second = {between_type, problem.out_type, problem.arithmetic},
                   .second_order = order[1] > order.back() ? kColumnsFirst : kColumnsLast,
                   .scratch_bytes = per_round * entry_bytes,
                   .outermost = problem.with_byte_strides(outermost),
                   .per_round = per_round};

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
    if (number == 0) dim.size = per_round;
    dims.add(dim, true, true);
  }
  for (ResizeProblem* stage : {&stages.first, &stages.second}) {
    if (fits_floats && !stage->has_long_sum()) stage->arithmetic = Arithmetic::kFloat;
  }
  stages.first.set_other_dims(std::move(dims.first));
  stages.second.set_other_dims(std::move(dims.second));
  return stages;
}

}  // namespace tenscale::detail::cuda
