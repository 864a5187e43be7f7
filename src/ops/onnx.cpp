// Translates an ONNX Resize node into an ordinary resize.
#include "tenscale/onnx.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>

#include "base/message.h"
#include "core/layout.h"

namespace tenscale::onnx {
namespace {

using detail::refuse;
using std::int64_t;

Method method_of(const Resize& node) {
  if (node.mode != "nearest" && node.mode != "linear" && node.mode != "cubic") {
    refuse("mode is '", node.mode, "'; it must be nearest, linear or cubic");
  }
  return Method("onnx." + node.mode)
      .with("coordinate_transformation_mode", node.coordinate_transformation_mode)
      .with("nearest_mode", node.nearest_mode)
      .with("cubic_coeff_a", node.cubic_coeff_a)
      .with("extrapolation_value", node.extrapolation_value)
      .with("exclude_outside", node.exclude_outside ? 1 : 0)
      .with("antialias", node.antialias && node.mode != "nearest" ? 1 : 0);
}

/// The axes that the node's lists describe.
Dims listed_axes(const Dims& shape, const Resize& node) {
  Dims axes;
  for (const int64_t given : node.axes) {
    const int64_t axis = detail::checked_axes({given}, shape)[0];
    if (std::count(axes.begin(), axes.end(), axis) > 0) {
      refuse("axes is ", detail::concat(node.axes), "; it must not name an axis twice");
    }
    axes.push_back(axis);
  }
  if (axes.empty()) {
    axes.resize(shape.size());
    std::iota(axes.begin(), axes.end(), 0);
  }
  if (node.scales.empty() == node.sizes.empty()) refuse("give exactly one of scales and sizes");
  if (const std::size_t count = node.scales.size() + node.sizes.size(); count != axes.size()) {
    refuse(node.sizes.empty() ? "scales" : "sizes", " has ", count, " entries; it needs ",
           axes.size());
  }
  if (!node.sizes.empty() && std::ranges::min(node.sizes) < 0) {
    refuse("sizes is ", detail::concat(node.sizes), "; no entry can be negative");
  }
  return axes;
}

/// The one scale of all listed axes, if the aspect ratio is kept.
std::optional<float> shared_scale(const Dims& shape, const Dims& axes, const Resize& node) {
  const std::string& policy = node.keep_aspect_ratio_policy;
  if (policy != "stretch" && policy != "not_larger" && policy != "not_smaller") {
    refuse("keep_aspect_ratio_policy is '", policy,
           "'; it must be stretch, not_larger or not_smaller");
  }
  if (policy == "stretch" || node.sizes.empty()) return std::nullopt;
  std::vector<float> scales;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    scales.push_back(static_cast<float>(node.sizes[i]) / static_cast<float>(shape[axes[i]]));
  }
  const auto [least, most] = std::minmax_element(scales.begin(), scales.end());
  return policy == "not_larger" ? *least : *most;
}

}  // namespace

Translation translate(const Dims& input_shape, const Resize& node) {
  detail::check_shape("input", input_shape);
  const Dims axes = listed_axes(input_shape, node);
  const std::optional<float> shared = shared_scale(input_shape, axes, node);
  const bool crops =
      node.coordinate_transformation_mode == "tf_crop_and_resize" && !node.roi.empty();
  if (crops && node.roi.size() != 2 * axes.size()) {
    refuse("roi has ", node.roi.size(), " entries; it needs ", axes.size(),
           " starts, then as many ends");
  }

  ResizeOptions options{.methods = {method_of(node)}, .scale_sets_size = !shared};
  Dims sizes;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const int64_t length = input_shape[axes[i]];
    const bool has_scale = shared || !node.scales.empty();
    const double scale = node.scales.empty() ? shared.value_or(0) : node.scales[i];
    const bool is_whole =
        !crops || length == 1 || (node.roi[i] == 0 && node.roi[axes.size() + i] == 1);
    const bool is_kept = is_whole && (has_scale ? scale == 1 : node.sizes[i] == length);
    // A resize needs one axis, even if none changes.
    if (is_kept && (i + 1 < axes.size() || !options.axes.empty())) continue;
    options.axes.push_back(axes[i]);
    if (has_scale) options.scale.push_back(scale);
    if (shared) sizes.push_back(std::llround(*shared * static_cast<float>(length)));
    if (!has_scale) sizes.push_back(node.sizes[i]);
    const auto last = static_cast<double>(length - 1);
    if (crops) options.box.push_back({node.roi[i] * last, node.roi[axes.size() + i] * last + 1});
  }
  return {resized_shape(input_shape, options, sizes), options};
}

}  // namespace tenscale::onnx
