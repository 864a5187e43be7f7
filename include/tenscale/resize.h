// Resizing along one to three axes, forward and backward.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "tenscale/method.h"
#include "tenscale/runtime.h"
#include "tenscale/tensor.h"

namespace tenscale {

namespace detail {
class Operation;
}

/// The part of an axis to resize, in input pixels. Pixel j covers [j, j + 1).
struct Box {
  double start = 0;
  double stop = 0;
};

/// The half-open range [begin, end) along an axis.
struct Range {
  std::int64_t begin = 0;
  std::int64_t end = 0;
};

/// How to resize. The lists follow the order of `axes`.
struct ResizeOptions {
  /// One to three distinct axes. Negative ones count from the end.
  Dims axes{};
  /// One method for all axes, or one for each.
  std::vector<Method> methods{Method::linear()};
  /// Empty, or the factor that gave each output length. Some libraries sample by the factor and
  /// not by the ratio of the lengths.
  std::vector<double> scale{};
  /// Empty, or one for each axis.
  std::vector<Box> box{};
  /// If false, `scale` only says where to sample, and the output may have any length.
  bool scale_sets_size = true;
  /// Each is empty, or has one entry for each axis. The input is first resized to `via`, then
  /// `crop` is cut out, and that is resized to the output. It is one pass, with the product of the
  /// taps.
  Dims via{};
  std::vector<Range> crop{};
};

/// What to give `resize` for another library's operator.
struct Translation {
  Dims output_shape;
  ResizeOptions options;
};

/// The result's shape, from one `size` for each axis or else from `options.scale`.
Dims resized_shape(const Dims& input_shape, const ResizeOptions& options, const Dims& size = {});

/// Resizes `input` to the shape and type of `output`. On a GPU it only queues the work.
void resize(const ConstView& input, const View& output, const ResizeOptions& options,
            const Context& context = {});

/// Overwrites `grad_input` with the transpose of the same resize, applied to `grad_output`.
void resize_backward(const ConstView& grad_output, const View& grad_input,
                     const ResizeOptions& options, const Context& context = {});

/// A resize prepared for fixed layouts. Any number of threads may run one plan at once.
class ResizePlan {
 public:
  static ResizePlan forward(const Layout& input, const Layout& output,
                            const ResizeOptions& options);
  static ResizePlan backward(const Layout& grad_output, const Layout& grad_input,
                             const ResizeOptions& options);

  void run(const void* source, void* destination, const Context& context = {}) const;

 private:
  explicit ResizePlan(std::shared_ptr<const detail::Operation> operation);

  std::shared_ptr<const detail::Operation> operation_;
};

/// The row-major (out_size, in_size) matrix that resizes one axis of float64 data.
/// `options.axes` is not used.
std::vector<double> weights(std::int64_t in_size, std::int64_t out_size,
                            const ResizeOptions& options);

}  // namespace tenscale
