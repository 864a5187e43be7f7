#include "taps/rules.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace tenscale::detail {
namespace {

/// A ratio of two lengths that is not whole misses a whole number by at least 2^-32.
constexpr double kRoundingError = 1e-13;

/// With kDrop, the part of `inputs` inside the axis, which is never left empty.
Span visited(Span inputs, int64_t in_size, Border border) {
  if (border == Border::kReplicate) return inputs;
  const int64_t begin = std::clamp<int64_t>(inputs.begin, 0, in_size - 1);
  return {begin, std::clamp(inputs.end, begin + 1, in_size)};
}

}  // namespace

Rule identity_rule() {
  return pick_rule(1, [](int64_t output) { return output; });
}

Rule pick_rule(double step, std::function<int64_t(int64_t)> input) {
  auto fill = [input = std::move(input)](int64_t output, Row& row) { row.add(input(output), 1); };
  return {.fill = std::move(fill), .width = 1, .step = step, .picks = true};
}

Rule running_sum_rule(double start, double step, int64_t out_size) {
  std::vector<int32_t> picks(out_size);
  double x = start + step / 2;
  for (int32_t& pick : picks) pick = static_cast<int32_t>(std::exchange(x, x + step));
  return pick_rule(step, [picks = std::move(picks)](int64_t output) { return picks[output]; });
}

Rule filter_rule(double step, Locator centre, Filter filter, Border border, double stretch,
                 bool rounds_ends) {
  const double radius = filter.radius * stretch;
  auto sample = [=, centre = std::move(centre), reach = static_cast<int64_t>(std::ceil(radius)),
                 inverse = 1 / stretch](int64_t output, int64_t in_size) {
    const Position x = centre(output);
    Span inputs{x.pixel + 1 - reach, x.pixel + 1 + reach};
    if (rounds_ends) {
      const auto from_edge = static_cast<float>(static_cast<double>(x.pixel) + x.fraction + 0.5);
      const auto end = [&](double side) {
        return Position::at(from_edge + static_cast<float>(side)).rounded();
      };
      inputs = {end(-radius), end(radius)};
    }
    return Sampling{
        visited(inputs, in_size, border), x.pixel, {x.fraction, 0, inverse, kRoundingError}};
  };
  return {.width = 2 * radius, .step = step, .filter = filter, .sample = std::move(sample)};
}

Rule sliding_rule(const SlidingFilter& formula) {
  return {.width = formula.width(),
          .step = formula.step(),
          .filter = formula.filter(),
          .formula = formula};
}

Rule coverage_rule(double step, Locator cell_begin, Locator cell_end, Border border,
                   bool divides_by_step) {
  auto fill = [=, cell_begin = std::move(cell_begin), cell_end = std::move(cell_end)](
                  int64_t output, Row& row) {
    const Position low = cell_begin(output);
    const Position high = cell_end(output);
    const Span inputs = visited({low.pixel, high.pixel + 1}, row.in_size(), border);
    for (int64_t j = inputs.begin; j < inputs.end; ++j) {
      const double overlap =
          (j == high.pixel ? high.fraction : 1) - (j == low.pixel ? low.fraction : 0);
      // Such a cell takes its pixel, even if it has no width.
      const bool is_within_pixel = inputs.size() == 1 && (overlap <= 0 || low.fraction > 0);
      row.add(j, is_within_pixel ? 1 : divides_by_step ? overlap / step : overlap);
    }
    if (!divides_by_step) row.normalize();
  };
  return {.fill = std::move(fill), .width = step + 1, .step = step};
}

Rule adaptive_average_rule(int64_t in_size, int64_t out_size) {
  return coverage_rule(
      Step(in_size, out_size).value(), [=](int64_t i) { return Position{i * in_size / out_size}; },
      [=](int64_t i) { return Position{ceil_div((i + 1) * in_size, out_size)}; }, Border::kDrop);
}

}  // namespace tenscale::detail
