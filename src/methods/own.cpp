// tenscale's own methods: pixel centres, exact coordinates, taps outside the input dropped. An
// output whose centre lies outside the input is zero.
#include <algorithm>
#include <cmath>

#include "methods/family.h"
#include "taps/combined_rules.h"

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
  // Output i's centre moved by `halves` half-steps and `pixels` half-pixels.
  const auto at = [&](int64_t halves, int64_t pixels) {
    const int64_t inset = corners ? 0 : 1;
    return Coordinates{step, inset + halves, pixels - inset, box.start};
  };
  const double stretch = method.flag("antialias") ? std::max(step.value(), 1.0) : 1;
  const Kind kind = method.mode.kind;
  Rule rule = formula_rule(
      kind == Kind::kNearest ? Formula{Formula::Kind::kPick, at(0, 1)}
      : kind == Kind::kArea
          ? Formula{Formula::Kind::kCells, at(-1, 1)}
          : Formula{Formula::Kind::kFilter, at(0, 0), {filter_of(kind), Border::kDrop, stretch}});
  const auto is_outside = [centre = at(0, 1), length = axis.in_size](int64_t output) {
    const int64_t pixel = centre(output).pixel;
    return pixel < 0 || pixel >= length;
  };
  const bool passes_edge = box.start < 0 || box.stop > static_cast<double>(axis.in_size);
  if (!passes_edge || !(is_outside(0) || is_outside(axis.out_size - 1))) return rule;
  return with_outside(std::move(rule), is_outside, 0);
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
          .boxes = Boxes::kAscending};
}

}  // namespace tenscale::detail
