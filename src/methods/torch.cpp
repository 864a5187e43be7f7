// torch.nn.functional.interpolate. Coordinates are float64 for float64 data and else float32.
#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>

#include "base/fork_safe.h"
#include "base/message.h"
#include "methods/family.h"
#include "methods/scaled_sizes.h"
#include "taps/rules.h"

namespace tenscale::detail {
namespace {

/// PyTorch's CPU kernels disagree with one another on nearest. This is its CUDA formula.
Rule nearest_rule(const AxisRequest& axis, bool half_pixel) {
  const Step step(axis.in_size, axis.out_size, axis.scale);
  if (axis.is_long()) {
    return pick_rule(step.value(), [=](int64_t i) {
      return step.in_halves(2 * i + (half_pixel ? 1 : 0), 0).pixel;
    });
  }
  return pick_rule(step.value(), [half_pixel, r = step.value<float>()](int64_t i) {
    return static_cast<int64_t>((static_cast<float>(i) + (half_pixel ? 0.5F : 0.0F)) * r);
  });
}

template <class Real>
Locator rounded_centres(Real step, bool corners, bool antialias) {
  return [=](int64_t output) {
    const auto i = static_cast<Real>(output);
    const Real half = 0.5;
    if (antialias) return Position::at(static_cast<double>(step * (i + half)) - 0.5);
    return Position::at(corners ? step * i : std::fma(step, i + half, -half));
  };
}

Rule interpolating_rule(const MethodSpec& method, const AxisRequest& axis) {
  const bool corners = method.flag("align_corners");
  const bool antialias = method.flag("antialias");
  const Step step = corners ? Step::between_corners(axis.in_size, axis.out_size)
                            : Step(axis.in_size, axis.out_size, axis.scale);
  double r = step.value();
  Locator centre;
  if (axis.is_long()) {
    // With antialiasing PyTorch takes the corners' step but still samples at pixel centres.
    centre = [=](int64_t i) { return corners && !antialias ? step.corner(i) : step.centre(i); };
  } else if (axis.is_float64) {
    centre = rounded_centres(r, corners, antialias);
  } else {
    r = step.value<float>();
    centre = rounded_centres(step.value<float>(), corners, antialias);
  }

  Filter filter = triangle();
  if (method.mode.kind == Kind::kCubic) filter = keys(antialias ? -0.5 : -0.75);
  if (method.mode.kind == Kind::kLanczos) filter = lanczos(3);
  if (antialias) {
    return filter_rule(r, centre, filter, Border::kDrop, std::max(r, 1.0),
                       !axis.is_long() && !axis.is_float64);
  }
  return filter_rule(r, centre, filter, Border::kReplicate);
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

/// Finding a peak takes every row, which is a quarter of planning a crop. Random crops soon
/// repeat a length, so recent peaks are kept.
double cached_peak_weight(const MethodSpec& method, const AxisRequest& axis, const Rule& rule) {
  constexpr std::size_t kMostKept = 4096;
  const std::tuple key{axis.in_size,
                       axis.out_size,
                       axis.scale,
                       method.mode.kind,
                       method.flag("align_corners"),
                       method.flag("antialias")};
  using Peaks = std::map<std::remove_const_t<decltype(key)>, double>;
  {
    const Locked<Peaks> peaks;
    if (const auto known = peaks->find(key); known != peaks->end()) return known->second;
  }
  const double peak = peak_weight(method, axis, rule);
  const Locked<Peaks> peaks;
  if (peaks->size() == kMostKept) peaks->clear();
  peaks->emplace(key, peak);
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
    const double peak = rule.picks ? 1 : cached_peak_weight(*axis->method, request, rule);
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
