// A checked resize call, and its reduction to problems for the back ends.
#pragma once

#include <algorithm>
#include <optional>
#include <string_view>
#include <vector>

#include "methods/family.h"
#include "problem/formula_problem.h"
#include "taps/axis_map.h"
#include "tenscale/resize.h"

namespace tenscale::detail {

struct TaskAxis {
  /// Its number in the shape.
  int64_t index;
  AxisMap map;
  /// The parts of the whole axis that the two tensors hold.
  Span inputs;
  Span outputs;
  FixedPoint fixed_point{};
  /// Its place in the order of a library's integer scheme.
  int pass = 0;
};

struct ResizeTask {
  Layout source;
  Layout destination;
  /// Outermost in memory first.
  std::vector<TaskAxis> axes;
  bool is_fixed_point = false;
  /// As in ResizeProblem.
  std::optional<DType> between_type{};
  Ending ending{};
  /// The tensors hold labels, and each output is a vote.
  bool votes = false;

  /// Whether every output is a copy of one input.
  [[nodiscard]] bool picks() const {
    return std::all_of(axes.begin(), axes.end(),
                       [](const TaskAxis& axis) { return axis.map.profile().picks; });
  }
};

/// The names that errors use for the two tensors.
std::string_view source_name(Direction direction);
std::string_view destination_name(Direction direction);

/// The shapes of the arrays that two tensors are windows of.
struct WholeShapes {
  Dims source;
  Dims destination;
};

/// Has each method make its axis's rule, for a call that has been checked. Of the task it reads
/// only the two types, and it leaves the axes in the order of their passes.
void add_axes(ResizeTask& task, const Dims& from, const Dims& to, const Dims& axes,
              const ResizeOptions& options, Direction direction);

/// Checks the whole call, and adds the axes.
ResizeTask make_task(const Layout& source, const Layout& destination, const ResizeOptions& options,
                     Direction direction, const WholeShapes* whole = nullptr);

/// The problem that computes one window of a task's result.
struct Subproblem {
  ResizeProblem problem;
  /// In bytes, from the whole tensors' addresses to the problem's.
  int64_t source_offset = 0;
  int64_t destination_offset = 0;
  /// Only if the task votes: for each of the problem's axes, as in LabelAxis.
  std::vector<std::vector<int32_t>> centres{};
};

/// `outputs` has one range for each of `task.axes`. The result must not be empty.
Subproblem make_subproblem(const ResizeTask& task, const std::vector<Span>& outputs);

/// None unless exactly one axis changes, by a formula, and the sums are only stored.
std::optional<FormulaProblem> formula_problem(const ResizeTask& task, Direction direction);

Arithmetic arithmetic_of(const ResizeTask& task);

/// The ranges that cover the destination.
std::vector<Span> all_outputs(const ResizeTask& task);

}  // namespace tenscale::detail
