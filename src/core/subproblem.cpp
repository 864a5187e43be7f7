// Reduces any layout to outer dimensions, resized axes and one inner dimension.
#include <algorithm>
#include <utility>

#include "base/dtype.h"
#include "core/resize_task.h"

namespace tenscale::detail {

Arithmetic arithmetic_of(const ResizeTask& task) {
  const bool has_long_sum = std::any_of(task.axes.begin(), task.axes.end(), [](const auto& axis) {
    return axis.map.profile().width > kLongSum;
  });
  const DType from = task.source.dtype;
  const bool compares = task.ending.compares();
  const DType to = compares ? DType::kFloat32 : task.destination.dtype;
  if (task.picks() && from == to && !compares) return Arithmetic::kCopy;
  if (task.is_fixed_point) return Arithmetic::kFixedPoint;
  return fits_float(from) && fits_float(to) && !has_long_sum ? Arithmetic::kFloat
                                                             : Arithmetic::kDouble;
}

std::vector<Span> all_outputs(const ResizeTask& task) {
  std::vector<Span> outputs;
  outputs.reserve(task.axes.size());
  for (const TaskAxis& axis : task.axes) outputs.push_back(axis.outputs);
  return outputs;
}

Subproblem make_subproblem(const ResizeTask& task, const std::vector<Span>& outputs) {
  const Layout& source = task.source;
  const Layout& destination = task.destination;
  Subproblem part;
  ResizeProblem& problem = part.problem;
  problem.in_type = source.dtype;
  problem.out_type = destination.dtype;
  problem.arithmetic = arithmetic_of(task);
  problem.ending = task.ending;

  std::vector<Dim> dims;
  for (std::size_t d = 0; d < source.shape.size(); ++d) {
    dims.push_back({source.shape[d], source.strides[d], destination.strides[d]});
  }
  const bool is_copy = std::all_of(task.axes.begin(), task.axes.end(),
                                   [](const auto& axis) { return axis.map.profile().is_identity; });
  for (std::size_t i = 0; i < task.axes.size(); ++i) {
    const AxisMap& map = task.axes[i].map;
    Dim& dim = dims[task.axes[i].index];
    Span inputs = outputs[i];
    int64_t first_output = outputs[i].begin;
    // An axis that changes nothing is an ordinary dimension, but a problem needs one resized axis.
    if (map.profile().is_identity && !(is_copy && i == 0)) {
      dim.size = inputs.size();
    } else {
      Taps taps = map.taps(outputs[i]);
      const bool takes_all = outputs[i].size() == map.profile().out_size || taps.total_count() == 0;
      inputs = takes_all ? task.axes[i].inputs : taps.source({0, taps.rows()});
      if (task.votes) {
        for (int32_t& centre : part.centres.emplace_back(map.centres(outputs[i], taps))) {
          centre = static_cast<int32_t>(std::max<int64_t>(centre - inputs.begin, 0));
        }
      }
      if (inputs.begin != 0) taps.shift_inputs(-inputs.begin);
      ResizedAxis& axis = problem.axes.emplace_back(
          ResizedAxis{map.profile(), std::move(taps), inputs.size(), dim.in_stride, dim.out_stride,
                      task.axes[i].fixed_point, task.axes[i].pass});
      // Kernels march forwards through the input, so a mirrored axis is written from its end.
      if (map.profile().descends) {
        axis.taps = axis.taps.reversed();
        if (task.votes) std::ranges::reverse(part.centres.back());
        axis.out_stride = -dim.out_stride;
        first_output = outputs[i].end - 1;
      }
      dim.size = 1;
    }
    part.source_offset +=
        (inputs.begin - task.axes[i].inputs.begin) * dim.in_stride * size_of(source.dtype);
    part.destination_offset +=
        (first_output - task.axes[i].outputs.begin) * dim.out_stride * size_of(destination.dtype);
  }

  if (problem.axes.size() == 2) problem.between_type = task.between_type;
  problem.set_other_dims(std::move(dims));
  return part;
}

std::optional<FormulaProblem> formula_problem(const ResizeTask& task, Direction direction) {
  const auto changes = [](const TaskAxis& axis) { return !axis.map.profile().is_identity; };
  if (std::ranges::count_if(task.axes, changes) != 1 || task.is_fixed_point || task.votes ||
      task.between_type || task.ending.compares()) {
    return std::nullopt;
  }
  const TaskAxis& axis = *std::ranges::find_if(task.axes, changes);
  const Rule& rule = axis.map.rule();
  const auto holds_what_it_makes = [&](const TaskAxis& other) {
    return &other == &axis || other.inputs == other.outputs;
  };
  if (!rule.formula || !std::ranges::all_of(task.axes, holds_what_it_makes)) return std::nullopt;
  std::vector<Dim> dims;
  for (int64_t d = 0; d < std::ssize(task.source.shape); ++d) {
    if (d != axis.index)
      dims.push_back({task.source.shape[d], task.source.strides[d], task.destination.strides[d]});
  }
  const AxisProfile& whole = axis.map.profile();
  const bool is_forward = direction == Direction::kForward;
  const int64_t in_size = is_forward ? whole.in_size : whole.out_size;
  return FormulaProblem{task.source.dtype,
                        task.destination.dtype,
                        arithmetic_of(task),
                        direction,
                        *rule.formula,
                        in_size,
                        is_forward ? whole.out_size : whole.in_size,
                        std::min(rule.width, static_cast<double>(in_size)),
                        axis.inputs,
                        axis.outputs,
                        task.source.strides[axis.index],
                        task.destination.strides[axis.index],
                        Slabs(merged(std::move(dims)))};
}

}  // namespace tenscale::detail
