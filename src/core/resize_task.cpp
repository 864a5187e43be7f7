#include "core/resize_task.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <utility>

#include "base/dtype.h"
#include "base/message.h"
#include "core/layout.h"
#include "methods/family.h"
#include "taps/combined_rules.h"

namespace tenscale {
namespace detail {
namespace {

const MethodSpec& method_for(const ResizeOptions& options, std::size_t axis) {
  return MethodSpec::of(options.methods[options.methods.size() == 1 ? 0 : axis]);
}

void check_lists(const ResizeOptions& options) {
  const std::size_t count = options.axes.size();
  if (options.methods.size() != 1 && options.methods.size() != count) {
    refuse("method has ", options.methods.size(), " entries; give one, or one for each of the ",
           count, " axes");
  }
  if (!options.scale.empty() && options.scale.size() != count) {
    refuse("scale is ", options.scale, "; it must have one entry for each of the ", count, " axes");
  }
  for (const double scale : options.scale) {
    if (scale > 0 && std::isfinite(scale)) continue;
    refuse("scale is ", options.scale, "; each entry must be positive and finite");
  }
  if (!options.box.empty() && options.box.size() != count) {
    refuse("box has ", options.box.size(), " entries; give one (start, stop) for each of the ",
           count, " axes");
  }
}

Box checked_box(const MethodSpec& method, Box box, int64_t in_size) {
  if (method.family->boxes == Boxes::kNone) {
    refuse("box was given, but method '", method.text, "' defines none; slice the input instead");
  }
  if (method.family->boxes == Boxes::kAscending) {
    if (box.start < box.stop && std::max(-box.start, box.stop) <= 0x1p31 &&
        box.stop - box.start <= 0x1p31)
      return box;
    refuse("box is (", box.start, ", ", box.stop,
           "); it needs start < stop, and a length and ends within 2^31");
  }
  if (method.family->boxes == Boxes::kAnywhere) {
    if (std::abs(box.start) <= 0x1p40 && std::abs(box.stop) <= 0x1p40) return box;
    refuse("box is (", box.start, ", ", box.stop, "); it must be finite, and within 2^40 of zero");
  }
  if (box.start >= 0 && box.start < box.stop && box.stop <= static_cast<double>(in_size)) {
    return box;
  }
  refuse("box is (", box.start, ", ", box.stop, "); it needs 0 <= start < stop <= ", in_size);
}

/// A scale that sets no size is bounded by nothing else. Within these limits coordinates fit an
/// int64, and a widened filter stays in proportion to the axis.
void check_sampling_scale(double scale, int64_t in_size) {
  const double least = 1 / static_cast<double>(std::min(1024 * in_size, kMaxLength));
  if (scale >= least && scale <= kMaxLength) return;
  refuse("scale is ", scale, "; for length ", in_size, " it must lie in [", least, ", ", kMaxLength,
         "]");
}

Dims scaled_sizes(const Dims& shape, const Dims& axes, const ResizeOptions& options) {
  Dims sizes;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const double scale = options.scale[i];
    const double size = method_for(options, i).family->scaled_size(shape[axes[i]], scale);
    if (size < 1 || size > kMaxLength) {
      refuse("scale ", scale, " turns length ", shape[axes[i]], " into ", size,
             "; the result must lie in [1, ", kMaxLength, "]");
    }
    sizes.push_back(static_cast<int64_t>(size));
  }
  return sizes;
}

/// In the order of the shape.
std::vector<AxisCall> axis_calls(const Dims& in_shape, const Dims& out_shape, const Dims& axes,
                                 const ResizeOptions& options, DType from, DType to) {
  AxisRequest shared{
      .is_float64 = from == DType::kFloat64 || to == DType::kFloat64,
      .exceeds_float32 = !fits_float(from) || !fits_float(to),
      .is_uint16 = from == DType::kUInt16 && to == DType::kUInt16,
      .is_integer = from < DType::kFloat16,
      .all_unchanged = in_shape == out_shape,
      .axis_count = std::ssize(axes),
      .channels = element_count(std::span(in_shape).subspan(std::ranges::max(axes) + 1))};
  for (std::size_t i = 0; i < axes.size(); ++i) {
    shared.any_grows |=
        options.scale.empty() ? out_shape[axes[i]] > in_shape[axes[i]] : options.scale[i] > 1;
  }
  std::vector<AxisCall> calls;
  calls.reserve(axes.size());
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const MethodSpec& method = method_for(options, i);
    AxisRequest request = shared;
    request.is_last_axis = axes[i] == std::ranges::max(axes);
    request.in_size = in_shape[axes[i]];
    request.out_size = out_shape[axes[i]];
    if (!options.scale.empty()) request.scale = options.scale[i];
    if (request.scale && !options.scale_sets_size) {
      check_sampling_scale(*request.scale, request.in_size);
    }
    if (!options.box.empty()) request.box = checked_box(method, options.box[i], request.in_size);
    calls.push_back({axes[i], &method, request});
  }
  std::sort(calls.begin(), calls.end(),
            [](const auto& a, const auto& b) { return a.index < b.index; });
  return calls;
}

/// The shapes after the first resize and after the crop, and what that keeps of each axis.
struct Chain {
  Dims via;
  Dims cropped;
  std::vector<Span> kept;

