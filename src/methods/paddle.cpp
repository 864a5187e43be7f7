// PaddlePaddle's interpolate operators. The generations share their formulas and differ in the
// step, which is float32 even for float64 data.
#include <algorithm>

#include "base/message.h"
#include "methods/family.h"
#include "methods/scaled_sizes.h"
#include "taps/rules.h"

namespace tenscale::detail {
namespace {

Step step_of(const MethodSpec& method, const AxisRequest& axis, std::optional<double> scale) {
  // An output of length 1 has step 0 in every mode, so it samples the edge and not the centre.
  if (axis.out_size == 1 || method.flag("align_corners")) {
    return Step::between_corners(axis.in_size, axis.out_size);
  }
  return {axis.in_size, axis.out_size, scale};
}

/// How a half-pixel coordinate is rounded: to float32 after each operation, or at the end, or not.
enum class Rounding : std::uint8_t { kEachStep, kOnce, kNone };

Locator locator(Step step, bool half_pixel, bool exact, Rounding rounding) {
  if (exact) return [=](int64_t i) { return half_pixel ? step.centre(i) : step.corner(i); };
  return [=, r = step.value<float>()](int64_t i) {
    if (!half_pixel) return Position::at(r * static_cast<float>(i));
    if (rounding == Rounding::kEachStep) {
      return Position::at(r * (static_cast<float>(i) + 0.5F) - 0.5F);
    }
    const double x = r * (static_cast<double>(i) + 0.5) - 0.5;
    return Position::at(rounding == Rounding::kNone ? x : static_cast<float>(x));
  };
}

Rounding to_data_type(const AxisRequest& axis) {
  return axis.is_float64 ? Rounding::kNone : Rounding::kOnce;
}

Rule rule_with_step(const MethodSpec& method, const AxisRequest& axis, Step step,
                    Rounding rounding) {
  if (axis.all_unchanged) return identity_rule();
  const Kind kind = method.mode.kind;
  const bool corners = method.flag("align_corners");
  const bool half_pixel =
      !corners && (kind == Kind::kCubic || (kind == Kind::kLinear && !method.flag("align_mode")));
  const Locator x = locator(step, half_pixel, axis.is_long(), rounding);
  if (kind == Kind::kNearest) {
    return pick_rule(step.value(),
                     [=](int64_t i) { return corners ? x(i).rounded() : x(i).pixel; });
  }
  return filter_rule(step.value(), x, kind == Kind::kCubic ? keys(-0.75) : triangle(),
                     Border::kReplicate);
}

Rule v2_rule(const MethodSpec& method, const AxisRequest& axis) {
  std::optional<double> scale;
  if (axis.scale) scale = static_cast<float>(*axis.scale);
  return rule_with_step(method, axis, step_of(method, axis, scale), to_data_type(axis));
}

Rule v1_rule(const MethodSpec& method, const AxisRequest& axis) {
  return rule_with_step(method, axis, step_of(method, axis, std::nullopt), Rounding::kNone);
}

Rule v3_rule(const MethodSpec& method, const AxisRequest& axis) {
  if (method.mode.kind == Kind::kArea) return adaptive_average_rule(axis.in_size, axis.out_size);
  const bool antialias = method.flag("antialias");
  // Only the plain 2D kernels still give an output of length 1 the step 0.
  const Step step = (axis.axis_count == 2 && !antialias) || method.flag("align_corners")
                        ? step_of(method, axis, axis.scale)
                        : Step(axis.in_size, axis.out_size, axis.scale);
  if (!antialias || axis.all_unchanged) {
    Rounding rounding = to_data_type(axis);
    if (method.mode.kind == Kind::kLinear && axis.axis_count > 1) {
      rounding = axis.axis_count == 2 && !axis.is_last_axis ? Rounding::kOnce : Rounding::kEachStep;
    }
    return rule_with_step(method, axis, step, rounding);
  }
  const double r = axis.is_long() ? step.value() : step.value<float>();
  const Locator centre = [=, exact = axis.is_long()](int64_t i) {
    if (exact) return step.centre(i);
    return Position::at(static_cast<float>(r * (static_cast<double>(i) + 0.5))).plus(-0.5);
  };
  return filter_rule(r, centre, method.mode.kind == Kind::kCubic ? keys(-0.5) : triangle(),
                     Border::kDrop, std::max(r, 1.0));
}

void check_v3(const MethodSpec& method) {
  const Kind kind = method.mode.kind;
  if (kind == Kind::kNearest && method.flag("align_corners")) {
    refuse("method '", method.text, "': Paddle does not take align_corners with nearest");
  }
  if (kind != Kind::kLinear && kind != Kind::kCubic && method.flag("antialias")) {
    refuse("method '", method.text,
           "': Paddle takes antialias only with its linear and cubic modes");
  }
}

Option align_mode(double default_value) {
  return {"align_mode", default_value, Option::Type::kChoice, {"0", "1"}, {}, Kind::kLinear};
}

}  // namespace

Family paddle_family() {
  return {.prefix = "paddle.",
          .modes = {{"nearest", Kind::kNearest},
                    {"linear", Kind::kLinear},
                    {"bilinear", Kind::kLinear},
                    {"trilinear", Kind::kLinear},
                    {"bicubic", Kind::kCubic},
                    {"area", Kind::kArea}},
          .options = {{"align_corners", 0}, align_mode(0), {"antialias", 0}},
          .scaled_size = truncated_size<double>,
          .make_rule = v3_rule,
          .check = check_v3};
}

Family paddle_v2_family() {
  return {.prefix = "paddle_v2.",
          .modes = {{"nearest", Kind::kNearest},
                    {"linear", Kind::kLinear},
                    {"bilinear", Kind::kLinear},
                    {"trilinear", Kind::kLinear},
                    {"bicubic", Kind::kCubic}},
          .options = {{"align_corners", 0}, align_mode(0)},
          .scaled_size = truncated_size<float>,
          .make_rule = v2_rule};
}

Family paddle_v1_family() {
  return {.prefix = "paddle_v1.",
          .modes = {{"nearest", Kind::kNearest}, {"bilinear", Kind::kLinear}},
          .options = {{"align_corners", 1}, align_mode(1)},
          .scaled_size = truncated_size<float>,
          .make_rule = v1_rule};
}

}  // namespace tenscale::detail
