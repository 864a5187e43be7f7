// cv2.resize as of OpenCV 5, in its own code and not that of a vendor's back end.
#include <algorithm>
#include <cmath>

#include "methods/family.h"
#include "methods/scaled_sizes.h"
#include "taps/rules.h"

namespace tenscale::detail {
namespace {

double scale_of(const AxisRequest& axis) {
  return axis.scale.value_or(static_cast<double>(axis.out_size) /
                             static_cast<double>(axis.in_size));
}

/// Not always the same as in_size / out_size.
double step_of(const AxisRequest& axis) { return 1 / scale_of(axis); }

Locator centres(const AxisRequest& axis, bool keeps_double = false) {
  if (axis.is_long()) {
    return [step = Step(axis.in_size, axis.out_size, axis.scale)](int64_t i) {
      return step.centre(i);
    };
  }
  return [keeps_double, r = step_of(axis)](int64_t i) {
    const double x = (static_cast<double>(i) + 0.5) * r - 0.5;
    return Position::at(keeps_double ? x : static_cast<float>(x));
  };
}

/// If any axis grows, area is a linear filter that blends only where a cell straddles two pixels.
Locator straddles(const AxisRequest& axis) {
  return [s = scale_of(axis), r = step_of(axis)](int64_t output) {
    const auto i = static_cast<double>(output);
    const double pixel = std::floor(i * r);
    const auto beyond = static_cast<float>(i + 1 - (pixel + 1) * s);
    return Position{static_cast<int64_t>(pixel), beyond <= 0 ? 0 : beyond - std::floor(beyond)};
  };
}

/// Tiny overlaps are left out, and the rest are not renormalised.
Rule shrinking_area_rule(double step) {
  auto fill = [step](int64_t output, Row& row) {
    constexpr double kTinyOverlap = 1e-3;
    const double low = static_cast<double>(output) * step;
    const double high = std::min(low + step, static_cast<double>(row.in_size()));
    for (double j = std::floor(low); j == std::floor(low) || j < high; ++j) {
      const double overlap = std::min(high, j + 1) - std::max(low, j);
      row.add(static_cast<int64_t>(j), overlap > kTinyOverlap ? overlap / (high - low) : 0);
    }
  };
  return {.fill = fill, .width = step + 1, .step = step};
}

Rule nearest_rule(const AxisRequest& axis, bool exact) {
  const Step step(axis.in_size, axis.out_size, exact ? std::nullopt : axis.scale);
  if (axis.is_long()) {
    return pick_rule(step.value(),
                     [=](int64_t i) { return step.in_halves(2 * i + (exact ? 1 : 0), 0).pixel; });
  }
  const double r = step_of(axis);
  if (exact) return running_sum_rule(0, step.value(), axis.out_size);
  return pick_rule(r, [r](int64_t i) { return static_cast<int64_t>(static_cast<double>(i) * r); });
}

Rule make_rule(const MethodSpec& method, const AxisRequest& axis) {
  if (axis.all_unchanged) return identity_rule();
  const double r = step_of(axis);
  switch (method.mode.kind) {
    case Kind::kNearest:
    case Kind::kNearestExact:
      return nearest_rule(axis, method.mode.kind == Kind::kNearestExact);
    case Kind::kCubic:
      return filter_rule(r, centres(axis), keys(-0.75), Border::kReplicate);
    case Kind::kLanczos:
      return filter_rule(r, centres(axis), lanczos(4), Border::kReplicate);
    case Kind::kArea:
      if (!axis.any_grows) return shrinking_area_rule(r);
      return filter_rule(r, straddles(axis), triangle(), Border::kReplicate);
    default:
      return filter_rule(r, centres(axis), triangle(), Border::kReplicate);
  }
}

/// Weights of 8 bits, and one rounding at the end. Between the passes, values are lowered by 2^15
/// to fit an int16.
std::vector<BytePass> exact_linear_passes(std::span<const AxisCall> axes) {
  const auto pass = [](const AxisCall& axis, FixedPoint fixed_point) {
    auto fill = [centre = centres(axis.request, true)](int64_t output, Row& row) {
      const Position x = centre(output);
      const double second = std::rint(x.fraction * 256);
      row.add(x.pixel, 256 - second);
      row.add(x.pixel + 1, second);
    };
    return BytePass{axis.index, {fill, 2, step_of(axis.request)}, fixed_point};
  };
  if (axes.size() == 1) return {pass(axes[0], FixedPoint::rounding(8))};
  return {pass(axes[1], {.bias = INT16_MIN, .is_wide = true}),
          pass(axes[0], {.bias = (1 << 23) + (1 << 15), .shift = 16})};
}

/// Weights of 11 bits. The vertical pass truncates each product, even two of one edge row.
std::vector<BytePass> linear_passes(std::span<const AxisCall> axes, bool is_area) {
  const auto pass = [&](const AxisCall& axis, FixedPoint fixed_point) {
    const Locator centre = is_area ? straddles(axis.request) : centres(axis.request);
    auto fill = [=](int64_t output, Row& row) {
      const Position x = centre(output);
      const bool is_edge = x.pixel < 0 || x.pixel + 1 >= row.in_size();
      const float fraction =
          is_edge && !fixed_point.truncates_terms ? 0 : static_cast<float>(x.fraction);
      row.add(x.pixel, std::rint((1 - fraction) * 2048));
      row.add(x.pixel + 1, std::rint(fraction * 2048) * (is_edge ? FixedPoint::kSecondWeight : 1));
    };
    return BytePass{axis.index, {fill, 2, step_of(axis.request)}, fixed_point};
  };
  if (axes.size() == 1) return {pass(axes[0], FixedPoint::rounding(11))};
  return {pass(axes[1], {.shift = 4, .is_wide = true}),
          pass(axes[0], {.bias = 2, .shift = 2, .truncates_terms = true})};
}

std::vector<BytePass> byte_passes(std::span<const AxisCall> axes) {
  const Kind kind = axes[0].method->mode.kind;
  const AxisRequest& first = axes[0].request;
  if (axes.size() > 2 || axes.back().method->mode.kind != kind || first.all_unchanged) return {};
  // Halving is a plain average. OpenCV rounds its halves up for 1, 3 or 4 channels, as the linear
  // schemes do, and otherwise to even, as floating point does.
  const bool halves = axes.size() == 2 && step_of(first) == 2 && step_of(axes[1].request) == 2;
  const bool rounds_up = first.channels != 2 && first.channels <= 4;
  if (kind == Kind::kLinearExact && (!halves || first.channels == 2)) {
    return exact_linear_passes(axes);
  }
  const bool is_linear = kind == Kind::kLinear || kind == Kind::kLinearExact;
  if (halves ? rounds_up && (is_linear || kind == Kind::kArea) : is_linear) {
    return linear_passes(axes, false);
  }
  if (kind == Kind::kArea && first.any_grows) return linear_passes(axes, true);
  return {};
}

}  // namespace

Family opencv_family() {
  return {.prefix = "opencv.",
          .modes = {{"nearest", Kind::kNearest},
                    {"nearest_exact", Kind::kNearestExact},
                    {"linear", Kind::kLinear},
                    {"linear_exact", Kind::kLinearExact},
                    {"cubic", Kind::kCubic},
                    {"area", Kind::kArea},
                    {"lanczos4", Kind::kLanczos}},
          .options = {},
          .scaled_size = rounded_size<double>,
          .make_rule = make_rule,
          .byte_passes = byte_passes};
}

}  // namespace tenscale::detail
