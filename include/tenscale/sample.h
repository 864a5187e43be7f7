// Sampling at points and in boxes, with gradients that have the same bits on every run.
#pragma once

#include <cstdint>

#include "tenscale/runtime.h"
#include "tenscale/tensor.h"

namespace tenscale {

enum class SampleMode : std::uint8_t { kNearest, kBilinear, kBicubic };
enum class Padding : std::uint8_t { kZeros, kBorder, kReflection };

/// These are PyTorch's.
struct GridOptions {
  SampleMode mode = SampleMode::kBilinear;
  Padding padding = Padding::kZeros;
  bool align_corners = false;
};

/// `input` is (samples, channels, ...) with two or three spatial axes, and `grid` is (samples, ...,
/// 2 or 3), with (x, y[, z]) from -1 to 1. Both hold floats. A sample spans under 2^31 elements.
Dims sampled_shape(const Dims& input_shape, const Dims& grid_shape);

/// `output` has the input's type.
void grid_sample(const ConstView& input, const ConstView& grid, const View& output,
                 const GridOptions& options, const Context& context = {});

/// Makes only the gradients that are not null. Each has the shape and type of what it belongs to.
void grid_sample_backward(const ConstView& grad_output, const ConstView& input,
                          const ConstView& grid, const View* grad_input, const View* grad_grid,
                          const GridOptions& options, const Context& context = {});

/// These are torchvision's.
struct RoiOptions {
  double spatial_scale = 1;
  /// The samples along each side of a bin. If not positive, one for each pixel that the side
  /// covers.
  std::int64_t sampling_ratio = -1;
  bool aligned = false;
};

/// `input` is (samples, channels, height, width), `boxes` has a row (sample, x1, y1, x2, y2) for
/// each box, and `output` is (boxes, channels, bins down, bins across). A box that is not finite,
/// or whose sample does not exist, gives zeros.
void roi_align(const ConstView& input, const ConstView& boxes, const View& output,
               const RoiOptions& options, const Context& context = {});

void roi_align_backward(const ConstView& grad_output, const ConstView& boxes,
                        const View& grad_input, const RoiOptions& options,
                        const Context& context = {});

}  // namespace tenscale
