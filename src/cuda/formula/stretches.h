// The part of a long axis whose weights take less work than those near its ends.
#pragma once

#include <numeric>

#include "problem/formula_problem.h"

namespace tenscale::detail::cuda {

/// `count` runs of destinations that all have the taps of the first, moved on by `sources` each
/// time. Their rows are InnerRows.
struct Stretch {
  Span first;
  int64_t sources = 0;
  int64_t count = 0;

  [[nodiscard]] int64_t end() const { return first.begin + count * first.size(); }
};

/// The destinations none of whose rows comes near an end of the axis.
inline Span inner_destinations(const FormulaProblem& problem) {
  const auto margin =
      static_cast<int64_t>(2 * (problem.row_width + problem.formula.coordinates.rounded_step + 4));
  const int64_t last = problem.in_size - margin;
  Span inner{problem.rows_near({0, margin}).end, problem.rows_near({last, problem.in_size}).begin};
  if (problem.direction == Direction::kBackward) {
    // The rows need not cover all inputs.
    const Coordinates& at = problem.formula.coordinates;
    inner = {std::max<int64_t>(at(0).pixel, 0) + margin,
             std::min(at(problem.out_size - 1).pixel - margin, last)};
  }
  // Rounding up keeps the stores aligned.
  return {round_up(std::max(inner.begin, problem.destinations.begin), 32),
          std::min(inner.end, problem.destinations.end)};
}

/// The stretch is empty if it would not pay, or the formula has no InnerRow.
inline Stretch inner_stretch(const FormulaProblem& problem) {
  // Fewer destinations gain less than the launches for the two ends cost.
  constexpr int64_t kLeastInner = 1 << 19;
  constexpr int64_t kLeastPeriod = 4096;
  const Formula& formula = problem.formula;
  const Filter::Shape shape = formula.filter.filter.shape;
  const Span inner = inner_destinations(problem);
  if (formula.kind != Formula::Kind::kFilter || shape == Filter::Shape::kBox ||
      formula.filter.rounds_ends || problem.has_wide_rows() || inner.size() < kLeastInner) {
    return {};
  }
  // Only an exact ratio repeats, and the periods need a dimension of their own among the lines.
  const Coordinates& at = formula.coordinates;
  const auto period = at.step.period();
  if (!period || at.rounding != Coordinates::Rounding::kExact || at.start != 0 ||
      std::max(problem.lines.in.rank, problem.lines.out.rank) == kMaxRank) {
    return {inner, 0, 1};
  }
  const bool is_forward = problem.direction == Direction::kForward;
  const auto [sources, length] = is_forward ? *period : std::pair(period->second, period->first);
  const int64_t times = length < kLeastPeriod
                            ? round_up(ceil_div(kLeastPeriod, length), 32 / std::gcd(length, 32))
                            : 1;
  const int64_t count = inner.size() / (times * length);
  if (count < 4) return {inner, 0, 1};
  return {{inner.begin, inner.begin + times * length}, times * sources, count};
}

}  // namespace tenscale::detail::cuda
