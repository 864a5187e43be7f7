// scipy.ndimage.zoom, and skimage.transform.resize, which is a blur followed by that zoom.
#include <algorithm>
#include <array>
#include <cmath>
#include <memory>

#include "methods/family.h"
#include "methods/scaled_sizes.h"
#include "taps/combined_rules.h"
#include "taps/spline.h"

namespace tenscale::detail {
namespace {

/// SciPy's borders, in the order of its option's choices. Periodic ones are not banded.
enum class Edge : std::uint8_t { kConstant, kGridConstant, kNearest, kMirror, kReflect };

Extension extension_of(Edge edge, int64_t length) {
  return [=](int64_t place) -> std::optional<int64_t> {
    if (edge == Edge::kGridConstant) return std::nullopt;
    if (edge == Edge::kNearest) return std::clamp<int64_t>(place, 0, length - 1);
    return edge == Edge::kReflect ? reflected(place, length) : mirrored(place, length);
  };
}

/// For two borders SciPy's prefilter sees only 12 samples of the border, beyond which it folds.
Extension spline_extension(Edge edge, int64_t length) {
  constexpr int64_t kPadding = 12;
  Extension plain = extension_of(edge, length);
  if (edge != Edge::kNearest && edge != Edge::kGridConstant) return plain;
  return [=](int64_t place) {
    const auto fold = edge == Edge::kNearest ? reflected : mirrored;
    const int64_t folded = fold(place + kPadding, length + 2 * kPadding) - kPadding;
    return folded >= 0 && folded < length ? folded : plain(folded);
  };
}

Rule zoom_rule(int order, Edge edge, bool on_grid, const AxisRequest& axis) {
  const int64_t length = axis.in_size;
  const auto last = static_cast<double>(length - 1);
  const double step =
      (on_grid ? Step(length, axis.out_size) : Step::between_corners(length, axis.out_size))
          .value();
  // SciPy lets rounding push its last sample outside, which is a defect.
  const auto centre = [=](int64_t output) {
    const auto i = static_cast<double>(output);
    return on_grid ? (i + 0.5) * step - 0.5 : std::min(i * step, last);
  };
  Rule rule = pick_rule(step, [=](int64_t i) { return Position::at(centre(i) + 0.5).pixel; });
  if (order > 0) {
    const auto spline = std::make_shared<const CardinalSpline>(order, axis.exceeds_float32);
    rule = extended_rule(step, spline->width(), spline_extension(edge, length),
                         [=](int64_t i, std::span<double> weights) {
                           return spline->weigh(Position::at(centre(i)), weights);
                         });
  }
  if (edge != Edge::kConstant || !on_grid) return rule;
  return with_outside(
      std::move(rule), [=](int64_t i) { return centre(i) < 0 || centre(i) > last; }, 0);
}

Rule scipy_rule(const MethodSpec& method, const AxisRequest& axis) {
  return zoom_rule(static_cast<int>(method.value("order")), static_cast<Edge>(method.value("mode")),
                   method.flag("grid_mode"), axis);
}

Rule gaussian_rule(double sigma, Edge edge, int64_t length) {
  const auto radius = static_cast<int64_t>(std::lround(4 * sigma));
  return extended_rule(1, 2 * radius + 1, extension_of(edge, length),
                       [=](int64_t output, std::span<double> weights) {
                         for (int64_t k = 0; k < std::ssize(weights); ++k) {
                           const double distance = static_cast<double>(k - radius) / sigma;
                           weights[k] = std::exp(-0.5 * distance * distance);
                         }
                         return output - radius;
                       });
}

Rule skimage_rule(const MethodSpec& method, const AxisRequest& axis) {
  enum class Blur : std::uint8_t { kUnlessLabels, kYes, kNo };
  constexpr std::array kEdges{Edge::kGridConstant, Edge::kNearest, Edge::kMirror, Edge::kReflect};
  const Edge edge = kEdges.at(static_cast<std::size_t>(method.value("mode")));
  const auto order = static_cast<int>(method.value("order"));
  const auto blur = static_cast<Blur>(method.value("anti_aliasing"));
  Rule zoom = zoom_rule(order, edge, true, axis);
  const bool are_labels = blur == Blur::kUnlessLabels && order == 0 && axis.is_integer;
  if (blur == Blur::kNo || are_labels || axis.out_size >= axis.in_size) return zoom;
  const double sigma = (Step(axis.in_size, axis.out_size).value() - 1) / 2;
  return product_rule(gaussian_rule(sigma, edge, axis.in_size), {0, axis.in_size}, std::move(zoom));
}

Option order_option(double usual) {
  return {"order", usual, Option::Type::kChoice, {"0", "1", "2", "3", "4", "5"}};
}

double at_least_one(int64_t in_size, double scale) {
  return std::max(rounded_size<double>(in_size, scale), 1.0);
}

}  // namespace

Family scipy_family() {
  return {.prefix = "scipy.",
          .modes = {{"zoom", Kind::kSpline}},
          .options = {order_option(3),
                      {"mode",
                       0,
                       Option::Type::kChoice,
                       {"constant", "grid-constant", "nearest", "mirror", "reflect"}},
                      {"grid_mode", 0}},
          .scaled_size = rounded_size<double>,
          .make_rule = scipy_rule};
}

Family skimage_family() {
  return {
      .prefix = "skimage.",
      .modes = {{"resize", Kind::kSpline}},
      .options = {order_option(1),
                  {"mode", 2, Option::Type::kChoice, {"constant", "edge", "reflect", "symmetric"}},
                  {"anti_aliasing", 0, Option::Type::kChoice, {"none", "true", "false"}}},
      .scaled_size = at_least_one,
      .make_rule = skimage_rule};
}

}  // namespace tenscale::detail
