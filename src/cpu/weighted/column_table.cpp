#include "cpu/weighted/column_table.h"

#include <algorithm>

#include "cpu/weighted/tap_table.h"

namespace tenscale::detail::cpu {

bool ColumnTable::suits(const ResizedAxis& axis, int64_t channels) {
  // Beyond this the ring would leave even the second-level cache.
  constexpr int64_t kMostTaps = 1024;
  return channels <= ColumnTaps::kMostChannels && !axis.fixed_point.is_wide &&
         axis.taps.max_count() <= kMostTaps &&
         axis.taps.largest_magnitude() <= WeightPair::kLargest + INT16_MAX;
}

ColumnTable::ColumnTable(const ResizedAxis& axis, const Reach& reach)
    : common_{axis.fixed_point, has_high_weights(axis)},
      outputs_(axis.out_size()),
      weights_(axis.taps.total_count() + axis.out_size()) {
  const Taps& taps = axis.taps;
  std::uint32_t next = 0;
  for (int64_t row = 0; row < taps.rows(); ++row) {
    outputs_[row] = {static_cast<int32_t>(taps.start(row)), static_cast<int32_t>(taps.count(row)),
                     next};
    for (const double weight : taps.weights(row)) {
      weights_[next].set(1, static_cast<int32_t>(weight));
      weights_[++next].set(0, static_cast<int32_t>(weight));
    }
    ++next;
  }
  // The ring is filled by up to 8 pairs at a time.
  constexpr int64_t kPairsAtOnce = kShuffleBytes / 2;
  common_.ring_pairs = round_up(reach.sliding_width() / 2 + kPairsAtOnce, kPairsAtOnce);
}

ColumnTaps ColumnTable::of(Span outputs, int64_t first_input, int64_t channels,
                           int64_t vector_bytes, Scratch& scratch) const {
  ColumnTaps taps = common_;
  taps.channels = channels;
  taps.outputs = std::span(outputs_).subspan(outputs.begin, outputs.size());
  taps.weights = weights_.data();
  taps.first_input = first_input;
  taps.ring =
      scratch.ring.get(taps.ring_pairs * channels * ColumnTaps::kRingVectors * vector_bytes);
  return taps;
}

}  // namespace tenscale::detail::cpu
