#include "cpu/row_choice.h"

#include <algorithm>
#include <cmath>

#include "cpu/column_table.h"
#include "cpu/tap_table.h"

namespace tenscale::detail::cpu {
namespace {

/// The factor by which work grows if `rows` are taken `at_once`.
double padding(int64_t rows, int64_t at_once) {
  return static_cast<double>(round_up(rows, at_once)) / static_cast<double>(rows);
}

/// The cycles for a vector of results if whole lines are transposed. Half types are transposed as
/// they are, which is faster.
double transposing_cycles(const ResizedAxis& axis, const RowShape& shape, int64_t sum_bytes,
                          int64_t vector_bytes) {
  const double reading = (shape.from_bytes < sum_bytes ? 2.2 : 3.5) / axis.whole.growth();
  const double summing = 0.7 * static_cast<double>(axis.taps.max_count());
  const bool fills_block = shape.outputs * shape.channels * shape.to_bytes >= kShuffleBytes;
  const double writing = !fills_block ? 40 : shape.to_bytes < sum_bytes ? 4 : 6;
  const int64_t lanes = vector_bytes / std::min({shape.from_bytes, shape.to_bytes, sum_bytes});
  return (reading + summing + writing) * padding(shape.rows, lanes);
}

/// Compares cycles for each vector of results. None means that transposing is faster.
std::optional<Gather> fastest_gather(const ResizedAxis& axis, const RowShape& shape,
                                     int64_t sum_bytes, const Tuning& tuning) {
  const int64_t vector_bytes = tuning.kernels->vector_bytes;
  const auto lanes = static_cast<double>(vector_bytes) / static_cast<double>(sum_bytes);
  const auto taps_for = [&](Gather gather) {
    return static_cast<double>(round_up(axis.taps.max_count(), taps_at_once(gather, sum_bytes)));
  };
  const auto channels = static_cast<double>(shape.channels);
  const double step = 1 / axis.whole.growth();

  const double pixels = std::floor(lanes / channels);
  const double filled = pixels < 1 ? channels / std::ceil(channels / lanes)
                                   : std::min(lanes, channels * ((pixels - 0.5) / step + 0.5));
  const double permuting = (2.2 * taps_for(Gather::kPermute) + 1) * lanes /
                           std::max(filled, std::min(channels, lanes / 2));
  const double block_lanes = std::min(lanes, 32.0 / static_cast<double>(sum_bytes));
  const double by_blocks =
      shape.channels == 1 ? (2.4 * taps_for(Gather::kTransposeBlocks) + 1.5) * lanes / block_lanes
                          : HUGE_VAL;
  const bool has_halves = lanes == 8 && sum_bytes == sizeof(float);
  const double by_halves = has_halves && shape.channels == 1 && step <= 2.0 / 3
                               ? 1.1 * taps_for(Gather::kShuffleHalves) + 1.5
                               : HUGE_VAL;
  const auto [cycles, gather] = std::min({std::pair(permuting, Gather::kPermute),
                                          std::pair(by_halves, Gather::kShuffleHalves),
                                          std::pair(by_blocks, Gather::kTransposeBlocks)});
  const double converting = shape.from_bytes < sum_bytes ? 2.8 * step : 0;
  const double by_lines = transposing_cycles(axis, shape, sum_bytes, vector_bytes);
  // With few rows, each lane's weights come from afar for little use.
  const double of_table = 1 + 1.5 / static_cast<double>(shape.rows);
  if (cycles * of_table + converting >= tuning.along_preference * by_lines) return std::nullopt;
  return gather;
}

/// Compares cycles for 8 results.
RowChoice choose_for_bytes(const ResizedAxis& axis, const RowShape& shape, const Tuning& tuning) {
  const auto taps = static_cast<double>(axis.taps.max_count());
  const auto channels = static_cast<double>(shape.channels);
  const double step = 1 / axis.whole.growth();
  const bool has_high = has_high_weights(axis);

  const auto by_quads = [&](Gather gather) {
    const double at_once = taps_at_once(gather, 1);
    const auto places = static_cast<double>(quad_places(gather, shape.channels));
    const double pixels = std::floor(std::max(places / channels - 1, 0.0) / step) + 1;
    const double in_quad = std::min({4.0, places, channels * pixels});
    const double each = std::ceil(taps / at_once) * (0.9 + (has_high ? 0.7 : 0.4) * at_once) + 1.2;
    return std::pair(in_quad < 1 ? HUGE_VAL : 4 / in_quad * each * padding(shape.rows, 4), gather);
  };
  const auto [cycles, gather] =
      std::min(by_quads(Gather::kBytePairs), by_quads(Gather::kByteFours));

  const bool has_ring = ColumnTable::suits(axis, shape.channels);
  const double by_ring =
      1.15 * step + (has_high ? 0.48 : 0.2) * taps + (0.3 * taps + 5) / channels + 2.3;
  const double by_across = 1.7 * step + (has_high ? 0.85 : 0.62) * taps + 3;
  const double by_lines =
      (has_ring ? by_ring : by_across) * padding(shape.rows, tuning.kernels->vector_bytes);
  if (cycles < tuning.along_preference * by_lines) return {.gather = gather};
  return {.uses_bytes_to_columns = has_ring};
}

}  // namespace

RowChoice choose_row_kernel(const ResizedAxis& axis, const RowShape& shape, DType in_type,
                            const Tuning& tuning) {
  if (tuning.kernels->along == nullptr || axis.taps.max_count() == 0) return {};
  if (in_type == DType::kUInt8) return choose_for_bytes(axis, shape, tuning);
  return {.gather = fastest_gather(axis, shape, size_of(in_type), tuning)};
}

}  // namespace tenscale::detail::cpu
