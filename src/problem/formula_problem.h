// A resize of one axis whose taps the kernel works out itself, as the back ends see it.
#pragma once

#include "problem/resize_problem.h"
#include "taps/formula.h"

namespace tenscale::detail {

/// Unless the formula `has_wide_rows`, or has sines on a GPU, the bits are those of its table.
struct FormulaProblem {
  DType in_type = DType::kFloat32;
  DType out_type = DType::kFloat32;
  Arithmetic arithmetic = Arithmetic::kFloat;
  Direction direction = Direction::kForward;
  /// The formula, its lengths, and about how many inputs a row has, for the forward resize.
  Formula formula;
  int64_t in_size = 1;
  int64_t out_size = 1;
  double row_width = 1;
  /// The parts of the whole axis that the two tensors hold, and their strides in elements.
  Span sources;
  Span destinations;
  int64_t source_stride = 0;
  int64_t destination_stride = 0;
  /// All other dimensions.
  Slabs lines;

  /// The weights of such rows are summed in parts, and not normalised one by one.
  [[nodiscard]] bool has_wide_rows() const { return row_width > kLongSum; }

  /// The rows that read any of `inputs`, and a few around them.
  [[nodiscard]] TENSCALE_HOST_DEVICE Span rows_near(Span inputs) const {
    const Coordinates& at = formula.coordinates;
    if (at.rounded_step == 0) return {0, out_size};
    const double first =
        at.start +
        (at.rounded_step * static_cast<double>(at.halves) + static_cast<double>(at.pixels)) / 2;
    const bool is_filter = formula.kind == Formula::Kind::kFilter;
    const double radius = is_filter ? formula.filter.radius : 0;
    const auto row_at = [&](double place, double further) {
      const double row = (place - first) * (1 / at.rounded_step) + further;
      return static_cast<int64_t>(std::clamp(row, 0.0, static_cast<double>(out_size)));
    };
    // The tenths of a pixel are for coordinates that are rounded to float32.
    const double low = static_cast<double>(inputs.begin) - radius - 0.1;
    const double high = static_cast<double>(inputs.end) + (is_filter ? radius - 1 : 0) + 0.1;
    // Rows that lie beyond an end read its pixel.
    return {inputs.begin == 0 ? 0 : row_at(low, is_filter ? 0 : -1),
            inputs.end == in_size ? out_size : row_at(high, 1)};
  }

  [[nodiscard]] int64_t most_rows_near_an_input() const {
    const double step = formula.coordinates.rounded_step;
    const double reach = formula.kind == Formula::Kind::kFilter ? 2 * formula.filter.radius : 1;
    const double inside = step == 0 ? HUGE_VAL : (reach + 0.2) / step + 4;
    return std::max({static_cast<int64_t>(std::min(inside, static_cast<double>(out_size))),
                     rows_near({0, 1}).size(), rows_near({in_size - 1, in_size}).size()});
  }
};

}  // namespace tenscale::detail
