#include "tenscale/preprocess.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "base/message.h"
#include "core/layout.h"
#include "core/resize_task.h"
#include "cpu/backend.h"
#include "cpu/scalar.h"
#include "cuda/backend.h"

namespace tenscale {
namespace {

using namespace detail;  // NOLINT(google-build-using-namespace)

constexpr int64_t kByteValues = 256;

void check_sizes(const PreprocessOptions& options, std::size_t images) {
  const auto is_length = [](int64_t length) { return length >= 1 && length <= kMaxLength; };
  if (options.size.empty() || options.size.size() > 2 ||
      !std::all_of(options.size.begin(), options.size.end(), is_length)) {
    refuse("size is ", options.size,
           "; it must be (height, width) or the shorter side, all positive");
  }
  if (!options.crop.empty() &&
      (options.crop.size() != 2 || !is_length(options.crop[0]) || !is_length(options.crop[1]))) {
    refuse("crop is ", options.crop, "; it must be a positive (height, width)");
  }
  if (!options.boxes.empty() && options.boxes.size() != images) {
    refuse("boxes has ", options.boxes.size(), " entries; give one for each of the ", images,
           " images");
  }
  if (images == 0) refuse("images is empty; it must hold at least one");
}

/// One image's way through the steps.
struct Steps {
  Rectangle box;
  int64_t height;
  int64_t width;
  Rectangle kept;
};

Steps steps_for(std::span<const ConstView> images, std::size_t number,
                const PreprocessOptions& options) {
  const Layout& image = images[number].layout;
  if (image.dtype != DType::kUInt8) {
    refuse<TypeError>("image ", number, " is not uint8, as it must be");
  }
  if (image.shape.size() != 3 || std::ranges::min(image.shape) < 1 ||
      std::ranges::max(image.shape) > kMaxLength || image.shape[2] != images[0].layout.shape[2]) {
    refuse("image ", number, " has shape ", image.shape,
           "; each must be (height, width, channels), with the same channels");
  }
  const Rectangle box = options.boxes.empty() ? Rectangle{0, 0, image.shape[0], image.shape[1]}
                                              : options.boxes[number];
  if (std::min(box.top, box.left) < 0 || std::min(box.height, box.width) < 1 ||
      box.height > image.shape[0] - box.top || box.width > image.shape[1] - box.left) {
    refuse("box ", number, " is ", Dims{box.top, box.left, box.height, box.width},
           "; its (top, left, height, width) must lie within shape ", image.shape);
  }
  const int64_t shorter = std::min(box.height, box.width);
  const bool keeps_ratio = options.size.size() == 1;
  const int64_t height = keeps_ratio ? options.size[0] * box.height / shorter : options.size[0];
  const int64_t width = keeps_ratio ? options.size[0] * box.width / shorter : options.size[1];
  if (std::max(height, width) > kMaxLength) {
    refuse("size is ", options.size, ", which makes image ", number, " longer than ", kMaxLength);
  }
  if (options.crop.empty()) return {box, height, width, {0, 0, height, width}};
  if (options.crop[0] > height || options.crop[1] > width) {
    refuse("crop is ", options.crop, "; it must fit image ", number, ", which is resized to ",
           Dims{height, width});
  }
  return {box,
          height,
          width,
          {(height - options.crop[0]) / 2, (width - options.crop[1]) / 2, options.crop[0],
           options.crop[1]}};
}

double for_channel(std::string_view name, const std::vector<double>& values, int64_t channel,
                   int64_t channels, double neutral) {
  if (values.size() > 1 && std::ssize(values) != channels) {
    refuse(name, " is ", values, "; it must hold one number, or one for each of the ", channels,
           " channels");
  }
  return values.empty() ? neutral : values[channel % values.size()];
}

std::vector<std::byte> lookup_table(const PreprocessOptions& options, DType type,
                                    int64_t channels) {
  const bool is_plain = type == DType::kUInt8;
  if (!is_plain && (type < DType::kFloat16 || type > DType::kFloat32)) {
    refuse<TypeError>("dtype is ", name_of(type),
                      "; it must be float32, float16, bfloat16 or uint8");
  }
  if (is_plain && !(options.mean.empty() && options.std.empty())) {
    refuse("mean or std was given for a uint8 batch; ask for a float type");
  }
  std::vector<std::byte> table(channels * kByteValues * size_of(type));
  for (int64_t channel = 0; channel < channels; ++channel) {
    const double rescale = is_plain ? 1 : options.rescale;
    const double mean = for_channel("mean", options.mean, channel, channels, 0);
    const double spread = for_channel("std", options.std, channel, channels, 1);
    if (!std::isfinite(rescale + mean + spread) || spread == 0) {
      refuse("rescale, mean and std are ", std::vector{rescale, mean, spread},
             "; they must be finite, and std not zero");
    }
    cpu::visit_type(type, [&]<class T>(T /*element*/) {
      T* entries = reinterpret_cast<T*>(table.data()) + channel * kByteValues;
      for (int byte = 0; byte < kByteValues; ++byte) {
        entries[byte] = cpu::narrow<T>((byte * rescale - mean) / spread);
      }
    });
  }
  return table;
}

/// Makes the images' rules. It keeps its lists between images, since allocating them would take
/// longer than a GPU needs for the image.
class ImagePlanner {
 public:
  explicit ImagePlanner(const Method& method) : options_{.axes = {0, 1}, .methods = {method}} {}

