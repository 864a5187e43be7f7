// Turns images of different sizes into one batch for a model.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "tenscale/method.h"
#include "tenscale/runtime.h"
#include "tenscale/tensor.h"

namespace tenscale {

struct Rectangle {
  std::int64_t top = 0;
  std::int64_t left = 0;
  std::int64_t height = 0;
  std::int64_t width = 0;
};

/// The steps are: cut out the box, resize to bytes, crop, and `(byte * rescale - mean) / std`.
struct PreprocessOptions {
  /// (height, width), or the shorter side alone. The longer is then `size * long / short`.
  Dims size{};
  Method method = "pillow.bicubic";
  /// Empty, or the (height, width) of a centre crop. Only that part is computed.
  Dims crop{};
  /// Empty, or one for each image.
  std::vector<Rectangle> boxes{};
  /// A uint8 batch is not rescaled, and takes no mean or std.
  double rescale = 1.0 / 255;
  /// Empty, or one number, or one for each channel.
  std::vector<double> mean{};
  std::vector<double> std{};
};

/// The batch's (images, height, width, channels). Each image is uint8 (height, width, channels).
Dims preprocessed_shape(std::span<const ConstView> images, const PreprocessOptions& options);

/// `batch` has that shape; its strides decide whether memory holds NHWC or NCHW. It is uint8,
/// float16, bfloat16 or float32.
void preprocess(std::span<const ConstView> images, const View& batch,
                const PreprocessOptions& options, const Context& context = {});

}  // namespace tenscale
