#include "taps/rules.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace tenscale::detail {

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
  const StretchedFilter stretched{filter, border, stretch, rounds_ends};
  auto sample = [stretched, centre = std::move(centre)](int64_t output, int64_t in_size) {
    return stretched.around(centre(output), in_size);
  };
  return {
      .width = 2 * stretched.radius, .step = step, .filter = filter, .sample = std::move(sample)};
}

Rule sliding_rule(const SlidingFilter& formula) {
  return {.width = formula.width(),
          .step = formula.step(),
          .filter = formula.filter(),
          .sliding = formula};
}

Rule coverage_rule(double step, Locator cell_begin, Locator cell_end, Border border,
                   bool divides_by_step) {
  auto fill = [=, cell_begin = std::move(cell_begin), cell_end = std::move(cell_end)](
                  int64_t output, Row& row) {
    const Cell cell{cell_begin(output), cell_end(output)};
    const Span inputs = cell.inputs(row.in_size(), border);
    row.add_all(inputs, [&](int64_t j) {
      return cell.is_within_pixel(inputs) ? 1 : cell.overlap(j) / (divides_by_step ? step : 1);
    });
    if (!divides_by_step) row.normalize();
  };
  return {.fill = std::move(fill), .width = step + 1, .step = step};
}

Rule formula_rule(const Formula& formula) {
  const Coordinates& at = formula.coordinates;
  const StretchedFilter& shape = formula.filter;
  Rule rule;
  if (formula.kind == Formula::Kind::kPick) {
    rule = pick_rule(at.step.value(), [at](int64_t output) { return at(output).pixel; });
  } else if (formula.kind == Formula::Kind::kFilter) {
    rule = filter_rule(at.rounded_step, at, shape.filter, shape.border, shape.stretch,
                       shape.rounds_ends);
  } else {
    rule = coverage_rule(
        at.step.value(), [formula](int64_t output) { return formula.cell(output).low; },
        [formula](int64_t output) { return formula.cell(output).high; }, Border::kDrop);
  }
  rule.formula = formula;
  return rule;
}

Rule adaptive_average_rule(int64_t in_size, int64_t out_size) {
  return formula_rule({Formula::Kind::kWholeCells, {Step(in_size, out_size)}});
}

}  // namespace tenscale::detail
