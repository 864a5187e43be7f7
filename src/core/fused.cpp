#include "tenscale/fused.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/message.h"
#include "core/keys.h"
#include "core/layout.h"
#include "core/operation.h"
#include "core/plan_cache.h"
#include "core/window.h"

namespace tenscale {
namespace {

using namespace detail;  // NOLINT(google-build-using-namespace)

/// The taps are those of a resize to float32, whatever the output's type.
std::shared_ptr<const Operation> operation_ending_in(const FinalStep& step, const Layout& input,
                                                     const Layout& output,
                                                     const ResizeOptions& options,
                                                     const Window* window = nullptr) {
  const auto make = [&] {
    Layout floats = output;
    floats.dtype = DType::kFloat32;
    ResizeTask task = window != nullptr ? make_window_task(input, floats, *window, options)
                                        : make_task(input, floats, options, Direction::kForward);
    task.destination.dtype = output.dtype;
    const bool is_unanimous = step.kind == FinalStep::Kind::kVote && task.picks();
    if (!is_unanimous) task.final_step = step;
    return make_operation(std::move(task), Direction::kForward);
  };
  if (window != nullptr) return make();
  return cached_operation(plan_key(input, output, options, Direction::kForward, step), input.device,
                          make);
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
  Layout one_class = all;
  one_class.shape[axis] = 1;

  const auto operation = operation_ending_in(
      {FinalStep::Kind::kArgmax, all.shape[axis], all.strides[axis]}, one_class, result, options);
  Footprint("out", result).check_apart(output.data, Footprint("input", all), logits.data);
  operation->run(logits.data, output.data, context);
}

void resize_threshold(const ConstView& input, const View& output, float threshold,
                      const ResizeOptions& options, const Context& context) {
  if (checked_input("out", output.layout).dtype != DType::kBool) {
    refuse<TypeError>("out is ", name_of(output.layout.dtype), "; it must be bool");
  }
  operation_ending_in({.kind = FinalStep::Kind::kThreshold, .threshold = threshold}, input.layout,
                      output.layout, options)
      ->run(input.data, output.data, context);
}

void resize_labels(const ConstView& labels, const View& output, const ResizeOptions& options,
                   const Context& context, const Window* window) {
  const DType type = checked_input("labels", labels.layout).dtype;
  if (type >= DType::kFloat16 || checked_input("out", output.layout).dtype != type) {
    refuse<TypeError>("labels is ", name_of(type), " and out is ", name_of(output.layout.dtype),
                      "; they must have one integer or bool type");
  }
  operation_ending_in({FinalStep::Kind::kVote}, labels.layout, output.layout, options, window)
      ->run(labels.data, output.data, context);
}

}  // namespace tenscale
