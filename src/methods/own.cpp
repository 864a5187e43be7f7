// tenscale's own methods: pixel centres, exact coordinates, taps outside the input dropped.
#include <algorithm>
#include <cmath>

#include "methods/family.h"
#include "taps/rules.h"

namespace tenscale::detail {
namespace {

Filter filter_of(Kind kind) {
  if (kind == Kind::kLinear) return triangle();
  return kind == Kind::kCubic ? keys(-0.5) : lanczos(3);
}

Rule make_rule(const MethodSpec& method, const AxisRequest& axis) {
  const Box box = axis.box.value_or(Box{0, static_cast<double>(axis.in_size)});
  const bool corners = method.flag("align_corners");
  const Step step = corners ? Step::across(box.stop - box.start - 1, axis.out_size - 1)
                            : Step::across(box.stop - box.start, axis.out_size);
  // The point `halves` half-steps past output i's centre, plus `pixels` half-pixels.
  const auto locate = [=](int64_t halves, int64_t pixels) -> Locator {
    const int64_t inset = corners ? 0 : 1;
    return [=](int64_t i) {
      return step.in_halves(2 * i + inset + halves, pixels - inset).plus(box.start);
    };
  };

  if (method.mode.kind == Kind::kNearest) {
    return pick_rule(step.value(), [cell = locate(0, 1)](int64_t i) { return cell(i).pixel; });
  }
  if (method.mode.kind == Kind::kArea) {
    return coverage_rule(step.value(), locate(-1, 1), locate(1, 1), Border::kDrop);
  }
  const double stretch = method.flag("antialias") ? std::max(step.value(), 1.0) : 1;
  return filter_rule(step.value(), locate(0, 0), filter_of(method.mode.kind), Border::kDrop,
                     stretch);
}

double scaled_size(int64_t in_size, double scale) {
  return std::max(1.0, std::floor(static_cast<double>(in_size) * scale + 0.5));
}

}  // namespace

Family own_family() {
  return {.prefix = "",
          .modes = {{"nearest", Kind::kNearest},
                    {"linear", Kind::kLinear},
                    {"cubic", Kind::kCubic},
                    {"lanczos", Kind::kLanczos},
                    {"area", Kind::kArea}},
          .options = {{"antialias", 1}, {"align_corners", 0}},
          .scaled_size = scaled_size,
          .make_rule = make_rule,
          .boxes = Boxes::kWithinInput};
}

}  // namespace tenscale::detail
