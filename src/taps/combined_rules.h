// Rules that are made from other rules, or from an axis that continues past its ends.
#pragma once

#include <functional>
#include <optional>
#include <span>

#include "taps/rules.h"

namespace tenscale::detail {

/// Says which input stands for a place outside the axis. None stands for the value zero.
using Extension = std::function<std::optional<int64_t>(int64_t place)>;

/// Folds about the centres of the edge pixels: c b | a b c d | c b.
int64_t mirrored(int64_t place, int64_t length);
/// Folds about the outer edges: b a | a b c d | d c.
int64_t reflected(int64_t place, int64_t length);

/// `weigh(output, weights)` sets `width` weights of the extended axis, and returns the place of
/// the first. They are then normalised, and folded onto the inputs that stand for their places.
Rule extended_rule(double step, int64_t width, Extension extension,
                   std::function<int64_t(int64_t output, std::span<double> weights)> weigh);

/// `second` resizes the outputs `kept` of `first`.
Rule product_rule(Rule first, Span kept, Rule second);

/// Outputs for which `is_outside` holds have no taps, and become `value`.
Rule with_outside(Rule rule, std::function<bool(int64_t output)> is_outside, double value);

}  // namespace tenscale::detail
