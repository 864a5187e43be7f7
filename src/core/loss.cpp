#include "tenscale/loss.h"

#include <numeric>
#include <stdexcept>

#include "base/message.h"
#include "core/keys.h"
#include "core/layout.h"
#include "core/operation.h"
#include "core/plan_cache.h"
#include "cpu/backend.h"
#include "cuda/backend.h"

namespace tenscale {
namespace {

using namespace detail;  // NOLINT(google-build-using-namespace)

DType sum_type(const Layout& logits) {
  return logits.dtype == DType::kFloat64 ? DType::kFloat64 : DType::kFloat32;
}

/// The logits, the target, and the weight if there is one.
std::vector<Argument> checked_inputs(const CrossEntropyInputs& inputs,
                                     const CrossEntropyOptions& options) {
  std::vector<Argument> checked{
      {"logits", inputs.logits.data, checked_input("logits", inputs.logits.layout)},
      {"target", inputs.target.data, checked_input("target", inputs.target.layout)}};
  check_floats("logits", inputs.logits.layout);
  if (const DType type = inputs.target.layout.dtype; type >= DType::kFloat16) {
    refuse<TypeError>("target is ", name_of(type),
                      "; it must hold the numbers of classes, as integers");
  }
  if (inputs.weight) {
    checked.push_back(
        {"weight", inputs.weight->data, checked_input("weight", inputs.weight->layout)});
    check_floats("weight", inputs.weight->layout);
    check_has_shape("weight", inputs.weight->layout, {inputs.logits.layout.shape[1]});
  }
  if (!(options.label_smoothing >= 0 && options.label_smoothing <= 1)) {
    refuse("label_smoothing is ", options.label_smoothing, "; it must lie in [0, 1]");
  }
  return checked;
}

Argument checked_state(const ConstView& state, const CrossEntropyInputs& inputs) {
  const Layout wanted = cross_entropy_state(inputs.logits.layout, inputs.target.layout);
  const Layout given = checked_input("state", state.layout);
  if (given.dtype != wanted.dtype || given.shape != wanted.shape ||
      (given.shape[0] > 1 && given.strides[0] != 1)) {
    refuse("state must be a dense ", name_of(wanted.dtype), " tensor of shape ", wanted.shape);
  }
  return {"state", state.data, given};
}

Entries entries_of(const Argument& tensor) {
  Entries entries{const_cast<void*>(tensor.data), tensor.layout.dtype,
                  walk_of(tensor.layout, {0, std::ssize(tensor.layout.shape)})};
  if (tensor.layout.shape.empty()) entries.walk.stride[0] = 0;
  return entries;
}

LossProblem make_problem(Direction direction, const Layout& logits, const Layout& grad_logits,
                         const Dims& target_shape, const std::vector<Method>& methods) {
  ResizeOptions options{Dims(target_shape.size() - 1), methods};
  std::iota(options.axes.begin(), options.axes.end(), 2);
  const auto task = [=](int64_t classes, Direction way) {
    Layout small = way == Direction::kForward ? logits : grad_logits;
    Layout large{sum_type(logits), {1, classes}, {}, logits.device};
    large.shape.insert(large.shape.end(), target_shape.begin() + 1, target_shape.end());
    small.shape[0] = 1;
    small.shape[1] = classes;
    return way == Direction::kForward ? make_task(small, large, options, way)
                                      : make_task(large, small, options, way);
  };
  const auto maps = [&](Direction way) {
    std::vector<TaskAxis> axes = task(1, way).axes;
    std::ranges::sort(axes, {}, &TaskAxis::index);
    std::vector<AxisMap> list;
    list.reserve(axes.size());
    for (TaskAxis& axis : axes) list.push_back(std::move(axis.map));
    return list;
  };
  return {
      direction,
      logits,
      grad_logits,
      maps(Direction::kForward),
      direction == Direction::kBackward ? maps(direction) : std::vector<AxisMap>(),
      element_count(std::span(target_shape).subspan(1)),
      [task](int64_t classes, Direction way) { return make_operation(task(classes, way), way); }};
}

/// `grad_logits` is null for a forward run.
BadIndex run(std::span<const Argument> inputs, bool has_weight, const Argument& loss,
             const void* state, const Argument* grad_logits, const CrossEntropyOptions& options,
             const Context& context) {
  const Layout& logits = inputs[0].layout;
  const Dims& target_shape = inputs[1].layout.shape;
  check_floats(loss.name, loss.layout);
  check_has_shape(loss.name, loss.layout,
                  options.reduction == Reduction::kNone ? target_shape : Dims());
  const Direction direction = grad_logits != nullptr ? Direction::kBackward : Direction::kForward;
  const Layout& gradient = grad_logits != nullptr ? grad_logits->layout : logits;
  const auto plan =
      cached<LossPlan>(plan_key("loss", direction, logits, gradient, target_shape,
                                ResizeOptions{.methods = options.methods}),
                       logits.device, [&](bool /*is_new*/, bool& /*is_kept*/) {
                         const LossProblem problem = make_problem(direction, logits, gradient,
                                                                  target_shape, options.methods);
                         return logits.device == Device::cpu() ? cpu::prepare_loss(problem)
                                                               : cuda::prepare_loss(problem);
                       });
  return plan->run(
      {inputs[0].data, entries_of(inputs[1]), has_weight ? entries_of(inputs[2]) : Entries(),
       entries_of(loss), const_cast<void*>(state),
       grad_logits != nullptr ? const_cast<void*>(grad_logits->data) : nullptr,
       options.ignore_index, options.reduction, options.label_smoothing, options.check,
       options.wait},
      context);
}

}  // namespace

Layout cross_entropy_state(const Layout& logits, const Layout& target) {
  // The CPU numbers classes in float32.
  constexpr int64_t kMostClasses = 1 << 24;
  const Dims& shape = logits.shape;
  check_shape("target", target.shape);
  if (shape.size() < 3 || shape.size() > 2 + kMaxAxes || shape[1] < 1 || shape[1] > kMostClasses) {
    refuse("logits has shape ", shape, "; it needs samples, 1 to ", kMostClasses,
           " classes, and 1 to 3 spatial axes");
  }
  if (target.shape.size() + 1 != shape.size() || target.shape[0] != shape[0]) {
    refuse("target has shape ", target.shape, "; for logits of shape ", shape, " it needs ",
           shape[0], " samples and ", shape.size() - 2, " spatial axes");
  }
  return {sum_type(logits), {2 * element_count(target.shape) + 1}, {1}, logits.device};
}

void resize_cross_entropy(const CrossEntropyInputs& inputs, const View& loss, const View& state,
                          const CrossEntropyOptions& options, const Context& context) {
  const std::array results{
      Argument{"loss", loss.data, checked_output("loss", loss.layout, inputs.logits.layout)},
      checked_state(state, inputs)};
  const std::vector<Argument> checked = checked_inputs(inputs, options);
  check_same_device("state", state.layout, inputs.logits.layout);
  check_arguments(checked, results);
  const BadIndex bad =
      run(checked, inputs.weight.has_value(), results[0], state.data, nullptr, options, context);
  if (!bad || !options.check) return;
  throw std::out_of_range(concat("target holds ", *bad, "; each label must lie in [0, ",
                                 inputs.logits.layout.shape[1], ") or be the ignored ",
                                 options.ignore_index));
}

void resize_cross_entropy_backward(const ConstView& grad_loss, const CrossEntropyInputs& inputs,
                                   const ConstView& state, const View& grad_logits,
                                   const CrossEntropyOptions& options, const Context& context) {
  const Argument saved = checked_state(state, inputs);
  std::vector<Argument> checked = checked_inputs(inputs, options);
  checked.insert(
      checked.end(),
      {saved, {"grad_loss", grad_loss.data, checked_input("grad_loss", grad_loss.layout)}});
  const Argument result{"grad_logits", grad_logits.data,
                        checked_output("grad_logits", grad_logits.layout, inputs.logits.layout)};
  check_has_shape(result.name, result.layout, inputs.logits.layout.shape);
  if (result.layout.dtype != inputs.logits.layout.dtype)
    refuse<TypeError>("grad_logits must have the type of the logits");
  check_arguments(checked, {&result, 1});
  run(checked, inputs.weight.has_value(), checked.back(), state.data, &result, options, context);
}

}  // namespace tenscale
