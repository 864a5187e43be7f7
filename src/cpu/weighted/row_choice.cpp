#include "cpu/weighted/row_choice.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "cpu/weighted/column_table.h"
#include "cpu/weighted/tap_table.h"

namespace tenscale::detail::cpu {
namespace {

/// The factor by which work grows if `rows` are taken `at_once`.
double padding(int64_t rows, int64_t at_once) {
  return static_cast<double>(round_up(rows, at_once)) / static_cast<double>(rows);
}

/// Estimates the cycles that each way takes for a vector of results.
class FloatRow {
 public:
  FloatRow(const ResizedAxis& axis, const RowShape& shape, int64_t sum_bytes, int64_t vector_bytes)
      : costs_(vector_bytes < 64 ? costs.avx2 : costs.avx512),
        shape_(shape),
        sum_bytes_(sum_bytes),
        vector_bytes_(vector_bytes),
        taps_(axis.taps.max_count()),
        lanes_(static_cast<double>(vector_bytes) / static_cast<double>(sum_bytes)),
        channels_(static_cast<double>(shape.channels)),
        step_(1 / axis.whole.growth()) {}

  /// Half types are transposed as they are, which is faster.
  [[nodiscard]] double transposed() const {
    const double reading = shape_.from_bytes < sum_bytes_ ? costs_.transposing_narrow_inputs
                                                          : costs_.transposing_inputs;
    const double writing = shape_.to_bytes < sum_bytes_ ? costs_.transposing_narrow_results
                                                        : costs_.transposing_results;
    const bool fills_block = shape_.outputs * shape_.channels * shape_.to_bytes >= kShuffleBytes;
    const int64_t narrowest = std::min({shape_.from_bytes, shape_.to_bytes, sum_bytes_});
    return (reading * step_ + costs.transposed_tap * static_cast<double>(taps_) +
            (fills_block ? writing : costs.transposing_short_results)) *
           padding(shape_.rows, vector_bytes_ / narrowest);
  }

  [[nodiscard]] double pixel_by_pixel() const {
    if (shape_.channels == 1) return HUGE_VAL;
    return (costs.pixel_tap * static_cast<double>(taps_) + costs.pixel) * lanes_ / channels_;
  }

  [[nodiscard]] double along(Gather gather) const {
    // With few rows, each lane's weights come from afar for little use.
    const double of_table = 1 + costs.reading_table / static_cast<double>(shape_.rows);
    const bool is_widened_first = shape_.from_bytes < sum_bytes_ && gather != Gather::kWindow;
    return gathering(gather) * of_table + (is_widened_first ? costs_.widening * step_ : 0);
  }

 private:
  [[nodiscard]] double gathering(Gather gather) const {
    const auto taps = static_cast<double>(round_up(taps_, taps_at_once(gather, sum_bytes_)));
    if (gather == Gather::kPermute) return permuting(costs_.permuted_tap * taps, lanes_);
    if (gather == Gather::kWindow) return windowed();
    if (shape_.channels > 1) return HUGE_VAL;
    if (gather == Gather::kShuffleHalves) {
      const bool has_halves = vector_bytes_ == 32 && sum_bytes_ == sizeof(float);
      return has_halves && step_ <= 2.0 / 3 ? costs.shuffled_tap * taps + costs.gathered_piece
                                            : HUGE_VAL;
    }
    return (costs_.gathered_tap * taps + costs.gathered_piece) *
           static_cast<double>(ceil_div(vector_bytes_, 32));
  }

  [[nodiscard]] double windowed() const {
    const int64_t places =
        window_places(Gather::kWindow, vector_bytes_ / sum_bytes_, taps_, shape_.channels);
    if (vector_bytes_ < 64 || places < shape_.channels) return HUGE_VAL;
    const double loading =
        shape_.from_bytes < sum_bytes_ ? costs.loading_narrow_window : costs.loading_window;
    return permuting(static_cast<double>(taps_) + loading, static_cast<double>(places));
  }

  /// A piece of `along` makes only those results whose inputs lie within one `window` of elements.
  [[nodiscard]] double permuting(double of_taps, double window) const {
    const double pixels = std::floor(window / channels_);
    const double filled = lanes_ < channels_
                              ? channels_ / std::ceil(channels_ / lanes_)
                              : std::min(lanes_, channels_ * ((pixels - 0.5) / step_ + 0.5));
    return (of_taps + costs_.permuted_piece) * lanes_ /
           std::max(filled, std::min(channels_, lanes_ / 2));
  }

  const FloatCosts& costs_;
  const RowShape& shape_;
  int64_t sum_bytes_;
  int64_t vector_bytes_;
  int64_t taps_;
  double lanes_;
  double channels_;
  double step_;
};

RowChoice choose_for_floats(const FloatRow& row, const Tuning& tuning) {
  const Gather gather = std::min(
      {Gather::kPermute, Gather::kWindow, Gather::kShuffleHalves, Gather::kTransposeBlocks},
      [&](Gather a, Gather b) { return row.along(a) < row.along(b); });
  const double otherwise = std::min(row.transposed(), row.pixel_by_pixel());
  RowChoice choice{.keeps_pixels = otherwise < row.transposed()};
  if (row.along(gather) < tuning.along_preference * otherwise) choice.gather = gather;
  return choice;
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
    const double each =
        std::ceil(taps / at_once) *
            (costs.quad_load + (has_high ? costs.quad_long_tap : costs.quad_tap) * at_once) +
        costs.quad;
    return std::pair(in_quad < 1 ? HUGE_VAL : 4 / in_quad * each * padding(shape.rows, 4), gather);
  };
  const auto [cycles, gather] =
      std::min(by_quads(Gather::kBytePairs), by_quads(Gather::kByteFours));

  const bool has_ring = ColumnTable::suits(axis, shape.channels);
  const double by_ring = costs.ring_input * step +
                         (has_high ? costs.ring_long_tap : costs.ring_tap) * taps +
                         (costs.ring_pixel_tap * taps + costs.ring_pixel) / channels + costs.ring;
  const double by_across = costs.byte_column_input * step +
                           (has_high ? costs.byte_column_long_tap : costs.byte_column_tap) * taps +
                           costs.byte_column;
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
  return choose_for_floats({axis, shape, size_of(in_type), tuning.kernels->vector_bytes}, tuning);
}

}  // namespace tenscale::detail::cpu
