#include "tenscale/resize.h"

#include <algorithm>
#include <utility>

#include "core/keys.h"
#include "core/layout.h"
#include "core/operation.h"
#include "core/plan_cache.h"
#include "core/resize_task.h"

namespace tenscale {
namespace {

using detail::Direction;

std::shared_ptr<const detail::Operation> operation_for(const Layout& source,
                                                       const Layout& destination,
                                                       const ResizeOptions& options,
                                                       Direction direction, bool may_run_once) {
  const auto make = [&](bool is_new, bool& is_kept) {
    detail::ResizeTask task = make_task(source, destination, options, direction);
    auto quick = is_new && may_run_once ? make_operation_for_one_run(task, direction) : nullptr;
    is_kept = is_kept && !quick;
    return quick ? std::move(quick) : make_operation(std::move(task), direction);
  };
  return detail::cached<detail::Operation>(
      detail::plan_key("resize", source, destination, options, direction), source.device, make);
}

}  // namespace

ResizePlan::ResizePlan(std::shared_ptr<const detail::Operation> operation)
    : operation_(std::move(operation)) {}

ResizePlan ResizePlan::forward(const Layout& input, const Layout& output,
                               const ResizeOptions& options) {
  return ResizePlan(operation_for(input, output, options, Direction::kForward, false));
}

ResizePlan ResizePlan::backward(const Layout& grad_output, const Layout& grad_input,
                                const ResizeOptions& options) {
  return ResizePlan(operation_for(grad_output, grad_input, options, Direction::kBackward, false));
}

void ResizePlan::run(const void* source, void* destination, const Context& context) const {
  operation_->run({source, destination}, context);
}

void resize(const ConstView& input, const View& output, const ResizeOptions& options,
            const Context& context) {
  operation_for(input.layout, output.layout, options, Direction::kForward, true)
      ->run({input.data, output.data}, context);
}

void resize_backward(const ConstView& grad_output, const View& grad_input,
                     const ResizeOptions& options, const Context& context) {
  operation_for(grad_output.layout, grad_input.layout, options, Direction::kBackward, true)
      ->run({grad_output.data, grad_input.data}, context);
}

std::vector<double> weights(std::int64_t in_size, std::int64_t out_size,
                            const ResizeOptions& options) {
  ResizeOptions one_axis = options;
  one_axis.axes = {0};
  const detail::ResizeTask task = detail::make_task(
      {DType::kFloat64, {in_size}}, {DType::kFloat64, {out_size}}, one_axis, Direction::kForward);
  detail::check_shape("the matrix", {out_size, in_size});
  std::vector<double> matrix(out_size * in_size);
  const detail::Taps taps = task.axes[0].map.taps({0, out_size});
  for (std::int64_t row = 0; row < out_size; ++row) {
    const std::span<const double> values = taps.weights(row);
    std::copy(values.begin(), values.end(), matrix.begin() + row * in_size + taps.start(row));
  }
  return matrix;
}

}  // namespace tenscale
