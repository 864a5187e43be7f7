// Rows that need no table, because any weight can be worked out alone, on either device.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "taps/position.h"
#include "taps/sampling.h"

namespace tenscale::detail {

/// What becomes of taps outside the input.
enum class Border : std::uint8_t {
  /// They count as the edge pixel.
  kReplicate,
  /// They are left out, and the rest are renormalised.
  kDrop,
};

/// With kDrop, the part of `inputs` inside the axis, which is never left empty.
TENSCALE_HOST_DEVICE inline Span visited(Span inputs, int64_t in_size, Border border) {
  if (border == Border::kReplicate) return inputs;
  const int64_t begin = std::clamp<int64_t>(inputs.begin, 0, in_size - 1);
  return {begin, std::clamp(inputs.end, begin + 1, in_size)};
}

/// Output i lies at `((2 i + halves) * step + pixels) / 2 + start`.
struct Coordinates {
  /// All but kExact round the step and the product as PyTorch does, and ignore `start`.
  enum class Rounding : std::uint8_t { kExact, kFloat, kFusedFloat, kDouble, kFusedDouble };

  Step step{1, 1};
  int64_t halves = 0;
  int64_t pixels = 0;
  double start = 0;
  Rounding rounding = Rounding::kExact;
  double rounded_step = rounding == Rounding::kFloat || rounding == Rounding::kFusedFloat
                            ? step.value<float>()
                            : step.value();

  TENSCALE_HOST_DEVICE Position operator()(int64_t output) const {
    if (rounding == Rounding::kExact) {
      const Position at = step.in_halves(2 * output + halves, pixels);
      return start == 0 && at.fraction < 1 ? at : at.plus(start);
    }
    return Position::at(rounding < Rounding::kDouble ? rounded<float>(output)
                                                     : rounded<double>(output));
  }

  template <class Real>
  [[nodiscard]] TENSCALE_HOST_DEVICE double rounded(int64_t output) const {
    const Real steps = static_cast<Real>(output) + static_cast<Real>(halves) / 2;
    const Real shift = static_cast<Real>(pixels) / 2;
    const bool is_fused = rounding == Rounding::kFusedFloat || rounding == Rounding::kFusedDouble;
    if (is_fused) return std::fma(static_cast<Real>(rounded_step), steps, shift);
    return static_cast<double>(static_cast<Real>(rounded_step) * steps) + shift;
  }
};

/// A filter that is made `stretch` times as wide. With `rounds_ends`, its ends are found in
/// float32, which can lose a tiny weight.
struct StretchedFilter {
  Filter filter{};
  Border border = Border::kDrop;
  double stretch = 1;
  bool rounds_ends = false;
  double radius = filter.radius * stretch;
  int64_t reach = static_cast<int64_t>(std::ceil(radius));
  double squeeze = 1 / stretch;

  [[nodiscard]] TENSCALE_HOST_DEVICE Sampling around(Position x, int64_t in_size) const {
    // A ratio of two lengths that is not whole misses a whole number by at least 2^-32.
    constexpr double kRoundingError = 1e-13;
    Span inputs{x.pixel + 1 - reach, x.pixel + 1 + reach};
    if (rounds_ends) {
      const auto from_edge = static_cast<float>(static_cast<double>(x.pixel) + x.fraction + 0.5);
      inputs = {Position::at(from_edge - static_cast<float>(radius)).rounded(),
                Position::at(from_edge + static_cast<float>(radius)).rounded()};
    }
    return {visited(inputs, in_size, border), x.pixel, {x.fraction, 0, squeeze, kRoundingError}};
  }
};

/// The stretch of the input that an output covers. Pixel j covers [j, j + 1).
struct Cell {
  Position low;
  Position high;

  [[nodiscard]] TENSCALE_HOST_DEVICE Span inputs(int64_t in_size, Border border) const {
    return visited({low.pixel, high.pixel + 1}, in_size, border);
  }

  [[nodiscard]] TENSCALE_HOST_DEVICE double overlap(int64_t input) const {
    return (input == high.pixel ? high.fraction : 1) - (input == low.pixel ? low.fraction : 0);
  }

