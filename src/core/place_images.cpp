#include "core/place_images.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <tuple>

#include "base/message.h"
#include "base/scalar.h"
#include "core/layout.h"
#include "core/resize_task.h"
#include "cpu/backend.h"
#include "cuda/backend.h"

namespace tenscale {
namespace detail {
namespace {

double for_channel(std::string_view name, const std::vector<double>& values, int64_t channel,
                   int64_t channels, double neutral) {
  if (values.size() > 1 && std::ssize(values) != channels) {
    refuse(name, " is ", values, "; it must hold one number, or one for each of the ", channels,
           " channels");
  }
  return values.empty() ? neutral : values[channel % values.size()];
}

std::vector<std::byte> lookup_table(const PixelOptions& options, DType type, int64_t channels) {
  const bool is_plain = type == DType::kUInt8;
  if (!is_plain && (type < DType::kFloat16 || type > DType::kFloat32)) {
    refuse<TypeError>("dtype is ", name_of(type),
                      "; it must be float32, float16, bfloat16 or uint8");
  }
  if (is_plain && !(options.mean.empty() && options.std.empty())) {
    refuse("mean or std was given for a uint8 batch; ask for a float type");
  }
  if (!options.pad.empty() && !options.fill.empty())
    refuse("both pad and fill were given; give one");
  std::vector<std::byte> table(channels * kLookupEntries * size_of(type));
  for (int64_t channel = 0; channel < channels; ++channel) {
    const double rescale = is_plain ? 1 : options.rescale;
    const double mean = for_channel("mean", options.mean, channel, channels, 0);
    const double spread = for_channel("std", options.std, channel, channels, 1);
    if (!std::isfinite(rescale + mean + spread) || spread == 0) {
      refuse("rescale, mean and std are ", std::vector{rescale, mean, spread},
             "; they must be finite, and std not zero");
    }
    const auto normalized = [&](double pixel) { return (pixel * rescale - mean) / spread; };
    const double pad = normalized(for_channel("pad", options.pad, channel, channels, 0));
    visit_type(type, [&]<class T>(T /*element*/) {
      T* entries = reinterpret_cast<T*>(table.data()) + channel * kLookupEntries;
      for (int byte = 0; byte < kLookupEntries - 1; ++byte)
        entries[byte] = narrow<T>(normalized(byte));
      entries[kLookupEntries - 1] =
          narrow<T>(for_channel("fill", options.fill, channel, channels, pad));
    });
  }
  return table;
}

/// `offset` moves to where entry 0 goes, which is the other end if the axis `flips`.
WindowAxis window_axis(int64_t start, int64_t size, int64_t resized,
                       const std::vector<Level>& levels, bool flips, int64_t& offset) {
  const auto within = [&](int64_t entry) {
    return static_cast<int32_t>(std::clamp<int64_t>(entry - start, 0, size));
  };
  WindowAxis axis{static_cast<int32_t>(size), within(0), within(resized)};
  axis.inner = static_cast<int32_t>(levels.back().size);
  if (levels.size() > 1) axis.middle = static_cast<int32_t>(levels.end()[-2].size);
  int64_t* stride = axis.strides + 3 - levels.size();
  for (const Level& level : levels) {
    if (flips) offset += (level.size - 1) * level.stride;
    *stride++ = flips ? -level.stride : level.stride;
  }
  return axis;
}

/// Adds windows to a problem. It keeps its lists between them, since allocating those would take
/// longer than a GPU needs for an image.
class Planner {
 public:
  Planner(BatchProblem& problem, const Method& method)
      : problem_(problem), options_{.axes = {0, 1}, .methods = {method}} {}

