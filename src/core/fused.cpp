#include "tenscale/fused.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/message.h"
#include "core/ending_in_parts.h"
#include "core/keys.h"
#include "core/layout.h"
#include "core/operation.h"
#include "core/plan_cache.h"
#include "core/window.h"

namespace tenscale {
namespace {

using namespace detail;  // NOLINT(google-build-using-namespace)

Layout as_floats(Layout layout) {
  layout.dtype = DType::kFloat32;
  return layout;
}

/// The taps are those of a resize to float32, whatever the result's type. `result` has length 1
/// along `class_axis`, if there is one.
std::unique_ptr<Operation> prepare_ending(Ending::Kind kind, const Layout& input,
                                          const Layout& result, std::optional<int64_t> class_axis,
                                          const ResizeOptions& options) {
  Layout one_class = input;
  Dims all_classes = result.shape;
  Ending ending{kind};
  if (class_axis) {
    ending = {kind, input.shape[*class_axis], input.strides[*class_axis]};
    all_classes[*class_axis] = std::exchange(one_class.shape[*class_axis], 1);
  }
  ResizeTask task = make_task(one_class, as_floats(result), options, Direction::kForward);
  ResizeTask to_floats =
      make_task(input, as_floats(layout_like(input, all_classes)), options, Direction::kForward);
  // The order of the passes follows the result, and not the scratch memory.
  to_floats.axes = task.axes;
  if (auto in_parts = end_in_parts(std::move(to_floats), result, kind, class_axis)) return in_parts;
  task.destination.dtype = result.dtype;
  task.ending = ending;
  return make_operation(std::move(task), Direction::kForward);
}

void run_ending(Ending::Kind kind, const Layout& input, const Layout& result,
                std::optional<int64_t> class_axis, const ResizeOptions& options,
                const Operands& operands, const Context& context) {
  const auto operation =
      cached<Operation>(plan_key("ending", kind, input, result, class_axis.value_or(-1), options),
                        input.device, [&](bool /*is_new*/, bool& /*is_kept*/) {
                          return prepare_ending(kind, input, result, class_axis, options);
                        });
  Footprint("out", result)
      .check_apart(operands.destination, Footprint("input", input), operands.source);
  operation->run(operands, context);
}

void check_holds_classes(DType type, int64_t classes) {
  // The CPU counts classes in float32.
  constexpr int64_t kMostClasses = 1 << 24;
  if (classes < 1 || classes > kMostClasses) {
    refuse("there are ", classes, " classes; there must be 1 to ", kMostClasses);
  }
  if (type == DType::kBool || type >= DType::kFloat16) {
    refuse<TypeError>("dtype is ", name_of(type), "; it must be an integer type");
  }
  const bool is_signed = !name_of(type).starts_with('u');
  if (static_cast<double>(classes) >
      std::ldexp(1, 8 * static_cast<int>(size_of(type)) - (is_signed ? 1 : 0))) {
    refuse("dtype is ", name_of(type), ", which cannot hold ", classes, " classes");
  }
}

}  // namespace

void resize_argmax(const ConstView& logits, const View& output, int64_t class_axis,
                   const ResizeOptions& options, const Context& context) {
  const Layout all = checked_input("input", logits.layout);
  const int64_t axis = checked_axes({class_axis}, all.shape)[0];
  if (const Dims axes = checked_axes(options.axes, all.shape);
      std::count(axes.begin(), axes.end(), axis) > 0) {
    refuse("axis is ", class_axis, "; it must not be one of the resized axes ", axes);
  }
  Layout result = checked_output("out", output.layout, all);
  check_holds_classes(result.dtype, all.shape[axis]);
  if (result.shape.size() + 1 != all.shape.size()) {
    refuse("out has shape ", result.shape, "; it must have the axes of ", all.shape,
           " but the classes");
  }
  result.shape.insert(result.shape.begin() + axis, 1);
  result.strides.insert(result.strides.begin() + axis, 0);
  run_ending(Ending::Kind::kArgmax, all, result, axis, options, {logits.data, output.data},
             context);
}

void resize_threshold(const ConstView& input, const View& output, float threshold,
                      const ResizeOptions& options, const Context& context) {
  if (checked_input("out", output.layout).dtype != DType::kBool) {
    refuse<TypeError>("out is ", name_of(output.layout.dtype), "; it must be bool");
  }
  const Layout logits = checked_input("input", input.layout);
  run_ending(Ending::Kind::kThreshold, logits, checked_output("out", output.layout, logits),
             std::nullopt, options, {input.data, output.data, threshold}, context);
}

void resize_labels(const ConstView& labels, const View& output, const ResizeOptions& options,
                   const Context& context, const Window* window) {
  const DType type = checked_input("labels", labels.layout).dtype;
  if (type >= DType::kFloat16 || checked_input("out", output.layout).dtype != type) {
    refuse<TypeError>("labels is ", name_of(type), " and out is ", name_of(output.layout.dtype),
                      "; they must have one integer or bool type");
  }
  const auto make = [&](bool /*is_new*/, bool& /*is_kept*/) {
    const Layout floats = as_floats(output.layout);
    ResizeTask task = window != nullptr
                          ? make_window_task(labels.layout, floats, *window, options)
                          : make_task(labels.layout, floats, options, Direction::kForward);
    task.destination.dtype = type;
    task.votes = !task.picks();
    return make_operation(std::move(task), Direction::kForward);
  };
  bool is_kept = false;
  const std::shared_ptr<const Operation> operation =
      window != nullptr
          ? make(true, is_kept)
          : cached<Operation>(plan_key("labels", labels.layout, output.layout, options),
                              labels.layout.device, make);
  operation->run({labels.data, output.data}, context);
}

}  // namespace tenscale
