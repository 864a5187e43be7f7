// MATLAB's imresize, as its public ports describe it.
#include <algorithm>
#include <cmath>

#include "base/message.h"
#include "methods/family.h"
#include "taps/combined_rules.h"

namespace tenscale::detail {
namespace {

Filter filter_of(Kind kind) {
  if (kind == Kind::kNearest || kind == Kind::kBox) return rectangle();
  if (kind == Kind::kLinear) return triangle();
  return kind == Kind::kCubic ? keys(-0.5) : lanczos(kind == Kind::kLanczos ? 3 : 2);
}

double scale_of(const AxisRequest& axis) {
  return axis.scale.value_or(Step(axis.out_size, axis.in_size).value());
}

Rule make_rule(const MethodSpec& method, const AxisRequest& axis) {
  const double scale = scale_of(axis);
  const int64_t length = axis.in_size;
  // Sizes are rounded up, so only this bounds how wide a filter gets.
  if (const double least = 0.5 / static_cast<double>(std::max<int64_t>(length, 1 << 15));
      scale < least) {
    refuse("scale is ", scale, "; for length ", length, " it must be at least ", least);
  }
  // MATLAB counts pixels from 1, and the roundings of that form decide ties.
  const auto centre = [=](int64_t i) {
    return static_cast<double>(i + 1) / scale + 0.5 * (1 - 1 / scale);
  };
  const double squeeze = method.flag("antialias") ? std::min(scale, 1.0) : 1;
  const Filter filter = filter_of(method.mode.kind);
  if (filter.shape == Filter::Shape::kBox && squeeze == 1) {
    return pick_rule(1 / scale, [=](int64_t i) {
      return reflected(Position::at(centre(i)).rounded() - 1, length);
    });
  }
  const double radius = filter.radius / squeeze;
  return extended_rule(
      1 / scale, static_cast<int64_t>(std::ceil(2 * radius)) + 1,
      [=](int64_t place) { return reflected(place, length); },
      [=](int64_t i, std::span<double> weights) {
        const double x = centre(i);
        const double first = std::ceil(x - radius - 1e-9);
        for (std::size_t k = 0; k < weights.size(); ++k) {
          weights[k] = filter(snapped((first + static_cast<double>(k) - x) * squeeze, 1e-13));
        }
        return static_cast<int64_t>(first) - 1;
      });
}

/// Bytes are rounded after each pass, and the axis with the smallest scale goes first.
std::vector<BytePass> byte_passes(std::span<const AxisCall> axes) {
  constexpr int kWeightBits = 22;
  std::vector<AxisCall> ordered(axes.begin(), axes.end());
  std::ranges::stable_sort(ordered, {}, [](const auto& axis) { return scale_of(axis.request); });
  std::vector<BytePass> passes;
  passes.reserve(ordered.size());
  for (const AxisCall& axis : ordered) {
    passes.push_back(BytePass::rounding(axis, make_rule(*axis.method, axis.request), kWeightBits));
  }
  return passes;
}

double scaled_size(int64_t in_size, double scale) {
  return std::ceil(static_cast<double>(in_size) * scale);
}

}  // namespace

Family matlab_family() {
  return {.prefix = "matlab.",
          .modes = {{"nearest", Kind::kNearest},
                    {"box", Kind::kBox},
                    {"bilinear", Kind::kLinear},
                    {"bicubic", Kind::kCubic},
                    {"lanczos2", Kind::kLanczos2},
                    {"lanczos3", Kind::kLanczos}},
          .options = {{.name = "antialias", .default_value = 1, .opposite_for = Kind::kNearest}},
          .scaled_size = scaled_size,
          .make_rule = make_rule,
          .byte_passes = byte_passes};
}

}  // namespace tenscale::detail