  /// Such a cell takes its pixel, even if it has no width.
  [[nodiscard]] TENSCALE_HOST_DEVICE bool is_within_pixel(Span inputs) const {
    return inputs.size() == 1 && (overlap(inputs.begin) <= 0 || low.fraction > 0);
  }
};

/// The closed form of a rule. Its rows have the very weights of the rule's.
struct Formula {
  /// kWholeCells widens each cell to whole pixels.
  enum class Kind : std::uint8_t { kPick, kFilter, kCells, kWholeCells };

  Kind kind = Kind::kPick;
  /// Of an output's centre, or of the start of its cell, which ends where the next starts.
  Coordinates coordinates{};
  StretchedFilter filter{};

  [[nodiscard]] TENSCALE_HOST_DEVICE Cell cell(int64_t output) const {
    const Cell exact{coordinates(output), coordinates(output + 1)};
    if (kind == Kind::kCells) return exact;
    return {{exact.low.pixel}, {exact.high.pixel + (exact.high.fraction > 0 ? 1 : 0)}};
  }

  [[nodiscard]] TENSCALE_HOST_DEVICE bool is_portable() const {
    return kind != Kind::kFilter || filter.filter.is_portable();
  }
};

/// One row of a formula. It knows the kind when it is compiled, which is `kKind` or, for kCells,
/// kWholeCells.
template <Formula::Kind kKind>
class FormulaRow {
 public:
  FormulaRow() = default;
  TENSCALE_HOST_DEVICE FormulaRow(const Formula& formula, int64_t output, int64_t in_size) {
    Span places;
    if constexpr (kKind == Formula::Kind::kPick) {
      places.begin = formula.coordinates(output).pixel;
      places.end = places.begin + 1;
    } else if constexpr (kKind == Formula::Kind::kFilter) {
      shape_ = formula.filter.around(formula.coordinates(output), in_size);
      places = shape_.inputs;
    } else {
      shape_ = formula.cell(output);
      places = shape_.inputs(in_size, Border::kDrop);
    }
    inputs_ = visited(places, in_size, Border::kDrop);
  }

  [[nodiscard]] TENSCALE_HOST_DEVICE Span inputs() const { return inputs_; }

  /// For one of `inputs()`, before the row is normalised. `Real` is as for a Filter.
  template <class Real = double>
  [[nodiscard]] TENSCALE_HOST_DEVICE double weight(const Formula& formula, int64_t input) const {
    if constexpr (kKind == Formula::Kind::kPick) {
      return 1;
    } else if constexpr (kKind == Formula::Kind::kFilter) {
      // The places outside the axis count as its edge pixels.
      int64_t place = input == inputs_.begin ? shape_.inputs.begin : input;
      const int64_t end = input + 1 == inputs_.end ? shape_.inputs.end : input + 1;
      double sum = 0;
      do {
        sum += formula.filter.filter.template operator()<Real>(
            shape_.ruler.distance(shape_.place(place)));
      } while (++place < end);
      return sum;
    } else {
      return shape_.is_within_pixel(inputs_) ? 1 : shape_.overlap(input);
    }
  }

  template <class Real = double>
  [[nodiscard]] TENSCALE_HOST_DEVICE double sum(const Formula& formula) const {
    double total = 0;
    for (int64_t j = inputs_.begin; j < inputs_.end; ++j) total += weight<Real>(formula, j);
    return total;
  }

 private:
  std::conditional_t<kKind == Formula::Kind::kFilter, Sampling, Cell> shape_;
  Span inputs_;
};

TENSCALE_HOST_DEVICE inline double normalized(double weight, double sum) {
  return sum == 0 || sum == 1 ? weight : weight / sum;
}

/// Calls `visitor` with a FormulaRow of the formula's kind.
template <class Visitor>
auto visit_rows(const Formula& formula, Visitor visitor) {
  using enum Formula::Kind;
  if (formula.kind == kPick) return visitor(FormulaRow<kPick>());
  return formula.kind == kFilter ? visitor(FormulaRow<kFilter>()) : visitor(FormulaRow<kCells>());
}

}  // namespace tenscale::detail
