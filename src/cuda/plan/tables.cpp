#include "cuda/plan/tables.h"

#include <algorithm>

namespace tenscale::detail::cuda {
namespace {

/// For each input up to the last one read, the first output whose reach ends after it.
std::vector<int32_t> first_open_outputs(const Taps& taps, const Reach& reach) {
  std::vector<int32_t> first;
  first.reserve(reach.end(taps.rows() - 1));
  for (int32_t output = 0; output < taps.rows(); ++output) first.resize(reach.end(output), output);
  return first;
}

}  // namespace

TableOffset Tables::add_weights(const std::vector<double>& weights) {
  if (arithmetic_ == Arithmetic::kDouble) return add(weights);
  if (arithmetic_ == Arithmetic::kFixedPoint) {
    return add(std::vector<int32_t>(weights.begin(), weights.end()));
  }
  return add(std::vector<float>(weights.begin(), weights.end()));
}

TableOffset Tables::add_reach(const Reach& reach, int64_t rows) {
  std::vector<Bounds> bounds(rows);
  for (int64_t row = 0; row < rows; ++row) {
    bounds[row] = {static_cast<int32_t>(reach.begin(row)), static_cast<int32_t>(reach.end(row))};
  }
  return add(bounds);
}

void Tables::add_rows(const Taps& taps, Axis& axis) {
  const int64_t pitch = std::min<int64_t>(kWarp, taps.rows());
  std::vector<TapRow> rows(taps.rows());
  std::vector<double> weights;
  weights.reserve(taps.total_count() + 2 * pitch * taps.max_count());
  for (int64_t first = 0; first < taps.rows(); first += pitch) {
    const int64_t base = std::ssize(weights);
    for (int64_t row = first; row < std::min(first + pitch, taps.rows()); ++row) {
      weights.resize(std::max(std::ssize(weights), base + taps.count(row) * pitch));
      int64_t at = base + row - first;
      rows[row] = {static_cast<int32_t>(taps.start(row)), static_cast<int32_t>(taps.count(row)),
                   at};
      for (const double weight : taps.weights(row)) {
        weights[at] = weight;
        at += pitch;
      }
    }
  }
  axis.pitch = static_cast<int32_t>(pitch);
  axis.max_count = static_cast<int32_t>(taps.max_count());
  axis.rows = add(rows);
  axis.weights = add_weights(weights);
}

int64_t expand_band_width(const Taps& taps, const Reach& reach) {
  int64_t width = 1;
  for (int64_t row = 0; row < taps.rows(); ++row) {
    if (taps.count(row) > 0) width = std::max(width, reach.end(row) - taps.start(row));
  }
  return width;
}

Band Tables::add_expand_band(const Taps& taps, const Reach& reach, int width) {
  std::vector<double> weights(taps.rows() * width);
  for (int64_t row = 0; row < taps.rows(); ++row) {
    int64_t at = (row + 1) * width - (reach.end(row) - taps.start(row));
    for (const double weight : taps.weights(row)) weights[at++] = weight;
  }
  return {.reach = add_reach(reach, taps.rows()), .weights = add_weights(weights)};
}

int64_t contract_band_width(const Taps& taps, const Reach& reach) {
  const std::vector<int32_t> first = first_open_outputs(taps, reach);
  int64_t width = 1;
  for (int64_t row = 0; row < taps.rows(); ++row) {
    if (taps.count(row) > 0) width = std::max(width, row + 1 - first[taps.start(row)]);
  }
  return width;
}

Band Tables::add_contract_band(const Taps& taps, const Reach& reach, int width) {
  const std::vector<int32_t> first = first_open_outputs(taps, reach);
  std::vector<double> weights(first.size() * width);
  for (int64_t row = 0; row < taps.rows(); ++row) {
    int64_t input = taps.start(row);
    for (const double weight : taps.weights(row)) {
      weights[input * width + row % width] = weight;
      ++input;
    }
  }
  return {add_reach(reach, taps.rows()), add(first), add_weights(weights)};
}

}  // namespace tenscale::detail::cuda
