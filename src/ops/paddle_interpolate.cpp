// Translates the attributes of Paddle's operator into an ordinary resize.
#include <algorithm>
#include <array>
#include <string_view>

#include "base/message.h"
#include "core/layout.h"
#include "tenscale/ops.h"
#include "tenscale/resize.h"

namespace tenscale::ops {
namespace {

using detail::refuse;
using std::int64_t;

struct Version {
  std::string_view name;
  std::string_view family;
  std::string_view methods;
  /// Only then does a scale set the step. Elsewhere it sets just the size.
  bool samples_by_scale;
  bool ignores_non_positive_scale;
};

constexpr std::array<Version, 4> kVersions{{
    {"v2", "paddle_v2.", "nearest, linear, bilinear, trilinear, bicubic", true, false},
    {"v1", "paddle_v1.", "nearest, bilinear", false, true},
    {"2016", "paddle_v1.", "bilinear", false, false},
    {"onednn", "onednn.", "nearest, linear, bilinear, trilinear", false, true},
}};

const Version& find_version(const std::string& name) {
  for (const Version& version : kVersions) {
    if (version.name == detail::lower_case(name)) return version;
  }
  refuse("version is '", name, "'; it must be v2, v1, 2016 or onednn");
}

/// The channel block of a name like "nchw16c", whose resized axes are `axes`; 0 for other names.
int64_t channel_block(const std::string& layout, std::string_view axes) {
  for (const int64_t block : {4, 8, 16, 32, 64}) {
    if (layout == detail::concat("nc", axes, block, "c")) return block;
  }
  return 0;
}

Dims spatial_axes(const Dims& shape, const std::string& data_layout) {
  const std::string layout = detail::lower_case(data_layout);
  const auto axes_from = [&](int64_t first, int64_t count) {
    if (count < 1 || count > detail::kMaxAxes) {
      refuse("the input has shape ", shape, "; data_layout ", data_layout, " needs rank 3, 4 or 5");
    }
    Dims axes;
    for (int64_t i = 0; i < count; ++i) axes.push_back(first + i);
    return axes;
  };
  const int64_t rank = std::ssize(shape);
  for (const std::string_view axes : {"w", "hw", "dhw"}) {
    if (layout == detail::concat("nc", axes)) return axes_from(2, rank - 2);
    if (layout == detail::concat("n", axes, "c")) return axes_from(1, rank - 2);
    const int64_t block = channel_block(layout, axes);
    if (block == 0) continue;
    if (rank == std::ssize(axes) + 3 && shape.back() == block) return axes_from(2, rank - 3);
    refuse("the input has shape ", shape, "; data_layout ", data_layout, " needs rank ",
           axes.size() + 3, " and a last axis of ", block);
  }
  refuse("data_layout is '", data_layout,
         "'; it must be NCHW, NHWC, NCW, NWC, NCDHW, NDHWC or a blocked name like nChw16c");
}

Method method_of(const InterpolateAttributes& attributes, const Version& version,
                 int64_t axis_count) {
  const std::string name = detail::lower_case(attributes.interp_method);
  if (detail::concat(" ", version.methods, ",").find(" " + name + ",") == std::string::npos) {
    refuse("interp_method is '", attributes.interp_method, "'; version ", version.name, " has ",
           version.methods);
  }
  const int64_t needed = name == "linear" ? 1 : name == "trilinear" ? 3 : 2;
  if (name != "nearest" && axis_count != needed) {
    refuse("interp_method ", name, " needs an input of rank ", needed + 2, " (", needed,
           " resized axes), but this one has ", axis_count, " axes to resize");
  }
  const std::string family(version.family);
  if (version.name == "onednn") return family + (name == "nearest" ? name : "linear");
  return Method(family + name)
      .with("align_corners", attributes.align_corners || version.name == "2016" ? 1 : 0)
      .with("align_mode", attributes.align_mode);
}

Dims checked_size(std::string_view name, const Dims& size, std::size_t count) {
  if (size.size() == count && *std::min_element(size.begin(), size.end()) > 0) return size;
  refuse(name, " is ", size, "; it must hold ", count, " positive integers");
}

/// One for each axis, or none if the attributes give no scale.
std::vector<double> given_scale(const InterpolateAttributes& attributes, const Version& version,
                                std::size_t count) {
  std::vector<double> scale = attributes.scale_tensor.value_or(attributes.scale);
  if (!attributes.scale_tensor) {
    if (scale.empty()) return {};
    if (scale.size() == 1 && scale[0] <= 0 && version.ignores_non_positive_scale) return {};
  }
  const auto is_positive = [](double value) { return value > 0; };
  if ((scale.size() != 1 && scale.size() != count) ||
      !std::all_of(scale.begin(), scale.end(), is_positive)) {
    refuse(attributes.scale_tensor ? "scale_tensor" : "scale", " is ", scale,
           "; it must hold one positive number, or one for each of the ", count, " axes");
  }
  scale.resize(count, scale[0]);
  return scale;
}

ResizeOptions options_between(const Dims& input_shape, std::string_view output_name,
                              const Dims& output_shape, const InterpolateAttributes& attributes) {
  Translation call = translate(input_shape, attributes);
  if (call.output_shape == output_shape) return std::move(call.options);
  refuse(output_name, " has shape ", output_shape, "; the attributes turn ", input_shape, " into ",
         call.output_shape);
}

}  // namespace

Translation translate(const Dims& input_shape, const InterpolateAttributes& attributes) {
  const Version& version = find_version(attributes.version);
  ResizeOptions options{.axes = spatial_axes(input_shape, attributes.data_layout)};
  const std::size_t count = options.axes.size();
  options.methods = {method_of(attributes, version, std::ssize(options.axes))};

  Dims size;
  if (attributes.size_tensor) {
    size = checked_size("size_tensor", *attributes.size_tensor, count);
  } else if (attributes.out_size) {
    size = checked_size("out_size", *attributes.out_size, count);
  } else if (options.scale = given_scale(attributes, version, count); options.scale.empty()) {
    constexpr std::array<std::string_view, 3> kNames{"(out_w)", "(out_h, out_w)",
                                                     "(out_d, out_h, out_w)"};
    const Dims all{attributes.out_d, attributes.out_h, attributes.out_w};
    size = checked_size(detail::concat("no other size or scale is given, and ", kNames[count - 1]),
                        Dims(all.end() - std::ssize(options.axes), all.end()), count);
  }
  Dims output_shape = resized_shape(input_shape, options, size);
  if (!version.samples_by_scale) options.scale.clear();
  return {std::move(output_shape), std::move(options)};
}

Dims interpolate_shape(const Dims& input_shape, const InterpolateAttributes& attributes) {
  return translate(input_shape, attributes).output_shape;
}

void interpolate(const ConstView& input, const View& output,
                 const InterpolateAttributes& attributes, const Context& context) {
  resize(input, output, options_between(input.layout.shape, "out", output.layout.shape, attributes),
         context);
}

void interpolate_grad(const ConstView& grad_output, const View& grad_input,
                      const InterpolateAttributes& attributes, const Context& context) {
  resize_backward(
      grad_output, grad_input,
      options_between(grad_input.layout.shape, "grad", grad_output.layout.shape, attributes),
      context);
}

}  // namespace tenscale::ops