  BatchImage plan(const void* data, const Layout& layout, const Steps& steps) {
    const Dims& strides = layout.strides;
    from_ = {steps.box.height, steps.box.width, layout.shape[2]};
    to_ = {steps.height, steps.width, layout.shape[2]};
    task_.axes.clear();
    add_axes(task_, from_, to_, options_.axes, options_, Direction::kForward);
    const Arithmetic arithmetic = arithmetic_of(task_);
    const auto take = [&](int64_t index) {
      TaskAxis& axis = task_.axes[task_.axes[0].index == index ? 0 : 1];
      const Span kept = index == 0 ? Span{steps.kept.top, steps.kept.top + steps.kept.height}
                                   : Span{steps.kept.left, steps.kept.left + steps.kept.width};
      return ImageAxis{index,          std::move(axis.map), kept,
                       strides[index], axis.fixed_point,    axis.pass};
    };
    const int64_t offset = steps.box.top * strides[0] + steps.box.left * strides[1];
    const int64_t outer = is_outside(0, 1, {&layout}) ? 0 : 1;
    return {static_cast<const std::byte*>(data) + offset,
            arithmetic,
            {take(outer), take(1 - outer)},
            strides[2]};
  }

 private:
  ResizeOptions options_;
  ResizeTask task_{{DType::kUInt8}, {DType::kUInt8}};
  Dims from_;
  Dims to_;
};

}  // namespace

Dims preprocessed_shape(std::span<const ConstView> images, const PreprocessOptions& options) {
  check_sizes(options, images.size());
  const Rectangle first = steps_for(images, 0, options).kept;
  for (std::size_t number = 1; number < images.size(); ++number) {
    const Rectangle kept = steps_for(images, number, options).kept;
    if (kept.height == first.height && kept.width == first.width) continue;
    refuse("images 0 and ", number, " become ", Dims{first.height, first.width}, " and ",
           Dims{kept.height, kept.width}, "; give a crop, or size as (height, width)");
  }
  return {std::ssize(images), first.height, first.width, images[0].layout.shape[2]};
}

void preprocess(std::span<const ConstView> images, const View& batch,
                const PreprocessOptions& options, const Context& context) {
  if (const Dims shape = preprocessed_shape(images, options); batch.layout.shape != shape) {
    refuse("out has (images, height, width, channels) ", batch.layout.shape, "; it must have ",
           shape);
  }
  BatchProblem problem{{},
                       options.method.text(),
                       {batch.data, checked_output("out", batch.layout, images[0].layout)},
                       {}};
  problem.lookup = lookup_table(options, batch.layout.dtype, problem.channels());
  const Footprint written("out", problem.batch.layout);
  ImagePlanner planner(options.method);
  problem.images.reserve(images.size());
  for (std::size_t number = 0; number < images.size(); ++number) {
    const ConstView& image = images[number];
    // Copying a layout that has its strides would take longer than checking it.
    std::optional<Layout> dense;
    if (image.layout.strides.empty()) {
      dense = checked_input("an image", image.layout);
    } else {
      check_layout("an image", image.layout);
    }
    const Layout& layout = dense ? *dense : image.layout;
    check_same_device("an image", layout, batch.layout);
    written.check_apart(batch.data, Footprint("an image", layout), image.data);
    problem.images.push_back(planner.plan(image.data, layout, steps_for(images, number, options)));
  }
  batch.layout.device.kind == Device::Kind::kCpu ? cpu::run_batch(problem, context)
                                                 : cuda::run_batch(problem, context);
}

}  // namespace tenscale
