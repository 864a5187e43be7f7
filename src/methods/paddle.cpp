// PaddlePaddle's interpolate operators. The generations share their formulas and differ in the
// step, which is float32 even for float64 data.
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

/// `keeps_double` says that a half-pixel coordinate is not rounded to float32.
Locator locator(Step step, bool half_pixel, bool exact, bool keeps_double) {
  if (exact) return [=](int64_t i) { return half_pixel ? step.centre(i) : step.corner(i); };
  return [=, r = step.value<float>()](int64_t i) {
    if (!half_pixel) return Position::at(r * static_cast<float>(i));
    const double x = r * (static_cast<double>(i) + 0.5) - 0.5;
    return Position::at(keeps_double ? x : static_cast<float>(x));
  };
}

Rule rule_with_step(const MethodSpec& method, const AxisRequest& axis, Step step,
                    bool keeps_double) {
  if (axis.all_unchanged) return identity_rule();
  const Kind kind = method.mode.kind;
  const bool corners = method.flag("align_corners");
  const bool half_pixel =
      !corners && (kind == Kind::kCubic || (kind == Kind::kLinear && !method.flag("align_mode")));
  const Locator x = locator(step, half_pixel, axis.is_long(), keeps_double);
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
  return rule_with_step(method, axis, step_of(method, axis, scale), axis.is_float64);
}

Rule v1_rule(const MethodSpec& method, const AxisRequest& axis) {
  return rule_with_step(method, axis, step_of(method, axis, std::nullopt), true);
}

Option align_mode(double default_value) {
  return {"align_mode", default_value, Option::Type::kChoice, {"0", "1"}};
}

}  // namespace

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
