// The usual ways to size and crop an image, as placements.
#include "tenscale/preprocess.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/message.h"
#include "core/layout.h"
#include "core/place_images.h"

namespace tenscale {
namespace {

using namespace detail;  // NOLINT(google-build-using-namespace)

void check_options(const PreprocessOptions& options, std::size_t images) {
  const auto is_length = [](int64_t length) { return length >= 1 && length <= kMaxLength; };
  if (options.size.empty() || options.size.size() > 2 ||
      !std::ranges::all_of(options.size, is_length)) {
    refuse("size is ", options.size,
           "; it must be (height, width) or the shorter side, all positive");
  }
  if (!options.crop.empty() &&
      (options.crop.size() != 2 || !std::ranges::all_of(options.crop, is_length))) {
    refuse("crop is ", options.crop, "; it must be a positive (height, width)");
  }
  if (options.max_size &&
      (options.size.size() != 1 || options.letterbox || !is_length(*options.max_size))) {
    refuse("max_size is ", *options.max_size,
           "; it must be positive, and goes only with a shorter side as the size");
  }
  if (options.letterbox && !options.crop.empty())
    refuse("both letterbox and crop were given; give one");
  for (const auto& [name, count] : {std::pair("boxes", options.boxes.size()),
                                    {"flips", options.flips.size()},
                                    {"vertical_flips", options.vertical_flips.size()}}) {
    if (count == 0 || count == images) continue;
    refuse(name, " has ", count, " entries; give one for each of the ", images, " images");
  }
  if (images == 0) refuse("images is empty; it must hold at least one");
}

std::pair<int64_t, int64_t> resized_size(int64_t height, int64_t width,
                                         const PreprocessOptions& options) {
  if (options.letterbox) {
    const auto ratio = [](int64_t a, int64_t b) {
      return static_cast<double>(a) / static_cast<double>(b);
    };
    const double scale =
        std::min(ratio(options.size[0], height), ratio(options.size.back(), width));
    const auto scaled = [&](int64_t length) {
      return std::max<int64_t>(std::llrint(static_cast<double>(length) * scale), 1);
    };
    return {scaled(height), scaled(width)};
  }
  if (options.size.size() == 2) return {options.size[0], options.size[1]};
  int64_t shorter = options.size[0];
  int64_t longer = shorter * std::max(height, width) / std::min(height, width);
  if (options.max_size && longer > *options.max_size) {
    shorter = std::max<int64_t>(*options.max_size * shorter / longer, 1);
    longer = *options.max_size;
  }
  return height < width ? std::pair(shorter, longer) : std::pair(longer, shorter);
}

/// The slack is negative if the window is longer than the image.
int64_t window_start(int64_t slack, Anchor anchor) {
  if (anchor == Anchor::kTopLeft) return 0;
  if (anchor == Anchor::kCentre) return slack >> 1;
  return slack < 0 ? slack / 2 : std::llrint(static_cast<double>(slack) / 2);
}

Placement geometry_of(std::span<const ConstView> images, std::size_t number,
                      const PreprocessOptions& options) {
  check_image(images, number);
  const Layout& image = images[number].layout;
  const Rectangle box = options.boxes.empty() ? Rectangle{0, 0, image.shape[0], image.shape[1]}
                                              : options.boxes[number];
  check_box(box, image, number);
  const auto [height, width] = resized_size(box.height, box.width, options);
  if (std::max(height, width) > kMaxLength) {
    refuse("size is ", options.size, ", which makes image ", number, " longer than ", kMaxLength);
  }
  const Dims& kept = options.letterbox ? options.size : options.crop;
  Rectangle window{0, 0, kept.empty() ? height : kept[0], kept.empty() ? width : kept.back()};
  // A letterbox has the smaller half of its padding in front.
  const Anchor anchor = options.letterbox && options.anchor == Anchor::kCentre
                            ? Anchor::kTorchvision
                            : options.anchor;
  window.top = window_start(height - window.height, anchor);
  window.left = window_start(width - window.width, anchor);
  return {static_cast<int64_t>(number),
          box,
          height,
          width,
          window,
          !options.vertical_flips.empty() && options.vertical_flips[number],
          !options.flips.empty() && options.flips[number]};
}

Dims shape_of(std::span<const Placement> placements, std::span<const ConstView> images) {
  const Rectangle first = placements[0].window;
  for (const Placement& other : placements) {
    if (other.window.height == first.height && other.window.width == first.width) continue;
    refuse("images 0 and ", other.image, " become ", Dims{first.height, first.width}, " and ",
           Dims{other.window.height, other.window.width},
           "; give a crop, or size as (height, width)");
  }
  return {std::ssize(images), first.height, first.width, images[0].layout.shape[2]};
}

}  // namespace

std::vector<Placement> preprocess_geometry(std::span<const ConstView> images,
                                           const PreprocessOptions& options) {
  check_options(options, images.size());
  std::vector<Placement> placements;
  placements.reserve(images.size());
  for (std::size_t number = 0; number < images.size(); ++number) {
    placements.push_back(geometry_of(images, number, options));
  }
  return placements;
}

Dims preprocessed_shape(std::span<const ConstView> images, const PreprocessOptions& options) {
  return shape_of(preprocess_geometry(images, options), images);
}

void preprocess(std::span<const ConstView> images, const View& batch,
                const PreprocessOptions& options, const Context& context) {
  std::vector<Placement> placements = preprocess_geometry(images, options);
  if (const Dims shape = shape_of(placements, images); batch.layout.shape != shape) {
    refuse("out has (images, height, width, channels) ", batch.layout.shape, "; it must have ",
           shape);
  }
  const Layout layout = checked_output("out", batch.layout, images[0].layout);
  for (Placement& placement : placements) {
    placement.offset = placement.image * layout.strides[0];
    placement.rows = {{layout.shape[1], layout.strides[1]}};
    placement.columns = {{layout.shape[2], layout.strides[2]}};
    placement.channel_stride = layout.strides[3];
  }
  PixelOptions pixels{options.method, options.rescale, options.mean,
                      options.std,    options.pad,     options.fill};
  constexpr double kLetterboxGrey = 114;
  if (options.letterbox && pixels.pad.empty() && pixels.fill.empty()) pixels.pad = {kLetterboxGrey};
  place_checked(images, placements, {batch.data, layout}, pixels, context);
}

}  // namespace tenscale
