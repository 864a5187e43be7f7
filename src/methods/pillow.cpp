// PIL.Image.resize, as of Pillow 13. It takes no scale, so a scale sets only the size.
#include <algorithm>
#include <cmath>
#include <numbers>

#include "methods/family.h"
#include "methods/scaled_sizes.h"
#include "taps/rules.h"

namespace tenscale::detail {
namespace {

constexpr int kWeightBits = 22;

double hamming(double x, double /*unused*/) {
  if (x == 0) return 1;
  return std::abs(x) < 1 ? sinc(x) * (0.54F + 0.46F * std::cos(std::numbers::pi * x)) : 0;
}

Filter filter_of(Kind kind) {
  if (kind == Kind::kBox) return rectangle();
  if (kind == Kind::kHamming) return {hamming, 1};
  if (kind == Kind::kLinear) return triangle();
  return kind == Kind::kCubic ? keys(-0.5) : lanczos(3);
}

Rule make_rule(const MethodSpec& method, const AxisRequest& axis) {
  Box box = axis.box.value_or(Box{0, static_cast<double>(axis.in_size)});
  double length = box.stop - box.start;
  if (!axis.is_long()) {
    length = static_cast<float>(box.stop) - static_cast<float>(box.start);
    box.start = static_cast<float>(box.start);
  }
  const double r = length / static_cast<double>(axis.out_size);
  if (method.mode.kind != Kind::kNearest) {
    return sliding_rule({filter_of(method.mode.kind), box.start, r, axis.in_size});
  }
  // Pillow sends 16-bit images through its general transform, which multiplies instead of summing.
  if (!axis.is_long() && axis.is_uint16) {
    return pick_rule(r, [=](int64_t i) {
      return static_cast<int64_t>(r * (static_cast<double>(i) + 0.5) + box.start);
    });
  }
  if (!axis.is_long()) return running_sum_rule(box.start, r, axis.out_size);
  return pick_rule(r, [=, step = Step::across(length, axis.out_size)](int64_t i) {
    return step.centre(i).plus(box.start).rounded();
  });
}

/// Pillow 13 starts with the height if that loses more than twice as many pixels as the width.
/// Earlier releases start with the width.
bool starts_with_height(const AxisCall& height, const AxisCall& width) {
  const auto lost = [](const AxisCall& axis) {
    return axis.request.in_size - axis.request.out_size;
  };
  return !width.method->flag("width_first") && lost(height) > std::max<int64_t>(2 * lost(width), 0);
}

std::vector<BytePass> byte_passes(std::span<const AxisCall> axes) {
  std::vector<BytePass> passes;
  passes.reserve(axes.size());
  for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
    passes.push_back(
        BytePass::rounding(*axis, make_rule(*axis->method, axis->request), kWeightBits));
  }
  if (axes.size() == 2 && starts_with_height(axes[0], axes[1])) {
    std::swap(passes[0], passes[1]);
  }
  return passes;
}

/// Filters without negative lobes cannot overshoot, and are within 1 of Pillow without this.
std::optional<int64_t> first_uint16_pass(std::span<const AxisCall> axes) {
  if (axes.size() != 2) return std::nullopt;
  const AxisCall& first = axes[starts_with_height(axes[0], axes[1]) ? 0 : 1];
  const Kind kind = first.method->mode.kind;
  return kind == Kind::kCubic || kind == Kind::kLanczos ? std::optional(first.index) : std::nullopt;
}

}  // namespace

Family pillow_family() {
  return {.prefix = "pillow.",
          .modes = {{"nearest", Kind::kNearest},
                    {"box", Kind::kBox},
                    {"bilinear", Kind::kLinear},
                    {"hamming", Kind::kHamming},
                    {"bicubic", Kind::kCubic},
                    {"lanczos", Kind::kLanczos}},
          .options = {{"width_first", 0}},
          .scaled_size = rounded_size<double>,
          .make_rule = make_rule,
          .boxes = Boxes::kWithinInput,
          .byte_passes = byte_passes,
          .first_uint16_pass = first_uint16_pass};
}

}  // namespace tenscale::detail
