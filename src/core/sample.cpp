#include "tenscale/sample.h"

#include <algorithm>
#include <cmath>

#include "base/message.h"
#include "core/layout.h"
#include "cpu/backend.h"
#include "cuda/backend.h"

namespace tenscale {
namespace {

using namespace detail;  // NOLINT(google-build-using-namespace)

/// Kernels use 32 bits for offsets within a sample.
Argument checked_floats(std::string_view name, const void* data, Layout layout) {
  check_floats(name, layout);
  double span = 0;
  double count = 1;
  for (std::size_t axis = 1; axis < layout.shape.size(); ++axis) {
    span += static_cast<double>(layout.shape[axis] - 1) *
            std::abs(static_cast<double>(layout.strides[axis]));
    count *= static_cast<double>(layout.shape[axis]);
  }
  if (std::max(span, count) > kMaxLength - 1024) {
    refuse(name, " has shape ", layout.shape, " and strides ", layout.strides,
           "; a sample must span under 2^31 elements");
  }
  return {name, data, std::move(layout)};
}

Argument input_argument(std::string_view name, const ConstView& view) {
  return checked_floats(name, view.data, checked_input(name, view.layout));
}

Argument result_argument(std::string_view name, const View& view, const Layout& input) {
  return checked_floats(name, view.data, checked_output(name, view.layout, input));
}

void check_like(const Argument& tensor, const Dims& shape, DType type) {
  check_has_shape(tensor.name, tensor.layout, shape);
  if (tensor.layout.dtype != type)
    refuse<TypeError>(tensor.name, " is ", name_of(tensor.layout.dtype), "; it must be ",
                      name_of(type));
}

Channelled channelled(const Argument& tensor, bool channels_come_last = false) {
  const Layout& layout = tensor.layout;
  const int64_t rank = std::ssize(layout.shape);
  const Span places = channels_come_last ? Span{1, rank - 1} : Span{2, rank};
  Channelled made{const_cast<void*>(tensor.data), layout.dtype, layout.strides[0],
                  layout.strides[channels_come_last ? rank - 1 : 1], walk_of(layout, places)};
  std::copy(layout.strides.begin() + places.begin, layout.strides.begin() + places.end,
            made.strides);
  return made;
}

GridProblem grid_problem(Direction direction, const Argument& input, const Argument& grid,
                         const Argument& output, const GridOptions& options) {
  const Dims& shape = input.layout.shape;
  check_like(output, sampled_shape(shape, grid.layout.shape), input.layout.dtype);
  if (options.mode > SampleMode::kBicubic || options.padding > Padding::kReflection)
    refuse("the mode or the padding is unknown");
  GridProblem problem{direction, options, shape[0], static_cast<int32_t>(shape[1]),
                      static_cast<int32_t>(shape.size() - 2)};
  std::copy(shape.begin() + 2, shape.end(), problem.lengths);
  problem.pixels = static_cast<int32_t>(element_count(std::span(shape).subspan(2)));
  problem.points = static_cast<int32_t>(element_count(std::span(output.layout.shape).subspan(2)));
  problem.input = channelled(input);
  problem.grid = channelled(grid, true);
  problem.output = channelled(output);
  return problem;
}

void run(const GridProblem& problem, Device device, const Context& context) {
  if (problem.samples == 0) return;
  device == Device::cpu() ? cpu::sample_grid(problem, context)
                          : cuda::sample_grid(problem, device.index, context);
}

void run_boxes(Direction direction, const Argument& image, const Argument& boxes,
               const Argument& pooled, const RoiOptions& options, const Context& context) {
  constexpr int64_t kMostBins = 1 << 14;
  constexpr int64_t kMostSamples = 1 << 12;
  const Dims& shape = image.layout.shape;
  if (shape.size() != 4 || shape[2] < 1 || shape[3] < 1) {
    refuse(image.name, " has shape ", shape,
           "; it must be (samples, channels, height, width), with some pixels");
  }
  if (boxes.layout.shape.size() != 2 || boxes.layout.shape[1] != 5) {
    refuse("boxes has shape ", boxes.layout.shape,
           "; it needs a row (sample, x1, y1, x2, y2) for each box");
  }
  const Dims& bins = pooled.layout.shape;
  if (bins.size() != 4 || std::min(bins[2], bins[3]) < 1 ||
      std::max(bins[2], bins[3]) > kMostBins) {
    refuse(pooled.name, " has shape ", bins, "; it needs 1 to ", kMostBins,
           " bins down and across");
  }
  check_like(pooled, {boxes.layout.shape[0], shape[1], bins[2], bins[3]}, image.layout.dtype);
  if (!std::isfinite(options.spatial_scale) || options.sampling_ratio > kMostSamples) {
    refuse("spatial_scale is ", options.spatial_scale, " and sampling_ratio is ",
           options.sampling_ratio, "; the first must be finite, and the second at most ",
           kMostSamples);
  }
  const bool is_forward = direction == Direction::kForward;
  const Argument& result = is_forward ? pooled : image;
  check_arguments(std::array{is_forward ? image : pooled, boxes}, {&result, 1});
  if (element_count(result.layout.shape) == 0) return;
  const auto narrowed = [](int64_t length) { return static_cast<int32_t>(length); };
  const RoiProblem problem{direction,
                           options,
                           shape[0],
                           bins[0],
                           narrowed(shape[1]),
                           {narrowed(shape[2]), narrowed(shape[3])},
                           {narrowed(bins[2]), narrowed(bins[3])},
                           channelled(image),
                           channelled(boxes),
                           channelled(pooled)};
  const Device device = image.layout.device;
  device == Device::cpu() ? cpu::sample_boxes(problem, context)
                          : cuda::sample_boxes(problem, device.index, context);
}

}  // namespace

Dims sampled_shape(const Dims& input_shape, const Dims& grid_shape) {
  const int64_t dims = std::ssize(input_shape) - 2;
  if (dims < 2 || dims > kMaxAxes || std::ranges::min(std::span(input_shape).subspan(1)) < 1) {
    refuse("input has shape ", input_shape,
           "; it needs samples, some channels, and 2 or 3 spatial axes that are not empty");
  }
  if (grid_shape.size() != input_shape.size() || grid_shape[0] != input_shape[0] ||
      grid_shape.back() != dims) {
    refuse("grid has shape ", grid_shape, "; for an input of shape ", input_shape, " it needs ",
           input_shape[0], " samples, ", dims, " axes of points, and ", dims, " coordinates");
  }
  Dims shape{input_shape[0], input_shape[1]};
  shape.insert(shape.end(), grid_shape.begin() + 1, grid_shape.end() - 1);
  return shape;
}

void grid_sample(const ConstView& input, const ConstView& grid, const View& output,
                 const GridOptions& options, const Context& context) {
  const std::array inputs{input_argument("input", input), input_argument("grid", grid)};
  const Argument result = result_argument("out", output, input.layout);
  const GridProblem problem =
      grid_problem(Direction::kForward, inputs[0], inputs[1], result, options);
  check_arguments(inputs, {&result, 1});
  run(problem, input.layout.device, context);
}

void grid_sample_backward(const ConstView& grad_output, const ConstView& input,
                          const ConstView& grid, const View* grad_input, const View* grad_grid,
                          const GridOptions& options, const Context& context) {
  const std::array inputs{input_argument("input", input), input_argument("grid", grid),
                          input_argument("grad_output", grad_output)};
  GridProblem problem =
      grid_problem(Direction::kBackward, inputs[0], inputs[1], inputs[2], options);
  std::vector<Argument> results;
  if (grad_input != nullptr) {
    check_like(results.emplace_back(result_argument("grad_input", *grad_input, input.layout)),
               input.layout.shape, input.layout.dtype);
    problem.grad_input = channelled(results.back());
  }
  if (grad_grid != nullptr) {
    check_like(results.emplace_back(result_argument("grad_grid", *grad_grid, input.layout)),
               grid.layout.shape, grid.layout.dtype);
    problem.grad_grid = channelled(results.back(), true);
  }
  check_arguments(inputs, results);
  run(problem, input.layout.device, context);
}

void roi_align(const ConstView& input, const ConstView& boxes, const View& output,
               const RoiOptions& options, const Context& context) {
  run_boxes(Direction::kForward, input_argument("input", input), input_argument("boxes", boxes),
            result_argument("out", output, input.layout), options, context);
}

void roi_align_backward(const ConstView& grad_output, const ConstView& boxes,
                        const View& grad_input, const RoiOptions& options, const Context& context) {
  run_boxes(Direction::kBackward, result_argument("grad_input", grad_input, grad_output.layout),
            input_argument("boxes", boxes), input_argument("grad_output", grad_output), options,
            context);
}

}  // namespace tenscale
