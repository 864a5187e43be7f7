#include "tenscale/unpool.h"

#include <algorithm>
#include <cstdlib>

#include "base/dtype.h"
#include "base/message.h"
#include "core/layout.h"
#include "core/resize_task.h"
#include "cpu/backend.h"
#include "cuda/backend.h"

namespace tenscale {
namespace detail {
namespace {

/// The axes of a shape, by their part in an unpooling. Each list runs from outer to inner.
struct AxisRoles {
  Dims group;
  Dims pooled;
  Dims channel;
};

AxisRoles axis_roles(const Layout& layout, const Dims& axes) {
  const auto stride = [&](int64_t axis) { return std::abs(layout.strides[axis]); };
  int64_t pixel_stride = INT64_MAX;
  for (const int64_t axis : axes) {
    if (layout.shape[axis] > 1) pixel_stride = std::min(pixel_stride, stride(axis));
  }
  AxisRoles roles{.group = {}, .pooled = axes, .channel = {}};
  for (int64_t axis = 0; axis < std::ssize(layout.shape); ++axis) {
    if (std::count(axes.begin(), axes.end(), axis) > 0) continue;
    (stride(axis) < pixel_stride ? roles.channel : roles.group).push_back(axis);
  }
  for (Dims* list : {&roles.group, &roles.channel}) {
    std::sort(list->begin(), list->end(), [&](auto a, auto b) { return stride(a) > stride(b); });
  }
  return roles;
}

int64_t count_along(const Layout& layout, const Dims& axes) {
  int64_t count = 1;
  for (const int64_t axis : axes) count *= layout.shape[axis];
  return count;
}

Grouped grouped(const Layout& layout, const AxisRoles& roles) {
  // An empty tensor may have a null address, to which nothing may be added.
  const bool is_empty = element_count(layout.shape) == 0;
  const auto add = [&](Walk& walk, const Dims& axes) {
    for (const int64_t axis : axes) {
      walk.append(layout.shape[axis], is_empty ? 0 : layout.strides[axis]);
    }
  };
  Grouped result;
  add(result.group, roles.group);
  add(result.within, roles.pooled);
  add(result.within, roles.channel);
  return result;
}

Layout checked_indices(const Layout& indices, const Layout& pooled) {
  Layout checked = checked_input("indices", indices);
  check_same_device("indices", indices, pooled);
  if (indices.dtype != DType::kInt32 && indices.dtype != DType::kInt64) {
    refuse<TypeError>("indices is ", name_of(indices.dtype), "; it must be int32 or int64");
  }
  if (indices.shape != pooled.shape) {
    refuse("indices has shape ", indices.shape, "; it must match the pooled shape ", pooled.shape);
  }
  return checked;
}

void unpool(const ConstView& source, const ConstView& indices, const View& destination,
            const UnpoolOptions& options, Direction direction, const Context& context) {
  const Layout from = checked_input(source_name(direction), source.layout);
  const Layout to = checked_output(destination_name(direction), destination.layout, from);
  const Layout& pooled = direction == Direction::kForward ? from : to;
  const Layout& unpooled = direction == Direction::kForward ? to : from;
  const Layout index_layout = checked_indices(indices.layout, pooled);
  const Dims axes = checked_axes(options.axes, from.shape);
  check_other_axes_match(destination_name(direction), to.shape, from.shape, axes);
  if (to.dtype != from.dtype) {
    refuse<TypeError>(destination_name(direction), " is ", name_of(to.dtype), "; it must be ",
                      name_of(from.dtype), " like ", source_name(direction));
  }
  const Footprint written(destination_name(direction), to);
  written.check_apart(destination.data, Footprint(source_name(direction), from), source.data);
  written.check_apart(destination.data, Footprint("indices", index_layout), indices.data);
  if (element_count(to.shape) == 0) return;

  const auto problem_with = [&](const AxisRoles& roles) {
    return UnpoolProblem{.direction = direction,
                         .element_bytes = size_of(from.dtype),
                         .index_bytes = size_of(index_layout.dtype),
                         .groups = count_along(to, roles.group),
                         .channels = count_along(to, roles.channel),
                         .pooled_positions = count_along(pooled, axes),
                         .unpooled_positions = count_along(unpooled, axes),
                         .pooled = grouped(pooled, roles),
                         .indices = grouped(index_layout, roles),
                         .unpooled = grouped(unpooled, roles)};
  };
  UnpoolProblem problem = problem_with(axis_roles(to, axes));
  const UnpoolData data{source.data,       indices.data,  destination.data,
                        options.all_valid, options.check, options.wait};
  const bool is_on_cpu = from.device.kind == Device::Kind::kCpu;
  // On a GPU, PyTorch's result is planar even if the inputs have their channels last.
  if (!is_on_cpu && !problem.is_contiguous()) {
    const UnpoolProblem as_read = problem_with(axis_roles(index_layout, axes));
    if (as_read.unpools_into_planes()) problem = as_read;
  }
  const BadIndex bad = is_on_cpu ? cpu::unpool(problem, data, context)
                                 : cuda::unpool(problem, data, from.device.index, context);
  if (options.check && bad) {
    refuse<std::out_of_range>("indices holds ", *bad, "; each must lie in [0, ",
                              problem.unpooled_positions, ")");
  }
}

}  // namespace
}  // namespace detail

Dims unpooled_shape(const Dims& input_shape, const UnpoolOptions& options, const Dims& size) {
  detail::check_shape("input", input_shape);
  return detail::with_sizes(input_shape, detail::checked_axes(options.axes, input_shape), size);
}

void max_unpool(const ConstView& input, const ConstView& indices, const View& output,
                const UnpoolOptions& options, const Context& context) {
  detail::unpool(input, indices, output, options, detail::Direction::kForward, context);
}

void max_unpool_backward(const ConstView& grad_output, const ConstView& indices,
                         const View& grad_input, const UnpoolOptions& options,
                         const Context& context) {
  detail::unpool(grad_output, indices, grad_input, options, detail::Direction::kBackward, context);
}

}  // namespace tenscale
