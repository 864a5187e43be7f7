#include "core/window.h"

#include <algorithm>
#include <numeric>

#include "base/message.h"
#include "core/layout.h"
#include "core/operation.h"

namespace tenscale {
namespace {

using namespace detail;  // NOLINT(google-build-using-namespace)

void check_window(const Window& window) {
  if (window.size.size() != window.input_size.size() ||
      window.ranges.size() != window.size.size()) {
    refuse("input_size is ", window.input_size, ", size is ", window.size, " and window has ",
           window.ranges.size(), " ranges; each needs one entry for each resized axis");
  }
  for (std::size_t i = 0; i < window.size.size(); ++i) {
    const auto [begin, end] = window.ranges[i];
    if (begin >= 0 && begin < end && end <= window.size[i]) continue;
    refuse("window has the range [", begin, ", ", end, "); it must be a part of [0, ",
           window.size[i], ") that is not empty");
  }
}

/// The inputs of the two ends of a window bound those of the rest.
void widen_to_inputs(const AxisMap& map, Range outputs, Range& inputs) {
  const auto end_rows = static_cast<int64_t>(std::clamp(0x1p16 / map.profile().width, 1.0, 1024.0));
  const int64_t rows = std::min(end_rows, outputs.end - outputs.begin);
  for (const int64_t first : {outputs.begin, outputs.end - rows}) {
    // If these outputs lie outside the input, those between the ends may reach its edges.
    const Span otherwise{0, rows < outputs.end - outputs.begin ? map.profile().in_size : 1};
    const Span read = map.source({first, first + rows}).value_or(otherwise);
    inputs = {std::min(inputs.begin, read.begin), std::max(inputs.end, read.end)};
    if (rows == outputs.end - outputs.begin) return;
  }
}

}  // namespace

std::vector<Range> source_window(const Window& window, const ResizeOptions& options) {
  check_window(window);
  const int64_t count = std::ssize(window.size);
  std::vector<Range> inputs(count, {kMaxLength, 0});
  // Coordinates round differently for each of these types, and by an axis's place in the shape.
  for (const auto& [type, reversed] : {std::pair(DType::kFloat32, false),
                                       {DType::kFloat32, true},
                                       {DType::kFloat64, false},
                                       {DType::kUInt16, false},
                                       {DType::kUInt8, false}}) {
    ResizeOptions placed = options;
    placed.axes.resize(count);
    std::iota(placed.axes.begin(), placed.axes.end(), 0);
    Layout from{type, window.input_size};
    Layout to{type, window.size};
    for (Dims* list : {&placed.axes, &from.shape, &to.shape}) {
      if (reversed) std::reverse(list->begin(), list->end());
    }
    for (const TaskAxis& axis : make_task(from, to, placed, Direction::kForward).axes) {
      const int64_t i = placed.axes[axis.index];
      widen_to_inputs(axis.map, window.ranges[i], inputs[i]);
    }
  }
  return inputs;
}

ResizeTask detail::make_window_task(const Layout& block, const Layout& output, const Window& window,
                                    const ResizeOptions& options) {
  const std::vector<Range> inputs = source_window(window, options);
  const Dims axes = checked_axes(options.axes, block.shape);
  const auto check = [&](std::string_view name, const Dims& shape,
                         const std::vector<Range>& ranges) {
    Dims lengths;
    for (const Range& range : ranges) lengths.push_back(range.end - range.begin);
    const Dims expected = with_sizes(block.shape, axes, lengths);
    if (shape != expected) refuse(name, " has shape ", shape, "; this window needs ", expected);
  };
  check("block", block.shape, inputs);
  check("out", output.shape, window.ranges);

  const WholeShapes whole{with_sizes(block.shape, axes, window.input_size),
                          with_sizes(block.shape, axes, window.size)};
  ResizeTask task = make_task(block, output, options, Direction::kForward, &whole);
  for (TaskAxis& axis : task.axes) {
    const auto i = std::find(axes.begin(), axes.end(), axis.index) - axes.begin();
    axis.inputs = {inputs[i].begin, inputs[i].end};
    axis.outputs = {window.ranges[i].begin, window.ranges[i].end};
  }
  return task;
}

void resize_window(const ConstView& block, const View& output, const Window& window,
                   const ResizeOptions& options, const Context& context) {
  make_operation(make_window_task(block.layout, output.layout, window, options),
                 Direction::kForward)
      ->run({block.data, output.data}, context);
}

}  // namespace tenscale
