// The few kinds of rule that all methods are made of.
#pragma once

#include <cstdint>
#include <functional>

#include "taps/rule.h"

namespace tenscale::detail {

/// Where an output lies in the input.
using Locator = std::function<Position(int64_t output)>;

Rule identity_rule();

/// Each output copies the given input, or the edge pixel if that is outside.
Rule pick_rule(double step, std::function<int64_t(int64_t output)> input);

/// Picks by adding `step` again and again, so that the sum's rounding error decides ties.
Rule running_sum_rule(double start, double step, int64_t out_size);

/// Samples `filter`, made `stretch` times as wide, around each centre. Pixel j sits at j.
Rule filter_rule(double step, Locator centre, Filter filter, Border border, double stretch = 1,
                 bool rounds_ends = false);

Rule sliding_rule(const SlidingFilter& formula);

/// Averages the inputs by their overlap with each output's cell. Pixel j covers [j, j + 1). The sum
/// is divided by that of the overlaps, unless `divides_by_step`.
Rule coverage_rule(double step, Locator cell_begin, Locator cell_end, Border border,
                   bool divides_by_step = false);

/// The rule that `formula` is the closed form of.
Rule formula_rule(const Formula& formula);

/// Adaptive average pooling: every input that the cell touches counts the same.
Rule adaptive_average_rule(int64_t in_size, int64_t out_size);

}  // namespace tenscale::detail
