#include "taps/axis_map.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "taps/position.h"

namespace tenscale::detail {
namespace {

/// The first index in [0, count) for which `is_past` holds, given that it holds for all later ones.
template <class Predicate>
int64_t first_where(int64_t count, Predicate is_past) {
  Span rest{0, count};
  while (rest.size() > 0) {
    const int64_t middle = rest.begin + rest.size() / 2;
    rest = is_past(middle) ? Span{rest.begin, middle} : Span{middle + 1, rest.end};
  }
  return rest.begin;
}

}  // namespace

bool is_identity(const Rule& rule, int64_t in_size, int64_t out_size) {
  if (in_size != out_size) return false;
  // Rounding noise can move any sample of a short axis. On a long one coordinates are exact, and
  // samples drift steadily off their pixels, so looking at the two ends is enough.
  constexpr int64_t kEndRows = 32768;
  Row row(in_size);
  for (int64_t output = 0; output < out_size; ++output) {
    if (output == kEndRows) output = std::max(output, out_size - kEndRows);
    rule.make_row(output, row);
    if (output < row.reach().begin || output >= row.reach().end) return false;
    int64_t input = row.reach().begin;
    for (const double weight : row.weights()) {
      if (weight != (input++ == output ? 1 : 0)) return false;
    }
  }
  return true;
}

AxisMap::AxisMap(Rule rule, int64_t in_size, int64_t out_size, Direction direction)
    : rule_(std::move(rule)),
      forward_in_size_(in_size),
      forward_out_size_(out_size),
      direction_(direction) {
  if (is_identity(rule_, in_size, out_size)) {
    profile_ = {.in_size = in_size, .out_size = out_size};
    return;
  }
  if (direction == Direction::kForward) {
    profile_ = {in_size, out_size,       rule_.width,        rule_.picks,
                false,   rule_.step < 0, rule_.outside_value};
  } else {
    const double width = rule_.step == 0 ? HUGE_VAL : rule_.width / std::abs(rule_.step);
    profile_ = {out_size, in_size, width, false, false, rule_.step < 0};
  }
  profile_.width = std::clamp(profile_.width, 1.0, static_cast<double>(profile_.in_size));
}

Taps AxisMap::taps(Span outputs) const {
  if (direction_ == Direction::kForward) return rule_.make_rows(outputs, forward_in_size_);
  const Span rows = forward_rows_reading(outputs);
  Taps taps = rule_.make_rows(rows, forward_in_size_).transposed(outputs);
  taps.shift_inputs(rows.begin);
  return taps;
}

std::optional<Span> AxisMap::source(Span outputs) const {
  if (!rule_.formula || rule_.weight_bits) {
    const Taps made = taps(outputs);
    return made.total_count() > 0 ? std::optional(made.source({0, made.rows()})) : std::nullopt;
  }
  Span all{kMaxLength, 0};
  visit_rows(*rule_.formula, [&]<class Row>(Row /*kind*/) {
    for (int64_t output = outputs.begin; output < outputs.end; ++output) {
      const Row row(*rule_.formula, output, forward_in_size_);
      Span kept = row.inputs();
      while (kept.size() > 0 && row.weight(*rule_.formula, kept.end - 1) == 0) --kept.end;
      while (kept.size() > 0 && row.weight(*rule_.formula, kept.begin) == 0) ++kept.begin;
      if (kept.size() > 0) all = {std::min(all.begin, kept.begin), std::max(all.end, kept.end)};
    }
  });
  return all.size() > 0 ? std::optional(all) : std::nullopt;
}

std::vector<int32_t> AxisMap::centres(Span outputs, const Taps& taps) const {
  constexpr double kRoundingError = 1e-7;
  std::vector<int32_t> centres(taps.rows());
  for (int64_t row = 0; row < taps.rows(); ++row) {
    double centre = 0;
    if (!rule_.sample && !rule_.sliding) {
      // Such a row interpolates or covers a cell, so its centroid lies in the centre's pixel.
      double tap = 0;
      for (const double weight : taps.weights(row)) centre += weight * tap++;
    } else {
      const Sampling at = rule_.sampling(outputs.begin + row, forward_in_size_);
      centre = at.ruler.centre - at.ruler.shift - at.place(taps.start(row));
    }
    const int64_t last = std::max<int64_t>(taps.count(row) - 1, 0);
    centres[row] = static_cast<int32_t>(
        taps.start(row) +
        std::clamp<int64_t>(Position::at(centre + kRoundingError).rounded(), 0, last));
  }
  return centres;
}

Span AxisMap::forward_rows_reading(Span inputs) const {
  if (inputs.size() == forward_in_size_ || rule_.step < 0) return {0, forward_out_size_};
  Row row(forward_in_size_);
  const auto reach = [&](int64_t output) {
    if (rule_.formula) {
      return visit_rows(*rule_.formula, [&]<class Kind>(Kind /*kind*/) {
        return Kind(*rule_.formula, output, forward_in_size_).inputs();
      });
    }
    rule_.make_row(output, row);
    return row.reach();
  };
  return {first_where(forward_out_size_, [&](int64_t i) { return reach(i).end > inputs.begin; }),
          first_where(forward_out_size_, [&](int64_t i) { return reach(i).begin >= inputs.end; })};
}

}  // namespace tenscale::detail
