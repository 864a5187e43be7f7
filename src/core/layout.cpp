#include "core/layout.h"

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <tuple>

#include "base/dtype.h"
#include "base/message.h"

namespace tenscale {
namespace detail {
namespace {

/// Offsets in bytes then fit an int64 for every element type.
constexpr int64_t kMaxElements = int64_t{1} << 59;

/// Dense strides, with the axes laid out in `order`, outermost first.
Dims dense_strides(const Dims& shape, const Dims& order) {
  Dims strides(shape.size());
  int64_t stride = 1;
  for (int64_t place = std::ssize(order) - 1; place >= 0; --place) {
    strides[order[place]] = stride;
    stride *= std::max<int64_t>(shape[order[place]], 1);
  }
  return strides;
}

Dims all_axes(const Dims& shape) {
  Dims axes(shape.size());
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

std::string device_text(Device device) {
  return device.kind == Device::Kind::kCpu ? "cpu" : concat("cuda:", device.index);
}

}  // namespace

int64_t element_count(std::span<const int64_t> shape) {
  return std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies<>());
}

void check_shape(std::string_view name, const Dims& shape) {
  if (std::ssize(shape) > kMaxRank) {
    refuse(name, " has rank ", shape.size(), "; at most ", kMaxRank, " is supported");
  }
  int64_t count = 1;
  for (const int64_t length : shape) {
    if (length < 0) refuse(name, " has shape ", shape, "; lengths cannot be negative");
    if (__builtin_mul_overflow(count, std::max<int64_t>(length, 1), &count) ||
        count > kMaxElements) {
      refuse(name, " has shape ", shape, "; it must hold at most 2^59 elements");
    }
  }
}

void check_layout(std::string_view name, const Layout& layout) {
  if (static_cast<int>(layout.dtype) >= kDTypeCount) {
    refuse<TypeError>(name, " has dtype number ", static_cast<int>(layout.dtype), ", not a DType");
  }
  check_shape(name, layout.shape);
  if (layout.strides.empty()) return;
  if (layout.strides.size() != layout.shape.size()) {
    refuse(name, " has strides ", layout.strides, " for shape ", layout.shape,
           "; give one for each axis, or none");
  }
  for (std::size_t axis = 0; axis < layout.shape.size(); ++axis) {
    const int64_t most = kMaxElements / kMaxRank / std::max<int64_t>(layout.shape[axis], 1);
    if (layout.strides[axis] > most || layout.strides[axis] < -most) {
      refuse(name, " has strides ", layout.strides, ", which reach beyond any memory");
    }
  }
}

Layout checked_input(std::string_view name, const Layout& layout) {
  check_layout(name, layout);
  Layout checked = layout;
  if (layout.strides.empty()) checked.strides = dense_strides(layout.shape, all_axes(layout.shape));
  return checked;
}

void check_same_device(std::string_view name, const Layout& layout, const Layout& input) {
  if (layout.device == input.device) return;
  refuse(name, " is on ", device_text(layout.device), "; it must be on ", device_text(input.device),
         " like the input");
}

Layout checked_output(std::string_view name, const Layout& layout, const Layout& input) {
  Layout checked = checked_input(name, layout);
  check_same_device(name, layout, input);
  if (element_count(layout.shape) == 0) return checked;
  const auto stride = [&](int64_t axis) { return std::abs(checked.strides[axis]); };
  Dims order = all_axes(layout.shape);
  std::sort(order.begin(), order.end(),
            [&](int64_t a, int64_t b) { return stride(a) < stride(b); });
  int64_t reach = 0;
  for (const int64_t axis : order) {
    if (layout.shape[axis] > 1 && stride(axis) <= reach) {
      refuse(name, " has strides ", checked.strides, " for shape ", layout.shape,
             "; its elements must not overlap");
    }
    reach += (layout.shape[axis] - 1) * stride(axis);
  }
  return checked;
}

Dims checked_axes(const Dims& axes, const Dims& shape) {
  const int64_t rank = std::ssize(shape);
  if (axes.empty() || std::ssize(axes) > kMaxAxes) {
    refuse("axes is ", axes, "; it must name 1 to ", kMaxAxes, " axes");
  }
  Dims checked;
  for (int64_t axis : axes) {
    if (axis < -rank || axis >= rank) {
      refuse("axes is ", axes, "; each must lie in [", -rank, ", ", rank, ") for shape ", shape);
    }
    if (axis < 0) axis += rank;
    if (std::count(checked.begin(), checked.end(), axis) > 0) {
      refuse("axes is ", axes, "; it must not name an axis twice");
    }
    if (shape[axis] > kMaxLength) {
      refuse("axis ", axis, " has length ", shape[axis], "; at most ", kMaxLength, " is supported");
    }
    checked.push_back(axis);
  }
  return checked;
}

Dims with_sizes(const Dims& shape, const Dims& axes, const Dims& size) {
  if (size.size() != axes.size()) {
    refuse("size is ", size, "; it must have one entry for each of the axes ", axes);
  }
  Dims result = shape;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    if (size[i] < 1 || size[i] > kMaxLength) {
      refuse("size is ", size, "; each entry must lie in [1, ", kMaxLength, "]");
    }
    result[axes[i]] = size[i];
  }
  check_shape("the result", result);
  return result;
}

void check_other_axes_match(std::string_view name, const Dims& shape, const Dims& expected,
                            const Dims& axes) {
  Dims masked = shape;
  if (shape.size() == expected.size()) {
    for (const int64_t axis : axes) masked[axis] = expected[axis];
  }
  if (masked == expected) return;
  refuse(name, " has shape ", shape, "; outside the axes ", axes, " it must match ", expected);
}

Dims memory_order(const Layout& input, const Dims& shape) {
  const Layout model = checked_input("input", input);
  check_shape("the result", shape);
  if (shape.size() != input.shape.size()) {
    refuse("shape is ", shape, "; it must have the input's rank, ", input.shape.size());
  }
  // A broadcast axis, or one that stays of length 1, says nothing about order and keeps its place.
  Dims order = all_axes(shape);
  Dims telling;
  for (const int64_t axis : order) {
    if (model.strides[axis] != 0 && (model.shape[axis] > 1 || shape[axis] > 1)) {
      telling.push_back(axis);
    }
  }
  // In a dense tensor an axis of length 1 has the stride of the axis just outside it.
  const auto rank = [&](int64_t axis) {
    return std::tuple(std::abs(model.strides[axis]), model.shape[axis] > 1, -axis);
  };
  Dims sorted = telling;
  std::sort(sorted.begin(), sorted.end(), [&](auto a, auto b) { return rank(a) > rank(b); });
  for (std::size_t i = 0; i < telling.size(); ++i) order[telling[i]] = sorted[i];
  return order;
}

bool is_outside(int64_t a, int64_t b, std::initializer_list<const Layout*> layouts) {
  for (const Layout* layout : layouts) {
    const int64_t stride_a = layout->shape[a] > 1 ? std::abs(layout->strides[a]) : 0;
    const int64_t stride_b = layout->shape[b] > 1 ? std::abs(layout->strides[b]) : 0;
    if (stride_a != 0 && stride_b != 0 && stride_a != stride_b) return stride_a > stride_b;
  }
  return a < b;
}

Footprint::Footprint(std::string_view name, const Layout& layout)
    : name_(name), element_bytes_(size_of(layout.dtype)) {
  if (element_count(layout.shape) == 0) return;
  bytes_.end = element_bytes_;
  for (std::size_t axis = 0; axis < layout.shape.size(); ++axis) {
    const int64_t reach = (layout.shape[axis] - 1) * layout.strides[axis] * element_bytes_;
    (reach < 0 ? bytes_.begin : bytes_.end) += reach;
  }
}

void Footprint::check(const void* data) const {
  if (bytes_.size() == 0) return;
  if (data == nullptr) refuse(name_, " has a null address; it must point at the first element");
  if (reinterpret_cast<std::intptr_t>(data) % element_bytes_ != 0) {
    refuse(name_, " is at ", data, "; it must be aligned to its ", element_bytes_,
           "-byte elements");
  }
}

void Footprint::check_apart(const void* data, const Footprint& other,
                            const void* other_data) const {
  check(data);
  other.check(other_data);
  if (bytes_.size() == 0 || other.bytes_.size() == 0) return;
  const int64_t distance =
      reinterpret_cast<std::intptr_t>(other_data) - reinterpret_cast<std::intptr_t>(data);
  if (distance + other.bytes_.begin < bytes_.end && bytes_.begin < distance + other.bytes_.end) {
    refuse(name_, " overlaps the memory of ", other.name_, "; they must lie apart");
  }
}

void check_floats(std::string_view name, const Layout& layout) {
  if (layout.dtype >= DType::kFloat16) return;
  refuse<TypeError>(name, " is ", name_of(layout.dtype), "; it must be of a float type");
}

void check_has_shape(std::string_view name, const Layout& layout, const Dims& shape) {
  if (layout.shape != shape) refuse(name, " has shape ", layout.shape, "; it must have ", shape);
}

Walk walk_of(const Layout& layout, Span axes) {
  Walk walk;
  for (int64_t axis = axes.begin; axis < axes.end; ++axis)
    walk.append(layout.shape[axis], layout.strides[axis]);
  return walk;
}

void check_arguments(std::span<const Argument> inputs, std::span<const Argument> results) {
  for (const Argument& input : inputs)
    check_same_device(input.name, input.layout, inputs[0].layout);
  for (const Argument& result : results) {
    const Footprint written(result.name, result.layout);
    for (const std::span<const Argument> others : {inputs, results}) {
      for (const Argument& other : others) {
        if (&other != &result)
          written.check_apart(result.data, Footprint(other.name, other.layout), other.data);
      }
    }
  }
}

}  // namespace detail

Layout layout_like(const Layout& input, const Dims& shape) {
  const Dims order = detail::memory_order(input, shape);
  return {input.dtype, shape, detail::dense_strides(shape, order), input.device};
}

}  // namespace tenscale
