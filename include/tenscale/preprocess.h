// Turns images of different sizes into a model's input.
#pragma once

#include <cstdint>
#include <optional>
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

  bool operator==(const Rectangle&) const = default;
};

/// One level of the nested loops that lead through a result. The stride is in elements.
struct Level {
  std::int64_t size = 1;
  std::int64_t stride = 0;
};

/// Says where one image, or one tile of it, goes in a result.
struct Placement {
  std::int64_t image = 0;
  /// The part of the image that is resized; by default all of it.
  std::optional<Rectangle> box{};
  /// The size that it is resized to. Only the pixels in the window are computed.
  std::int64_t height = 1;
  std::int64_t width = 1;
  /// The part of the resized image that is stored. Whatever lies beyond the image is padding.
  Rectangle window{};
  bool flips_rows = false;
  bool flips_columns = false;
  /// Where the window's first pixel goes, in elements.
  std::int64_t offset = 0;
  /// The window's rows and columns as one to three levels each, outermost first. A plain image has
  /// one. With patches of 16 pixels, the last has size 16.
  std::vector<Level> rows{};
  std::vector<Level> columns{};
  std::int64_t channel_stride = 1;
  /// The window is stored so many times, as a still image is for a model of videos.
  Level copies{};
};

/// Each byte of the resize becomes `(byte * rescale - mean) / std`, unless the result is uint8.
/// Each list is empty, or has one number, or one for each channel.
struct PixelOptions {
  Method method = "pillow.bicubic";
  double rescale = 1.0 / 255;
  std::vector<double> mean{};
  std::vector<double> std{};
  /// Padding is the pixel `pad`, by default 0, which is normalised too. Or it is `fill`, as it is.
  std::vector<double> pad{};
  std::vector<double> fill{};
};

/// Each image is uint8 (height, width, channels), with any strides. `result` is dense, and of
/// uint8, float16, bfloat16 or float32. The placements must not overlap; what they leave out is not
/// written. On a GPU the number of launches does not depend on them.
void place_images(std::span<const ConstView> images, std::span<const Placement> placements,
                  const View& result, const PixelOptions& options, const Context& context = {});

/// Where a crop lies, or an image within a larger one. They differ in where an odd pixel goes.
enum class Anchor : std::uint8_t {
  /// The start is half of the slack, rounded down, as in transformers.
  kCentre,
  /// As in torchvision and timm: a crop rounds that half to even, and padding has less in front.
  kTorchvision,
  kTopLeft,
};

/// The steps are: cut out the box, resize to bytes, crop or pad, flip, and normalise.
struct PreprocessOptions {
  /// (height, width), or the shorter side alone. The longer is then `size * long / short`.
  Dims size{};
  Method method = "pillow.bicubic";
  /// Empty, or the (height, width) of a crop. Only that part is computed.
  Dims crop{};
  /// Empty, or one for each image.
  std::vector<Rectangle> boxes{};
  /// These, and `pad` and `fill`, are as in PixelOptions.
  double rescale = 1.0 / 255;
  std::vector<double> mean{};
  std::vector<double> std{};
  std::vector<double> pad{};
  std::vector<double> fill{};
  /// With a shorter side, the most that the longer may be.
  std::optional<std::int64_t> max_size{};
  /// The image keeps its proportions within `size`, and the rest is padding, by default of 114.
  bool letterbox = false;
  Anchor anchor = Anchor::kCentre;
  /// Each is empty, or says for each image whether left and right, or top and bottom, swap.
  std::vector<bool> flips{};
  std::vector<bool> vertical_flips{};
};

/// The geometry that `preprocess` gives each image. The fields that lead into a result are not set.
std::vector<Placement> preprocess_geometry(std::span<const ConstView> images,
                                           const PreprocessOptions& options);

/// The batch's (images, height, width, channels). Each image is uint8 (height, width, channels).
Dims preprocessed_shape(std::span<const ConstView> images, const PreprocessOptions& options);

/// `batch` has that shape; its strides decide whether memory holds NHWC or NCHW. It is uint8,
/// float16, bfloat16 or float32.
void preprocess(std::span<const ConstView> images, const View& batch,
                const PreprocessOptions& options, const Context& context = {});

}  // namespace tenscale
