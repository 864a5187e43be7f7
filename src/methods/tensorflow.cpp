// tf.image.resize and tf.compat.v1.image.resize. Coordinates are float32, and a scale sets only
// the size.
#include <algorithm>
#include <cmath>

#include "base/message.h"
#include "methods/family.h"
#include "methods/scaled_sizes.h"
#include "taps/rules.h"

namespace tenscale::detail {
namespace {

/// It jumps to zero at 1.5, so that comparison repeats TensorFlow's float32 steps.
double gaussian(double x, double stretch) {
  const float rounded = static_cast<float>(x * stretch) * (1 / static_cast<float>(stretch));
  return std::abs(rounded) < 1.5F ? std::exp(-2 * x * x) : 0;
}

double mitchell(double distance, double /*unused*/) {
  const double x = std::abs(distance);
  if (x < 1) return (7.0 / 6 * x - 2) * x * x + 8.0 / 9;
  return x < 2 ? ((-7.0 / 18 * x + 2) * x - 10.0 / 3) * x + 16.0 / 9 : 0;
}

/// (i + halves / 2) * step, where `r` is the step as TensorFlow has it.
Locator along(const AxisRequest& axis, Step step, float r, int halves) {
  if (axis.is_long()) return [=](int64_t i) { return step.in_halves(2 * i + halves, 0); };
  return [=](int64_t i) {
    return Position::at((static_cast<float>(i) + 0.5F * static_cast<float>(halves)) * r);
  };
}

/// The kernels that have one operator each.
Rule classic_rule(Kind kind, const AxisRequest& axis, bool corners, bool half_pixel) {
  const Step step = corners && axis.out_size > 1 && axis.in_size > 1
                        ? Step::between_corners(axis.in_size, axis.out_size)
                        : Step(axis.in_size, axis.out_size);
  const double r = step.value();
  const auto at = [&](int halves) { return along(axis, step, step.value<float>(), halves); };
  if (kind == Kind::kArea) return coverage_rule(r, at(0), at(2), Border::kReplicate, true);
  const Locator x = at(half_pixel ? 1 : 0);
  if (kind == Kind::kNearest) {
    return pick_rule(r, [=](int64_t i) { return corners ? x(i).rounded() : x(i).pixel; });
  }
  const Locator centre = [=](int64_t i) {
    Position position = x(i).plus(half_pixel ? -0.5 : 0);
    // The cubic's weights come from a table of this many fractions.
    constexpr double kTableSize = 1024;
    if (kind != Kind::kCubic) return position;
    return Position{position.pixel}.plus(std::rint(position.fraction * kTableSize) / kTableSize);
  };
  if (kind == Kind::kLinear) return filter_rule(r, centre, triangle(), Border::kReplicate);
  return half_pixel ? filter_rule(r, centre, keys(-0.5), Border::kDrop)
                    : filter_rule(r, centre, keys(-0.75), Border::kReplicate);
}

Filter filter_of(Kind kind, double stretch) {
  switch (kind) {
    case Kind::kLinear:
      return triangle();
    case Kind::kCubic:
      return keys(-0.5);
    case Kind::kGaussian:
      return {gaussian, 1.5, stretch};
    case Kind::kMitchell:
      return {mitchell, 2};
    default:
      return lanczos(kind == Kind::kLanczos ? 3 : 5);
  }
}

Rule v2_rule(const MethodSpec& method, const AxisRequest& axis) {
  const Kind kind = method.mode.kind;
  const bool antialias = method.flag("antialias");
  const bool is_classic_unless_widened = kind == Kind::kLinear || kind == Kind::kCubic;
  if (kind == Kind::kNearest || kind == Kind::kArea || (is_classic_unless_widened && !antialias)) {
    return classic_rule(kind, axis, false, true);
  }
  const Step step(axis.in_size, axis.out_size);
  const float inverse = 1 / (static_cast<float>(axis.out_size) / static_cast<float>(axis.in_size));
  const double r = axis.is_long() ? step.value() : inverse;
  const Locator centre = [x = along(axis, step, inverse, 1)](int64_t i) { return x(i).plus(-0.5); };
  const double stretch = antialias ? std::max(r, 1.0) : 1;
  return filter_rule(r, centre, filter_of(kind, stretch), Border::kDrop, stretch);
}

Rule v1_rule(const MethodSpec& method, const AxisRequest& axis) {
  return classic_rule(method.mode.kind, axis, method.flag("align_corners"),
                      method.flag("half_pixel_centers"));
}

void check_v1(const MethodSpec& method) {
  if (!method.flag("half_pixel_centers")) return;
  if (method.flag("align_corners") || method.mode.kind == Kind::kArea) {
    refuse("method '", method.text,
           "': TensorFlow takes half_pixel_centers neither with align_corners nor with area");
  }
}

}  // namespace

Family tensorflow_family() {
  return {.prefix = "tensorflow.",
          .modes = {{"nearest", Kind::kNearest},
                    {"bilinear", Kind::kLinear},
                    {"bicubic", Kind::kCubic},
                    {"area", Kind::kArea},
                    {"lanczos3", Kind::kLanczos},
                    {"lanczos5", Kind::kLanczos5},
                    {"gaussian", Kind::kGaussian},
                    {"mitchellcubic", Kind::kMitchell}},
          .options = {{"antialias", 0}},
          .scaled_size = rounded_size<float>,
          .make_rule = v2_rule};
}

Family tensorflow_v1_family() {
  return {.prefix = "tensorflow_v1.",
          .modes = {{"nearest", Kind::kNearest},
                    {"bilinear", Kind::kLinear},
                    {"bicubic", Kind::kCubic},
                    {"area", Kind::kArea}},
          .options = {{"align_corners", 0}, {"half_pixel_centers", 0}},
          .scaled_size = rounded_size<float>,
          .make_rule = v1_rule,
          .check = check_v1};
}

}  // namespace tenscale::detail