  Chain(const Dims& shape, const Dims& axes, const ResizeOptions& options)
      : via(shape), kept(shape.size()) {
    if (!options.box.empty() || !options.scale.empty()) {
      refuse("via or crop was given with a box or a scale; give a size, and no box");
    }
    const Dims& lengths = options.via;
    if (!lengths.empty() && (lengths.size() != axes.size() || std::ranges::min(lengths) < 1 ||
                             std::ranges::max(lengths) > kMaxLength)) {
      refuse("via is ", lengths, "; it needs a positive length for each of the ", axes.size(),
             " axes");
    }
    if (!options.crop.empty() && options.crop.size() != axes.size()) {
      refuse("crop has ", options.crop.size(), " entries; give one (start, stop) for each of the ",
             axes.size(), " axes");
    }
    for (std::size_t i = 0; i < lengths.size(); ++i) via[axes[i]] = lengths[i];
    cropped = via;
    for (std::size_t i = 0; i < axes.size(); ++i) {
      const int64_t length = via[axes[i]];
      const auto [begin, end] = options.crop.empty() ? Range{0, length} : options.crop[i];
      if (begin < 0 || begin >= end || end > length) {
        refuse("crop is (", begin, ", ", end, "); it needs 0 <= start < stop <= ", length);
      }
      kept[axes[i]] = {begin, end};
      cropped[axes[i]] = end - begin;
    }
  }
};

/// A family's integer schemes apply only forward, from one type to itself, and if every axis uses
/// that family. Null otherwise.
const Family* family_with_scheme(const ResizeTask& task, const std::vector<AxisCall>& calls,
                                 Direction direction, DType type) {
  const Family* family = calls[0].method->family;
  const auto is_same = [&](const AxisCall& call) { return call.method->family == family; };
  const bool applies = direction == Direction::kForward && task.source.dtype == type &&
                       task.destination.dtype == type && std::ranges::all_of(calls, is_same);
  return applies ? family : nullptr;
}

/// Outermost first. A window's own lengths may be 1, which hides the order of the whole arrays.
void sort_by_memory_order(ResizeTask& task, const WholeShapes* whole) {
  const auto like = [](const Layout& model, Dims shape) {
    // Only the order matters, and the whole arrays may be larger than any memory.
    for (int64_t& length : shape) length = std::min<int64_t>(length, 2);
    return layout_like(model, shape);
  };
  const Layout source = whole != nullptr ? like(task.source, whole->source) : task.source;
  const Layout result = whole != nullptr ? like(source, whole->destination) : Layout{};
  const Layout* destination = whole != nullptr ? &result : &task.destination;
  // With axes of length 1 the comparison is no strict order, which std::sort would need.
  for (auto next = task.axes.begin(); next != task.axes.end(); ++next) {
    const auto is_inside = [&](const TaskAxis& other) {
      return is_outside(next->index, other.index, {&task.destination, destination, &source});
    };
    std::rotate(std::find_if(task.axes.begin(), next, is_inside), next, next + 1);
  }
}

void check_not_empty(const Dims& shape, const Dims& axes) {
  for (const int64_t axis : axes) {
    if (shape[axis] > 0) continue;
    refuse("axis ", axis, " of shape ", shape, " is empty; a resized axis needs an entry");
  }
}

void check_types(const ResizeTask& task, Direction direction) {
  const DType from = task.source.dtype;
  const DType to = task.destination.dtype;
  if (to == DType::kBool && from != DType::kBool) {
    refuse<TypeError>(destination_name(direction), " is bool, which needs a bool input, not ",
                      name_of(from));
  }
  if (to == DType::kBool && !task.picks()) {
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

void add_axes(ResizeTask& task, const Dims& from, const Dims& to, const Dims& axes,
              const ResizeOptions& options, Direction direction) {
  const bool is_forward = direction == Direction::kForward;
  const Dims& in_shape = is_forward ? from : to;
  const Dims& out_shape = is_forward ? to : from;
  const auto calls_between = [&](const Dims& before, const Dims& after) {
    return axis_calls(before, after, axes, options, task.source.dtype, task.destination.dtype);
  };
  task.axes.reserve(axes.size());
  const auto add = [&](int64_t index, Rule rule, FixedPoint fixed_point) {
    task.axes.push_back({index,
                         {std::move(rule), in_shape[index], out_shape[index], direction},
                         {0, from[index]},
                         {0, to[index]},
                         fixed_point,
                         static_cast<int>(task.axes.size())});
  };
  if (!options.via.empty() || !options.crop.empty()) {
    const Chain chain(in_shape, axes, options);
    const std::vector<AxisCall> firsts = calls_between(in_shape, chain.via);
    const std::vector<AxisCall> seconds = calls_between(chain.cropped, out_shape);
    for (std::size_t i = 0; i < axes.size(); ++i) {
      const int64_t index = firsts[i].index;
      add(index, product_rule(firsts[i].rule(), chain.kept[index], seconds[i].rule()), {});
    }
    return;
  }
  std::vector<AxisCall> calls = calls_between(in_shape, out_shape);
  if (const Family* family = family_with_scheme(task, calls, direction, DType::kUInt8);
      family != nullptr && family->byte_passes != nullptr) {
    for (BytePass& pass : family->byte_passes(calls)) {
      add(pass.index, std::move(pass.rule), pass.fixed_point);
    }
  }
  task.is_fixed_point = !task.axes.empty();
  if (task.is_fixed_point) return;
  if (const Family* family = family_with_scheme(task, calls, direction, DType::kUInt16);
      family != nullptr && family->first_uint16_pass != nullptr) {
    const std::optional<int64_t> first = family->first_uint16_pass(calls);
    if (first) task.between_type = DType::kUInt16;
    if (first == calls.back().index) std::ranges::reverse(calls);
  }
  for (const AxisCall& call : calls) {
    add(call.index, call.rule(), {});
  }
}

ResizeTask make_task(const Layout& source, const Layout& destination, const ResizeOptions& options,
                     Direction direction, const WholeShapes* whole) {
  ResizeTask task{checked_input(source_name(direction), source),
                  checked_output(destination_name(direction), destination, source),
                  {}};
  const Dims axes = checked_axes(options.axes, source.shape);
  check_other_axes_match(destination_name(direction), destination.shape, source.shape, axes);
  const Dims& from = whole != nullptr ? whole->source : source.shape;
  const Dims& to = whole != nullptr ? whole->destination : destination.shape;
  const Dims& in_shape = direction == Direction::kForward ? from : to;
  const Dims& out_shape = direction == Direction::kForward ? to : from;
  Dims sizes;
  if (options.scale.empty() || !options.scale_sets_size) {
    for (const int64_t axis : axes) sizes.push_back(out_shape[axis]);
  }
  if (const Dims expected = resized_shape(in_shape, options, sizes); expected != out_shape) {
    refuse("scale ", options.scale, " turns shape ", in_shape, " into ", expected, ", not ",
           out_shape);
  }

  add_axes(task, from, to, axes, options, direction);
  sort_by_memory_order(task, whole);
  check_types(task, direction);
  return task;
}

}  // namespace detail

Dims resized_shape(const Dims& input_shape, const ResizeOptions& options, const Dims& size) {
  detail::check_shape("input", input_shape);
  const Dims axes = detail::checked_axes(options.axes, input_shape);
  detail::check_not_empty(input_shape, axes);
  detail::check_lists(options);
  if (size.empty() != (options.scale_sets_size && !options.scale.empty())) {
    detail::refuse(size.empty() ? "neither size nor scale was" : "both size and scale were",
                   " given; give exactly one");
  }
  return detail::with_sizes(input_shape, axes,
                            size.empty() ? detail::scaled_sizes(input_shape, axes, options) : size);
}

}  // namespace tenscale