  void add(const void* data, const Layout& layout, const Placement& placement) {
    const Rectangle box = placement.box.value_or(Rectangle{0, 0, layout.shape[0], layout.shape[1]});
    const auto [top, left, height, width] = placement.window;
    StoredWindow& window = problem_.windows.emplace_back(
        StoredWindow{.image = static_cast<const std::byte*>(data) + box.top * layout.strides[0] +
                              box.left * layout.strides[1],
                     .offset = placement.offset,
                     .channel_stride = placement.channel_stride,
                     .copies = placement.copies.size,
                     .copy_stride = placement.copies.stride});
    window.rows = window_axis(top, height, placement.height, placement.rows, placement.flips_rows,
                              window.offset);
    window.columns = window_axis(left, width, placement.width, placement.columns,
                                 placement.flips_columns, window.offset);
    const std::array made{Span{top + window.rows.begin, top + window.rows.end},
                          Span{left + window.columns.begin, left + window.columns.end}};
    if (made[0].size() == 0 || made[1].size() == 0) return;
    const Geometry geometry{box.height,        box.width,         placement.height, placement.width,
                            made[0].begin,     made[0].end,       made[1].begin,    made[1].end,
                            layout.strides[0], layout.strides[1], layout.strides[2]};
    if (std::exchange(last_, geometry) != geometry) add_resize(layout, box, placement, made);
    window.resize = std::ssize(problem_.resizes) - 1;
  }

 private:
  /// All that an ImageResize depends on.
  using Geometry = std::array<int64_t, 11>;

  void add_resize(const Layout& layout, const Rectangle& box, const Placement& placement,
                  const std::array<Span, 2>& made) {
    const int64_t channels = problem_.channels;
    from_ = {box.height, box.width, channels};
    to_ = {placement.height, placement.width, channels};
    task_.axes.clear();
    add_axes(task_, from_, to_, options_.axes, options_, Direction::kForward);
    const Arithmetic arithmetic = arithmetic_of(task_);
    const auto take = [&](int64_t index) {
      TaskAxis& axis = task_.axes[task_.axes[0].index == index ? 0 : 1];
      return ImageAxis{
          index,    std::move(axis.map), made.at(index), layout.strides[index], axis.fixed_point,
          axis.pass};
    };
    const int64_t outer = is_outside(0, 1, {&layout}) ? 0 : 1;
    const int64_t pixels = made[0].size() * made[1].size();
    const bool is_planar = channels > 1 && is_outside(2, 1, {&layout});
    const int64_t pixel = is_planar ? 1 : channels;
    problem_.resizes.push_back({arithmetic,
                                {take(outer), take(1 - outer)},
                                layout.strides[2],
                                {made[1].size() * pixel, pixel, is_planar ? pixels : 1},
                                pixels * channels});
  }

