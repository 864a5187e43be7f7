#include "cpu/along_table.h"

#include <algorithm>
#include <cmath>

#include "cpu/tap_table.h"

namespace tenscale::detail::cpu {
namespace {

/// Compares cycles for each vector of results, as fitted to benchmarks/sweep.py with AVX2. None
/// means that transposing whole lines is faster.
std::optional<Gather> fastest_gather(const ResizedAxis& axis, const RowShape& shape,
                                     int64_t sum_bytes, const Tuning& tuning) {
  const auto lanes =
      static_cast<double>(tuning.kernels->vector_bytes) / static_cast<double>(sum_bytes);
  const auto taps = static_cast<double>(axis.taps.max_count());
  const auto channels = static_cast<double>(shape.channels);
  const double step = 1 / axis.whole.growth();

  const double pixels = std::floor(lanes / channels);
  const double filled = pixels < 1 ? channels / std::ceil(channels / lanes)
                                   : std::min(lanes, channels * ((pixels - 0.5) / step + 0.5));
  const double permuting =
      (2.2 * taps + 1) * lanes / std::max(filled, std::min(channels, lanes / 2));
  const double blocks = std::ceil(taps * static_cast<double>(sum_bytes) / 16);
  const double block_lanes = std::min(lanes, 32.0 / static_cast<double>(sum_bytes));
  const double by_blocks = shape.channels > 1 ? HUGE_VAL : (9 * blocks + 3) * lanes / block_lanes;
  const auto rows = static_cast<double>(shape.rows);
  const double by_lines = (4 * step + 6 + taps) * std::ceil(rows / lanes) * lanes / rows;
  const bool has_halves = lanes == 8 && sum_bytes == sizeof(float);
  const double by_halves = has_halves && shape.channels == 1 && step <= 2.0 / 3
                               ? 2.2 * std::ceil(taps / 2) + 1
                               : HUGE_VAL;
  const auto [cycles, gather] = std::min({std::pair(permuting, Gather::kPermute),
                                          std::pair(by_halves, Gather::kShuffleHalves),
                                          std::pair(by_blocks, Gather::kTransposeBlocks)});
  return cycles < tuning.along_preference * by_lines ? std::optional(gather) : std::nullopt;
}

/// The same for bytes, in cycles for 32 results.
std::optional<Gather> fastest_byte_gather(const ResizedAxis& axis, const RowShape& shape,
                                          const Tuning& tuning) {
  const auto taps = static_cast<double>(axis.taps.max_count());
  const auto channels = static_cast<double>(shape.channels);
  const double step = 1 / axis.whole.growth();
  const double of_weights = has_high_weights(axis) ? 1.5 : 1;
  const auto padding = [&](int64_t lines) {
    return static_cast<double>(round_up(shape.rows, lines)) / static_cast<double>(shape.rows);
  };
  const auto cycles_of = [&](Gather gather) {
    const double at_once = taps_at_once(gather, 1);
    const double places = kShuffleBytes - (at_once - 1) * channels;
    const double in_quad =
        std::min({4.0, places, channels + std::max(places - channels, 0.0) / std::max(step, 1e-3)});
    const double each = std::ceil(taps / at_once) * (0.9 + 0.4 * at_once * of_weights) + 1.2;
    return std::pair(in_quad < 1 ? HUGE_VAL : 16 / in_quad * each * padding(4), gather);
  };
  const auto [cycles, gather] =
      std::min(cycles_of(Gather::kBytePairs), cycles_of(Gather::kByteFours));
  const double by_lines =
      (8 * step + 12 + 3 * taps * of_weights) * padding(tuning.kernels->vector_bytes);
  return cycles < tuning.along_preference * by_lines ? std::optional(gather) : std::nullopt;
}

}  // namespace

std::optional<AlongTable> AlongTable::make(const ResizedAxis& axis, const Reach& reach,
                                           const RowShape& shape, DType in_type,
                                           const Tuning& tuning) {
  const bool has_bytes = in_type == DType::kUInt8;
  const int64_t sum_bytes = std::max<int64_t>(size_of(in_type), sizeof(int32_t));
  // The table repeats the weights for every channel, and must not crowd out other plans.
  constexpr int64_t kMostBytes = 16 << 20;
  if (tuning.kernels->along == nullptr || axis.taps.max_count() == 0 ||
      axis.in_size * shape.channels > kMaxLength ||
      axis.taps.max_count() * axis.out_size() > kMostBytes / (shape.channels * sum_bytes)) {
    return std::nullopt;
  }
  const std::optional<Gather> gather = has_bytes ? fastest_byte_gather(axis, shape, tuning)
                                                 : fastest_gather(axis, shape, sum_bytes, tuning);
  if (!gather) return std::nullopt;

  AlongTable table;
  const bool loads_windows = gather != Gather::kTransposeBlocks;
  const int64_t width = round_up(axis.taps.max_count(), taps_at_once(*gather, sum_bytes));
  table.common_ = {*gather, static_cast<int32_t>(width), shape.channels, axis.fixed_point,
                   has_bytes && has_high_weights(axis)};
  table.lanes_ =
      has_bytes
          ? kShuffleBytes
          : std::min<int64_t>(tuning.kernels->vector_bytes, loads_windows ? 64 : 32) / sum_bytes;
  table.tile_outputs_ = shape.outputs;
  table.in_size_ = axis.in_size;
  if (shape.outputs == axis.out_size()) {
    constexpr int64_t kOutputsWanted = 192;
    constexpr int64_t kMostInputs = 16384;
    const int64_t row_inputs = axis.in_size * shape.channels;
    const int64_t fewest = ceil_div(table.lanes_ + width * shape.channels, row_inputs);
    const int64_t wanted = std::max(
        std::min(kOutputsWanted / (shape.outputs * shape.channels), kMostInputs / row_inputs),
        fewest);
    table.joined_rows_ = even_piece(shape.adjacent_rows, wanted);
  }
  if (in_type == DType::kFloat64) table.slots_ = std::vector<double>();
  if (has_bytes) table.slots_ = std::vector<int32_t>();

  for (int64_t tile = 0; tile * shape.outputs < axis.out_size(); ++tile) {
    const Span outputs = piece(tile, shape.outputs, axis.out_size());
    const AlongLine line(table.common_, axis.taps, outputs, table.widened(reach.of(outputs)),
                         table.joined_rows_);
    if (line.inputs() < width * shape.channels + (loads_windows ? table.lanes_ : 0))
      return std::nullopt;
    table.add_tile(line);
    if (table.bytes() > kMostBytes) return std::nullopt;
  }
  return table;
}

void AlongTable::add_tile(const AlongLine& line) {
  std::visit(
      [&]<class Slot>(std::vector<Slot>& slots) {
        if constexpr (std::is_integral_v<Slot>) {
          line.add_byte_pieces(pieces_, slots);
        } else {
          line.add_pieces(lanes_, pieces_, slots);
        }
      },
      slots_);
  first_pieces_.push_back(std::ssize(pieces_));
}

Span AlongTable::widened(Span inputs) const {
  if (joined_rows_ > 1) return {0, in_size_};
  const int64_t least = common_.taps + ceil_div(lanes_, common_.channels);
  const int64_t end = std::min(std::max(inputs.end, inputs.begin + least), in_size_);
  return {std::clamp<int64_t>(end - least, 0, inputs.begin), end};
}

AlongTaps AlongTable::of(Span outputs) const {
  const int64_t tile = outputs.begin / tile_outputs_;
  const int64_t first = first_pieces_[tile];
  AlongTaps taps = common_;
  taps.pieces = std::span(pieces_).subspan(first, first_pieces_[tile + 1] - first);
  taps.slots = std::visit(
      [&](const auto& slots) -> const void* {
        return &slots[first * (slots.size() / pieces_.size())];
      },
      slots_);
  return taps;
}

std::size_t AlongTable::bytes() const {
  const auto bytes_of = [](const auto& list) { return std::span(list).size_bytes(); };
  return std::visit(bytes_of, slots_) + bytes_of(pieces_) + bytes_of(first_pieces_);
}

}  // namespace tenscale::detail::cpu
