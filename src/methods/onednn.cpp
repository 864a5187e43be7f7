// oneDNN's resampling primitive: pixel centres in float32. A scale sets only the size.
#include "methods/family.h"
#include "methods/scaled_sizes.h"
#include "taps/rules.h"

namespace tenscale::detail {
namespace {

Rule make_rule(const MethodSpec& method, const AxisRequest& axis) {
  const Step step(axis.in_size, axis.out_size);
  const Locator centre = [step, exact = axis.is_long(), n = static_cast<float>(axis.in_size),
                          m = static_cast<float>(axis.out_size)](int64_t i) {
    return exact ? step.centre(i) : Position::at((static_cast<float>(i) + 0.5F) * n / m - 0.5F);
  };
  if (method.mode.kind == Kind::kNearest) {
    return pick_rule(step.value(), [centre](int64_t i) { return centre(i).rounded(); });
  }
  return filter_rule(step.value(), centre, triangle(), Border::kReplicate);
}

}  // namespace

Family onednn_family() {
  return {.prefix = "onednn.",
          .modes = {{"nearest", Kind::kNearest}, {"linear", Kind::kLinear}},
          .options = {},
          .scaled_size = truncated_size<float>,
          .make_rule = make_rule};
}

}  // namespace tenscale::detail
