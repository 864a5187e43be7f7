#include "taps/combined_rules.h"

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

namespace tenscale::detail {
namespace {

int64_t wrapped(int64_t place, int64_t period) { return (place % period + period) % period; }

}  // namespace

int64_t mirrored(int64_t place, int64_t length) {
  if (length == 1) return 0;
  const int64_t within = wrapped(place, 2 * length - 2);
  return within < length ? within : 2 * length - 2 - within;
}

int64_t reflected(int64_t place, int64_t length) {
  const int64_t within = wrapped(place, 2 * length);
  return within < length ? within : 2 * length - 1 - within;
}

Rule extended_rule(double step, int64_t width, Extension extension,
                   std::function<int64_t(int64_t, std::span<double>)> weigh) {
  auto fill = [width, extension = std::move(extension), weigh = std::move(weigh)](int64_t output,
                                                                                  Row& row) {
    std::vector<double> weights(width);
    const int64_t first = weigh(output, weights);
    const int64_t last_input = row.in_size() - 1;
    const auto input_for = [&](int64_t place) {
      return place >= 0 && place <= last_input ? place : extension(place);
    };
    // Two more on each side cover what folds back, so that the reach moves steadily.
    Span reach{std::clamp<int64_t>(first - 2, 0, last_input),
               std::clamp<int64_t>(first + width + 1, 0, last_input) + 1};
    for (int64_t k = 0; k < width; ++k) {
      const int64_t input = input_for(first + k).value_or(reach.begin);
      reach = {std::min(reach.begin, input), std::max(reach.end, input + 1)};
    }
    row.reach_over(reach);
    const double sum = std::accumulate(weights.begin(), weights.end(), 0.0);
    for (int64_t k = 0; k < width && sum != 0; ++k) {
      if (const auto input = input_for(first + k)) row.add_within(*input, weights[k] / sum);
    }
  };
  return {.fill = std::move(fill), .width = static_cast<double>(width), .step = step};
}

Rule product_rule(Rule first, Span kept, Rule second) {
  Rule product{.width = first.width + (second.width - 1) * std::abs(first.step),
               .step = first.step * second.step,
               .picks = first.picks && second.picks,
               .outside_value = second.outside_value};
  product.fill = [kept, first = std::move(first), second = std::move(second)](int64_t output,
                                                                              Row& row) {
    Row outer(kept.size());
    second.make_row(output, outer);
    Row inner(row.in_size());
    const auto reach_of = [&](int64_t between) {
      first.make_row(kept.begin + between, inner);
      return inner.reach();
    };
    row.reach_over({reach_of(outer.reach().begin).begin, reach_of(outer.reach().end - 1).end});
    int64_t between = outer.reach().begin;
    for (const double factor : outer.weights()) {
      int64_t input = reach_of(between++).begin;
      for (const double weight : inner.weights()) row.add_within(input++, factor * weight);
    }
  };
  return product;
}

Rule with_outside(Rule rule, std::function<bool(int64_t)> is_outside, double value) {
  Rule bounded{.width = rule.width, .step = rule.step, .picks = rule.picks, .outside_value = value};
  // Labels find an output's centre by this.
  bounded.sample = rule.sample;
  bounded.fill = [inside = std::move(rule), is_outside = std::move(is_outside)](int64_t output,
                                                                                Row& row) {
    inside.make_row(output, row);
    if (is_outside(output)) row.reach_over(row.reach());
  };
  return bounded;
}

}  // namespace tenscale::detail
