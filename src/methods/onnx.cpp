// ONNX Resize along one axis, in ONNX Runtime's float32.
#include <algorithm>
#include <cmath>

#include "base/message.h"
#include "methods/family.h"
#include "methods/scaled_sizes.h"
#include "taps/combined_rules.h"

namespace tenscale::detail {
namespace {

// In the order of the options' choices.
enum class Transform : std::uint8_t {
  kHalfPixel,
  kSymmetric,
  kPyTorch,
  kCorners,
  kAsymmetric,
  kCrop,
  kHalfPixelForNearest,
};
enum class Nearest : std::uint8_t { kPreferFloor, kPreferCeil, kFloor, kCeil };

/// The coordinate of each output, computed in `Real`.
template <class Real>
Locator coordinates(Transform transform, bool antialias, const AxisRequest& axis) {
  const auto n = static_cast<Real>(axis.in_size);
  const auto m = static_cast<Real>(axis.out_size);
  const Real s = axis.scale ? static_cast<float>(*axis.scale) : m / n;
  // A box's first and last pixel centres are the region's ends, which ONNX gives as fractions.
  const Box box = axis.box.value_or(Box{0, n});
  const auto low = static_cast<Real>(n > 1 ? box.start / (n - 1) : 0);
  const auto high = static_cast<Real>(n > 1 ? (box.stop - 1) / (n - 1) : 0);
  const auto x = [=](Real i) -> Real {
    const Real half = 0.5;
    switch (transform) {
      case Transform::kAsymmetric:
        return i / s;
      case Transform::kHalfPixelForNearest:
        return (i + half) / s;
      case Transform::kCorners:
        return m > 1 ? i * (n - 1) / (m - 1) : 0;
      case Transform::kCrop:
        return m > 1 ? low * (n - 1) + i * (high - low) * (n - 1) / (m - 1)
                     : half * (low + high) * (n - 1);
      case Transform::kSymmetric:
        return static_cast<Real>(n / 2 * (1 - m / (s * n)) + (i + 0.5) / s - 0.5);
      default:
        return transform == Transform::kPyTorch && m == 1 ? 0 : (i + half) / s - half;
    }
  };
  // Antialiasing takes the coordinate from the pixel's edge, which rounds it once more.
  const Real edge = antialias ? 0.5 : 0;
  return [=](int64_t i) {
    return Position::at(std::clamp<double>(x(static_cast<Real>(i)) + edge, -0x1p40, 0x1p40))
        .plus(-edge);
  };
}

int64_t nearest_pixel(Position x, Nearest mode) {
  constexpr double kTieTolerance = 1e-6;
  switch (mode) {
    case Nearest::kPreferFloor:
      return x.pixel + (x.fraction > 0.5 + kTieTolerance ? 1 : 0);
    case Nearest::kPreferCeil:
      return x.pixel + (x.fraction >= 0.5 - kTieTolerance ? 1 : 0);
    case Nearest::kFloor:
      return x.pixel;
    default:
      return x.pixel + (x.fraction > 0 ? 1 : 0);
  }
}

Rule interpolating_rule(const MethodSpec& method, const Locator& x, double step, double scale,
                        bool is_long) {
  if (method.mode.kind == Kind::kNearest) {
    const auto mode = static_cast<Nearest>(method.value("nearest_mode"));
    return pick_rule(step, [=](int64_t i) { return nearest_pixel(x(i), mode); });
  }
  return filter_rule(
      step, x, method.mode.kind == Kind::kLinear ? triangle() : keys(method.value("cubic_coeff_a")),
      method.flag("exclude_outside") ? Border::kDrop : Border::kReplicate,
      method.flag("antialias") ? std::max(1 / scale, 1.0) : 1,
      method.flag("antialias") && !is_long);
}

Rule make_rule(const MethodSpec& method, const AxisRequest& axis) {
  const auto transform = static_cast<Transform>(method.value("coordinate_transformation_mode"));
  if (axis.box && transform != Transform::kCrop) {
    refuse("box was given, but method '", method.text,
           "' takes one only with coordinate_transformation_mode=tf_crop_and_resize");
  }
  const double scale =
      axis.scale ? static_cast<float>(*axis.scale) : Step(axis.out_size, axis.in_size).value();
  const bool antialias = method.flag("antialias");
  const Box box = axis.box.value_or(Box{0, static_cast<double>(axis.in_size)});
  // ONNX Runtime copies an axis that keeps its length even if it is cropped, which is a defect.
  const bool is_whole = box.start == 0 && box.stop == static_cast<double>(axis.in_size);
  const bool is_kept = is_whole && axis.in_size == axis.out_size && antialias;
  if (is_whole && (scale == 1 || axis.all_unchanged)) return identity_rule();

  const Locator x = axis.is_long() ? coordinates<double>(transform, antialias, axis)
                                   : coordinates<float>(transform, antialias, axis);
  const auto rule_for = [&](double step) {
    return is_kept ? identity_rule() : interpolating_rule(method, x, step, scale, axis.is_long());
  };
  if (transform != Transform::kCrop) return rule_for(1 / scale);
  const double step =
      (box.stop - 1 - box.start) / static_cast<double>(std::max<int64_t>(axis.out_size - 1, 1));
  const auto is_outside = [x, length = axis.in_size](int64_t output) {
    const Position at = x(output);
    return at.pixel < 0 || at.pixel + (at.fraction > 0 ? 1 : 0) >= length;
  };
  return with_outside(rule_for(step), is_outside, method.value("extrapolation_value"));
}

void check(const MethodSpec& method) {
  if (method.mode.kind == Kind::kNearest && method.flag("antialias")) {
    refuse("method '", method.text, "': ONNX takes antialias only with linear and cubic");
  }
  if (!std::isfinite(method.value("cubic_coeff_a"))) {
    refuse("method '", method.text, "': cubic_coeff_a must be finite");
  }
}

}  // namespace

Family onnx_family() {
  using Type = Option::Type;
  return {
      .prefix = "onnx.",
      .modes = {{"nearest", Kind::kNearest}, {"linear", Kind::kLinear}, {"cubic", Kind::kCubic}},
      .options = {{"coordinate_transformation_mode",
                   0,
                   Type::kChoice,
                   {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
                    "asymmetric", "tf_crop_and_resize", "tf_half_pixel_for_nn"}},
                  {"nearest_mode",
                   0,
                   Type::kChoice,
                   {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"},
                   {},
                   Kind::kNearest},
                  {"cubic_coeff_a", -0.75, Type::kNumber, {}, {}, Kind::kCubic, {-0.5}},
                  {"exclude_outside", 0},
                  {"antialias", 0},
                  {"extrapolation_value", 0, Type::kNumber}},
      .scaled_size = truncated_size<float>,
      .make_rule = make_rule,
      .check = check,
      .boxes = Boxes::kAnywhere};
}

}  // namespace tenscale::detail
