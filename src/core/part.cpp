// Reduces any layout to outer dimensions, resized axes and one inner dimension.
#include <algorithm>
#include <utility>

#include "base/dtype.h"
#include "core/resize_task.h"
#include "core/taps_cache.h"

namespace tenscale::detail {

Arithmetic arithmetic_of(const ResizeTask& task) {
  const bool has_long_sum = std::any_of(task.axes.begin(), task.axes.end(), [](const auto& axis) {
    return axis.map.profile().width > kLongSum;
  });
  const DType from = task.source.dtype;
  const bool compares = task.final_step.compares();
  const DType to = compares ? DType::kFloat32 : task.destination.dtype;
  if (task.final_step.kind == FinalStep::Kind::kVote) return Arithmetic::kDouble;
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

Part make_part(const ResizeTask& task, const std::vector<Span>& outputs) {
  const Layout& source = task.source;
  const Layout& destination = task.destination;
  Part part;
  ResizeProblem& problem = part.problem;
  problem.in_type = source.dtype;
  problem.out_type = destination.dtype;
  problem.arithmetic = arithmetic_of(task);
  problem.final_step = task.final_step;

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
      Taps taps = cached_taps(task.axes[i], outputs[i]);
      const bool takes_all = outputs[i] == task.axes[i].outputs || taps.total_count() == 0;
      inputs = takes_all ? task.axes[i].inputs : taps.source({0, taps.rows()});
      std::vector<int32_t> centre_taps;
      if (task.final_step.kind == FinalStep::Kind::kVote) {
        centre_taps = map.centre_taps(outputs[i], taps);
      }
      if (inputs.begin != 0) taps.shift_inputs(-inputs.begin);
      ResizedAxis& axis = problem.axes.emplace_back(
          ResizedAxis{map.profile(), std::move(taps), inputs.size(), dim.in_stride, dim.out_stride,
                      task.axes[i].fixed_point, task.axes[i].pass, std::move(centre_taps)});
      // Kernels march forwards through the input, so a mirrored axis is written from its end.
      if (map.profile().descends) {
        axis.taps = axis.taps.reversed();
        std::ranges::reverse(axis.centre_taps);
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

}  // namespace tenscale::detail
