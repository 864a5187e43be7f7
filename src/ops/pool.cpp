#include "tenscale/pool.h"

#include "base/message.h"
#include "core/layout.h"

namespace tenscale {
namespace {

using namespace detail;  // NOLINT(google-build-using-namespace)

ResizeOptions options_between(const Dims& input_shape, std::string_view name, const Dims& shape,
                              const PoolOptions& options) {
  Translation translation = translate_avg_pool(input_shape, options);
  if (shape != translation.output_shape) {
    refuse(name, " has shape ", shape, "; pooling turns ", input_shape, " into ",
           translation.output_shape);
  }
  return std::move(translation.options);
}

}  // namespace

Translation translate_avg_pool(const Dims& input_shape, const PoolOptions& options) {
  check_shape("input", input_shape);
  const Dims axes = checked_axes(options.axes, input_shape);
  const Dims& strides = options.stride.empty() ? options.kernel : options.stride;
  const Dims paddings = options.padding.empty() ? Dims(axes.size()) : options.padding;
  if (options.kernel.size() != axes.size() || strides.size() != axes.size() ||
      paddings.size() != axes.size()) {
    refuse("kernel is ", options.kernel, ", stride is ", strides, " and padding is ", paddings,
           "; each needs an entry for each of the ", axes.size(), " axes");
  }
  if (options.divisor == 0) refuse("divisor is 0; it must be any other number");
  ResizeOptions resize{.axes = axes, .methods = {}};
  Dims sizes;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const int64_t kernel = options.kernel[i];
    const int64_t stride = strides[i];
    const int64_t padding = paddings[i];
    // A window's count is the product of its axes' counts, so one axis can take a whole divisor.
    const int64_t divisor = !options.divisor ? 0 : i == 0 ? *options.divisor : 1;
    resize.methods.emplace_back(concat("pool.average,kernel=", kernel, ",stride=", stride,
                                       ",padding=", padding, ",divisor=", divisor,
                                       ",count_include_pad=", options.count_include_pad ? 1 : 0));
    const int64_t length = input_shape[axes[i]];
    const int64_t room = length + 2 * padding - kernel + (options.ceil_mode ? stride - 1 : 0);
    if (room < 0)
      refuse("kernel is ", options.kernel, "; it must fit shape ", input_shape,
             " with its padding");
    // The last window must start before the padding.
    sizes.push_back(std::min(room / stride, (length + padding - 1) / stride) + 1);
  }
  return {resized_shape(input_shape, resize, sizes), std::move(resize)};
}

void avg_pool(const ConstView& input, const View& output, const PoolOptions& options,
              const Context& context) {
  resize(input, output, options_between(input.layout.shape, "out", output.layout.shape, options),
         context);
}

void avg_pool_backward(const ConstView& grad_output, const View& grad_input,
                       const PoolOptions& options, const Context& context) {
  resize_backward(
      grad_output, grad_input,
      options_between(grad_input.layout.shape, "grad_output", grad_output.layout.shape, options),
      context);
}

}  // namespace tenscale
