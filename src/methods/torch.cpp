// torch.nn.functional.interpolate. Coordinates are float64 for float64 data and else float32.
#include <algorithm>
#include <cmath>

#include "base/message.h"
#include "methods/family.h"
#include "methods/scaled_sizes.h"
#include "taps/rules.h"

namespace tenscale::detail {
namespace {

using Rounding = Coordinates::Rounding;

/// PyTorch's CPU kernels disagree with one another on nearest. This is its CUDA formula.
Rule nearest_rule(const AxisRequest& axis, bool half_pixel) {
  const Step step(axis.in_size, axis.out_size, axis.scale);
  const Rounding rounding = axis.is_long() ? Rounding::kExact : Rounding::kFloat;
  return formula_rule({Formula::Kind::kPick, {step, half_pixel ? 1 : 0, 0, 0, rounding}});
}

Rule interpolating_rule(const MethodSpec& method, const AxisRequest& axis) {
  const bool corners = method.flag("align_corners");
  const bool antialias = method.flag("antialias");
  const Step step = corners ? Step::between_corners(axis.in_size, axis.out_size)
                            : Step(axis.in_size, axis.out_size, axis.scale);
  // With antialiasing PyTorch takes the corners' step but still samples at pixel centres.
  const int64_t inset = corners && !antialias ? 0 : 1;
  Rounding rounding = antialias ? Rounding::kFloat : Rounding::kFusedFloat;
  if (axis.is_float64) rounding = antialias ? Rounding::kDouble : Rounding::kFusedDouble;
  if (axis.is_long()) rounding = Rounding::kExact;
  const Coordinates centres{step, inset, -inset, 0, rounding};

  Filter filter = triangle();
  if (method.mode.kind == Kind::kCubic) filter = keys(antialias ? -0.5 : -0.75);
  if (method.mode.kind == Kind::kLanczos) filter = lanczos(3);
  const StretchedFilter widened{filter, Border::kDrop, std::max(centres.rounded_step, 1.0),
                                rounding == Rounding::kFloat};
  return formula_rule({Formula::Kind::kFilter, centres,
                       antialias ? widened : StretchedFilter{filter, Border::kReplicate}});
}

/// Whether an axis that keeps its length is copied, although a scale near 1 would move its samples.
bool copies_kept_axis(const MethodSpec& method, const AxisRequest& axis) {
  const Kind kind = method.mode.kind;
  const bool antialias = method.flag("antialias");
  if (!method.flag("cuda")) return kind != Kind::kCubic || antialias;
  if (kind == Kind::kNearest || kind == Kind::kNearestExact) return axis.axis_count == 2;
  return axis.all_unchanged && !antialias;
}

Rule make_rule(const MethodSpec& method, const AxisRequest& axis) {
  const Kind kind = method.mode.kind;
  if (axis.in_size == axis.out_size && copies_kept_axis(method, axis)) return identity_rule();
  if (kind == Kind::kArea) return adaptive_average_rule(axis.in_size, axis.out_size);
  if (kind == Kind::kNearest) return nearest_rule(axis, false);
  if (kind == Kind::kNearestExact) return nearest_rule(axis, true);
  return interpolating_rule(method, axis);
}

/// The largest weight. Near an edge, a plain cubic's partial sums of outside taps count too.
double peak_weight(const MethodSpec& method, const AxisRequest& axis, const Rule& rule) {
  // The two ends of a long axis show nearly every weight, and keep a window's cost small.
  const int64_t end_rows = axis.is_long() ? 512 : axis.out_size;
  double peak = 0;
  Row row(axis.in_size);
  const bool folds = method.mode.kind == Kind::kCubic && !method.flag("antialias");
  for (int64_t output = 0; output < axis.out_size; ++output) {
    if (output == end_rows) output = std::max(output, axis.out_size - end_rows);
    rule.make_row(output, row);
    peak = std::max(peak, folds ? row.peak() : std::ranges::max(row.weights()));
  }
  return peak;
}

/// As Pillow's scheme, but always from the last axis, and with as many bits as fit an int16.
std::vector<BytePass> byte_passes(std::span<const AxisCall> axes) {
  constexpr int kMostBits = 22;
  std::vector<BytePass> passes;
  for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
    if (axis->method->mode.kind == Kind::kArea) return {};
    AxisRequest request = axis->request;
    request.is_float64 = true;
    Rule rule =
        request.in_size == request.out_size ? identity_rule() : make_rule(*axis->method, request);
    const double peak = rule.picks ? 1 : peak_weight(*axis->method, request, rule);
    int bits = 0;
    while (bits < kMostBits && 0.5 + std::ldexp(peak, bits + 1) < 0x1p15) ++bits;
    passes.push_back(BytePass::rounding(*axis, std::move(rule), bits));
  }
  return passes;
}

void check(const MethodSpec& method) {
  const Kind kind = method.mode.kind;
  const bool corners = method.flag("align_corners");
  const bool antialias = method.flag("antialias");
  if (kind == Kind::kLanczos) {
    if (antialias && !corners) return;
    refuse("method '", method.text, "': PyTorch's lanczos needs antialias and no align_corners");
  }
  if (kind != Kind::kLinear && kind != Kind::kCubic && (corners || antialias)) {
    refuse("method '", method.text,
           "': PyTorch takes align_corners and antialias only with its linear and cubic modes");
  }
}

}  // namespace

Family torch_family() {
  return {.prefix = "torch.",
          .modes = {{"nearest", Kind::kNearest},
                    {"nearest-exact", Kind::kNearestExact},
                    {"linear", Kind::kLinear},
                    {"bilinear", Kind::kLinear},
                    {"trilinear", Kind::kLinear},
                    {"bicubic", Kind::kCubic},
                    {"lanczos", Kind::kLanczos},
                    {"area", Kind::kArea}},
          .options = {{"align_corners", 0},
                      {.name = "antialias", .opposite_for = Kind::kLanczos},
                      {.name = "cuda", .needs_scale = true}},
          .scaled_size = truncated_size<double>,
          .make_rule = make_rule,
          .check = check,
          .byte_passes = byte_passes};
}

}  // namespace tenscale::detail