  BatchProblem& problem_;
  ResizeOptions options_;
  ResizeTask task_{{DType::kUInt8}, {DType::kUInt8}};
  Dims from_;
  Dims to_;
  Geometry last_{};
};

void check_placement(const Placement& placement, std::size_t number,
                     std::span<const ConstView> images, int64_t elements) {
  if (placement.image < 0 || placement.image >= std::ssize(images)) {
    refuse("placement ", number, " names image ", placement.image, ", of ", images.size());
  }
  if (placement.box) check_box(*placement.box, images[placement.image].layout, placement.image);
  const auto [top, left, height, width] = placement.window;
  if (std::min({placement.height, placement.width, height, width, placement.copies.size}) < 1 ||
      std::max({placement.height, placement.width, height, width, top, left}) > kMaxLength ||
      std::min(top, left) < -kMaxLength) {
    refuse("placement ", number, " has size ", Dims{placement.height, placement.width},
           " and window ", Dims{top, left, height, width},
           "; lengths and copies must be positive, and all within ", kMaxLength);
  }
  // Doubles cannot overflow, and are exact for any place within a result.
  auto lowest = static_cast<double>(placement.offset);
  double highest = lowest;
  const auto reach = [&](const Level& level) {
    const double distance = static_cast<double>(level.size - 1) * static_cast<double>(level.stride);
    (distance < 0 ? lowest : highest) += distance;
    return level.size < 1 ? 0 : static_cast<double>(level.size);
  };
  for (const auto& [levels, length] :
       {std::pair(&placement.rows, height), {&placement.columns, width}}) {
    double product = 1;
    for (const Level& level : *levels) product *= reach(level);
    if (levels->empty() || levels->size() > 3 || product != static_cast<double>(length)) {
      refuse("placement ", number, " needs 1 to 3 levels whose sizes multiply to ", length);
    }
  }
  reach(placement.copies);
  reach({images[0].layout.shape[2], placement.channel_stride});
  if (lowest < 0 || highest >= static_cast<double>(elements)) {
    refuse("placement ", number, " reaches from ", lowest, " to ", highest, ", and the result has ",
           elements, " elements");
  }
}

}  // namespace

void check_image(std::span<const ConstView> images, std::size_t number) {
  const Layout& image = images[number].layout;
  if (image.dtype != DType::kUInt8)
    refuse<TypeError>("image ", number, " is not uint8, as it must be");
  if (image.shape.size() != 3 || std::ranges::min(image.shape) < 1 ||
      std::ranges::max(image.shape) > kMaxLength || image.shape[2] != images[0].layout.shape[2]) {
    refuse("image ", number, " has shape ", image.shape,
           "; each must be (height, width, channels), with the same channels");
  }
}

void check_box(const Rectangle& box, const Layout& image, std::size_t number) {
  if (std::min(box.top, box.left) < 0 || std::min(box.height, box.width) < 1 ||
      box.height > image.shape[0] - box.top || box.width > image.shape[1] - box.left) {
    refuse("box ", number, " is ", Dims{box.top, box.left, box.height, box.width},
           "; its (top, left, height, width) must lie within shape ", image.shape);
  }
}

void place_checked(std::span<const ConstView> images, std::span<const Placement> placements,
                   const View& result, const PixelOptions& options, const Context& context) {
  const Layout& layout = result.layout;
  const int64_t channels = images[0].layout.shape[2];
  BatchProblem problem{{},
                       {},
                       options.method.text(),
                       channels,
                       result.data,
                       layout.dtype,
                       layout.device,
                       lookup_table(options, layout.dtype, channels)};
  const Footprint written("out", layout);
  Planner planner(problem, options.method);
  problem.windows.reserve(placements.size());
  problem.resizes.reserve(std::min<std::size_t>(placements.size(), 256));
  for (const Placement& placement : placements) {
    const ConstView& image = images[placement.image];
    // Copying a layout that has its strides would take longer than checking it.
    std::optional<Layout> dense;
    if (image.layout.strides.empty()) {
      dense = checked_input("an image", image.layout);
    } else {
      check_layout("an image", image.layout);
    }
    const Layout& source = dense ? *dense : image.layout;
    check_same_device("an image", source, layout);
    written.check_apart(result.data, Footprint("an image", source), image.data);
    planner.add(image.data, source, placement);
  }
  if (placements.empty()) return;
  layout.device == Device::cpu() ? cpu::run_batch(problem, context)
                                 : cuda::run_batch(problem, context);
}

}  // namespace detail

void place_images(std::span<const ConstView> images, std::span<const Placement> placements,
                  const View& result, const PixelOptions& options, const Context& context) {
  if (images.empty()) detail::refuse("images is empty; it must hold at least one");
  for (std::size_t number = 0; number < images.size(); ++number)
    detail::check_image(images, number);
  const Layout layout = detail::checked_output("out", result.layout, images[0].layout);
  const Dims dense = layout_like(layout, layout.shape).strides;
  for (std::size_t axis = 0; axis < dense.size(); ++axis) {
    if (layout.shape[axis] > 1 && layout.strides[axis] != dense[axis]) {
      detail::refuse("out has strides ", layout.strides, "; it must be dense");
    }
  }
  for (std::size_t number = 0; number < placements.size(); ++number) {
    detail::check_placement(placements[number], number, images,
                            detail::element_count(layout.shape));
  }
  detail::place_checked(images, placements, {result.data, layout}, options, context);
}

}  // namespace tenscale
