#include "core/resize_task.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <utility>

#include "base/dtype.h"
#include "base/message.h"
#include "core/layout.h"
#include "methods/family.h"

namespace tenscale {
namespace detail {
namespace {

const MethodSpec& method_for(const ResizeOptions& options, std::size_t axis) {
  return MethodSpec::of(options.methods[options.methods.size() == 1 ? 0 : axis]);
}

void check_list_lengths(const ResizeOptions& options) {
  const std::size_t count = options.axes.size();
  if (options.methods.size() != 1 && options.methods.size() != count) {
    refuse("method has ", options.methods.size(), " entries; give one, or one for each of the ",
           count, " axes");
  }
  if (!options.scale.empty() && options.scale.size() != count) {
    refuse("scale is ", options.scale, "; it must have one entry for each of the ", count, " axes");
  }
  if (!options.box.empty() && options.box.size() != count) {
    refuse("box has ", options.box.size(), " entries; give one (start, stop) for each of the ",
           count, " axes");
  }
}

Box checked_box(const MethodSpec& method, Box box, int64_t in_size) {
  if (!method.family->takes_box) {
    refuse("box was given, but method '", method.text, "' defines none; slice the input instead");
  }
  if (box.start >= 0 && box.start < box.stop && box.stop <= static_cast<double>(in_size))
    return box;
  refuse("box is (", box.start, ", ", box.stop, "); it needs 0 <= start < stop <= ", in_size);
}

Dims scaled_sizes(const Dims& shape, const Dims& axes, const ResizeOptions& options) {
  Dims sizes;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const double scale = options.scale[i];
    if (!(scale > 0) || !std::isfinite(scale)) {
      refuse("scale is ", options.scale, "; each entry must be positive and finite");
    }
    const double size = method_for(options, i).family->scaled_size(shape[axes[i]], scale);
    if (size < 1 || size > kMaxLength) {
      refuse("scale ", scale, " turns length ", shape[axes[i]], " into ", size,
             "; the result must lie in [1, ", kMaxLength, "]");
    }
    sizes.push_back(static_cast<int64_t>(size));
  }
  return sizes;
}

void check_not_empty(const Dims& shape, const Dims& axes) {
  for (const int64_t axis : axes) {
    if (shape[axis] > 0) continue;
    refuse("axis ", axis, " of shape ", shape, " is empty; a resized axis needs an entry");
  }
}

/// Whether axis `a` lies outside axis `b` in memory. The stride of an axis of length 1 is
/// arbitrary, so the source is asked next, and then the order in the shape.
bool is_outside(const ResizeTask& task, int64_t a, int64_t b) {
  for (const Layout* layout : {&task.destination, &task.source}) {
    const int64_t stride_a = layout->shape[a] > 1 ? std::abs(layout->strides[a]) : 0;
    const int64_t stride_b = layout->shape[b] > 1 ? std::abs(layout->strides[b]) : 0;
    if (stride_a != 0 && stride_b != 0 && stride_a != stride_b) return stride_a > stride_b;
  }
  return a < b;
}

void check_types(const ResizeTask& task, Direction direction) {
  const DType from = task.source.dtype;
  const DType to = task.destination.dtype;
  if (to == DType::kBool && from != DType::kBool) {
    refuse<TypeError>(destination_name(direction), " is bool, which needs a bool input, not ",
                      name_of(from));
  }
  const auto picks = [](const TaskAxis& axis) { return axis.map.profile().picks; };
  if (to == DType::kBool && !std::all_of(task.axes.begin(), task.axes.end(), picks)) {
    refuse<TypeError>(source_name(direction),
                      " is bool, which only a forward nearest resize can keep; use a nearest "
                      "method, or ask for a float result");
  }
}

}  // namespace

std::string_view source_name(Direction direction) {
  return direction == Direction::kForward ? "input" : "grad_output";
}

std::string_view destination_name(Direction direction) {
  return direction == Direction::kForward ? "out" : "grad_input";
}

ResizeTask make_task(const Layout& source, const Layout& destination, const ResizeOptions& options,
                     Direction direction) {
  ResizeTask task{checked_input(source_name(direction), source),
                  checked_output(destination_name(direction), destination, source),
                  {}};
  const Dims axes = checked_axes(options.axes, source.shape);
  check_other_axes_match(destination_name(direction), destination.shape, source.shape, axes);
  const Dims& in_shape = direction == Direction::kForward ? source.shape : destination.shape;
  const Dims& out_shape = direction == Direction::kForward ? destination.shape : source.shape;
  Dims sizes;
  if (options.scale.empty()) {
    for (const int64_t axis : axes) sizes.push_back(out_shape[axis]);
  }
  if (const Dims expected = resized_shape(in_shape, options, sizes); expected != out_shape) {
    refuse("scale ", options.scale, " turns shape ", in_shape, " into ", expected, ", not ",
           out_shape);
  }

  for (std::size_t i = 0; i < axes.size(); ++i) {
    const MethodSpec& method = method_for(options, i);
    AxisRequest request{
        .in_size = in_shape[axes[i]],
        .out_size = out_shape[axes[i]],
        .is_float64 = source.dtype == DType::kFloat64 || destination.dtype == DType::kFloat64,
        .all_unchanged = in_shape == out_shape};
    if (!options.scale.empty()) request.scale = options.scale[i];
    if (!options.box.empty()) request.box = checked_box(method, options.box[i], request.in_size);
    AxisMap map(method.family->make_rule(method, request), request.in_size, request.out_size,
                direction);
    const auto place = std::find_if(task.axes.begin(), task.axes.end(), [&](const TaskAxis& other) {
      return is_outside(task, axes[i], other.index);
    });
    task.axes.insert(place, {axes[i], std::move(map)});
  }
  check_types(task, direction);
  return task;
}

}  // namespace detail

Dims resized_shape(const Dims& input_shape, const ResizeOptions& options, const Dims& size) {
  detail::check_shape("input", input_shape);
  const Dims axes = detail::checked_axes(options.axes, input_shape);
  detail::check_not_empty(input_shape, axes);
  detail::check_list_lengths(options);
  if (size.empty() == options.scale.empty()) {
    detail::refuse(size.empty() ? "neither size nor scale was" : "both size and scale were",
                   " given; give exactly one");
  }
  return detail::with_sizes(input_shape, axes,
                            size.empty() ? detail::scaled_sizes(input_shape, axes, options) : size);
}

}  // namespace tenscale
