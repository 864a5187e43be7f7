#include "cpu/along_table.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace tenscale::detail::cpu {
namespace {

/// One element of a line of results. Its taps are `channels` elements apart.
struct Element {
  int32_t output;
  /// The first tap's element in the line of inputs, and how many taps of padding lead.
  int32_t first;
  int32_t lead;
};

constexpr int64_t kHalfLanes = 4;

/// A lane that is out of reach belongs to the next piece, and may read anything.
int64_t place_of(const Element& element, const AlongPiece& piece, int64_t lane, int64_t lanes,
                 Gather gather) {
  if (gather == Gather::kTransposeBlocks) return element.first - piece.first_input;
  if (gather == Gather::kPermute) return (element.first - piece.first_input) & (lanes - 1);
  const int64_t place = element.first - (lane < kHalfLanes ? piece.first_input : piece.upper_input);
  return std::clamp<int64_t>(place, 0, kHalfLanes - 2) * 0x04040404 + 0x03020100;
}

/// A line of results and what it reads. Every element has `width` taps, all inside the line.
struct LineTaps {
  int64_t width;
  int64_t channels;
  int64_t inputs;
  std::vector<Element> elements{};

  void fill(const Taps& taps, Span outputs, Span row_inputs, int64_t rows) {
    inputs = rows * row_inputs.size() * channels;
    elements.clear();
    for (int64_t row = 0; row < rows; ++row) {
      int64_t start = 0;
      for (int64_t output = outputs.begin; output < outputs.end; ++output) {
        if (taps.count(output) > 0) start = taps.start(output) - row_inputs.begin;
        const int64_t pixel = row * row_inputs.size() + start;
        const int64_t lead = std::max<int64_t>(pixel + width - rows * row_inputs.size(), 0);
        for (int64_t channel = 0; channel < channels; ++channel) {
          elements.push_back({static_cast<int32_t>(output),
                              static_cast<int32_t>((pixel - lead) * channels + channel),
                              static_cast<int32_t>(lead)});
        }
      }
    }
  }

  /// Takes up to `lanes` elements from `end` on, whose first taps lie within `places` inputs.
  /// Returns where a load of `lanes` inputs starts, which must stay inside the line for each tap.
  int32_t take_window(int64_t& end, int64_t lanes, int64_t places) const {
    const int64_t stop = std::min(end + lanes, std::ssize(elements));
    int32_t low = elements[std::min(end, stop - 1)].first;
    for (int32_t high = low; end < stop; ++end) {
      const int32_t first = elements[end].first;
      if (std::max(high, first) - std::min(low, first) >= places) break;
      std::tie(low, high) = std::pair(std::min(low, first), std::max(high, first));
    }
    return std::min(low, static_cast<int32_t>(inputs - places - (width - 1) * channels));
  }

  void cut(Gather gather, int64_t lanes, std::vector<AlongPiece>& pieces) const {
    if (gather == Gather::kTransposeBlocks) return cut_evenly(lanes, pieces);
    for (int64_t end = 0; end < std::ssize(elements);) {
      AlongPiece& piece = pieces.emplace_back(AlongPiece{0, static_cast<int32_t>(end)});
      if (gather == Gather::kPermute) {
        piece.first_input = take_window(end, lanes, lanes);
        continue;
      }
      piece.first_input = take_window(end, kHalfLanes, kHalfLanes - 1);
      const bool is_full = end == piece.first_output + kHalfLanes;
      piece.upper_input = is_full ? take_window(end, kHalfLanes, kHalfLanes - 1) : 0;
    }
  }

  /// The last piece ends with the line if it can.
  void cut_evenly(int64_t lanes, std::vector<AlongPiece>& pieces) const {
    const int64_t last = std::max<int64_t>(std::ssize(elements) - lanes, 0);
    for (int64_t begin = 0; begin < std::ssize(elements); begin += lanes) {
      pieces.push_back({0, static_cast<int32_t>(std::min(begin, last))});
    }
  }

  /// For each piece, a vector of each lane's first input as an integer, and one of weights a tap.
  template <class Sum>
  void add_slots(const Taps& taps, std::span<const AlongPiece> pieces, int64_t lanes, Gather gather,
                 std::vector<Sum>& slots) const {
    using Integer = std::conditional_t<sizeof(Sum) == 4, int32_t, int64_t>;
    std::size_t at = slots.size();
    slots.resize(at + pieces.size() * (width + 1) * lanes, -Sum{0});
    for (const AlongPiece& piece : pieces) {
      for (int64_t lane = 0; lane < lanes; ++lane) {
        const Element& element =
            elements[std::min(piece.first_output + lane, std::ssize(elements) - 1)];
        slots[at + lane] =
            std::bit_cast<Sum>(static_cast<Integer>(place_of(element, piece, lane, lanes, gather)));
        Sum* slot = slots.data() + at + element.lead * lanes + lane;
        for (const double weight : taps.weights(element.output)) {
          slot += lanes;
          if (static_cast<Sum>(weight) != 0) *slot = static_cast<Sum>(weight);
        }
      }
      at += (width + 1) * lanes;
    }
  }
};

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
  const bool has_halves = lanes == 2 * kHalfLanes && sum_bytes == sizeof(float);
  const double by_halves = has_halves && shape.channels == 1 && step <= 2.0 / 3
                               ? 2.2 * std::ceil(taps / 2) + 1
                               : HUGE_VAL;
  const auto [cycles, gather] = std::min({std::pair(permuting, Gather::kPermute),
                                          std::pair(by_halves, Gather::kShuffleHalves),
                                          std::pair(by_blocks, Gather::kTransposeBlocks)});
  return cycles < tuning.along_preference * by_lines ? std::optional(gather) : std::nullopt;
}

}  // namespace

std::optional<AlongTable> AlongTable::make(const ResizedAxis& axis, const Reach& reach,
                                           const RowShape& shape, DType sum_type,
                                           const Tuning& tuning) {
  const int64_t sum_bytes = size_of(sum_type);
  // The table repeats the weights for every channel, and must not crowd out other plans.
  constexpr int64_t kMostBytes = 16 << 20;
  if (tuning.kernels->along == nullptr || axis.taps.max_count() == 0 ||
      axis.in_size * shape.channels > kMaxLength ||
      axis.taps.total_count() * shape.channels * sum_bytes > kMostBytes) {
    return std::nullopt;
  }
  const std::optional<Gather> gather = fastest_gather(axis, shape, sum_bytes, tuning);
  if (!gather) return std::nullopt;

  AlongTable table;
  const bool permutes = gather != Gather::kTransposeBlocks;
  const int64_t width = round_up(axis.taps.max_count(), taps_at_once(*gather, sum_bytes));
  table.common_ = {*gather, static_cast<int32_t>(width), shape.channels};
  table.lanes_ = std::min<int64_t>(tuning.kernels->vector_bytes, permutes ? 64 : 32) / sum_bytes;
  table.tile_outputs_ = shape.outputs;
  table.in_size_ = axis.in_size;
  if (shape.outputs == axis.out_size()) {
    constexpr int64_t kOutputsWanted = 192;
    const int64_t fewest =
        ceil_div(table.lanes_ + width * shape.channels, axis.in_size * shape.channels);
    const int64_t wanted = std::max(kOutputsWanted / (shape.outputs * shape.channels), fewest);
    table.joined_rows_ = even_piece(shape.adjacent_rows, wanted);
  }
  if (sum_type == DType::kFloat64) table.slots_ = std::vector<double>();

  LineTaps line{width, shape.channels, 0};
  for (int64_t tile = 0; tile * shape.outputs < axis.out_size(); ++tile) {
    const Span outputs = piece(tile, shape.outputs, axis.out_size());
    line.fill(axis.taps, outputs, table.widened(reach.of(outputs)), table.joined_rows_);
    if (line.inputs < width * shape.channels + (permutes ? table.lanes_ : 0)) return std::nullopt;
    line.cut(*gather, table.lanes_, table.pieces_);
    if (std::ssize(table.pieces_) * (width + 1) * table.lanes_ * sum_bytes > kMostBytes) {
      return std::nullopt;
    }
    const auto pieces = std::span(table.pieces_).subspan(table.first_pieces_.back());
    std::visit(
        [&](auto& slots) { line.add_slots(axis.taps, pieces, table.lanes_, *gather, slots); },
        table.slots_);
    table.first_pieces_.push_back(std::ssize(table.pieces_));
  }
  return table;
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
      [&](const auto& slots) -> const void* { return &slots[first * (taps.taps + 1) * lanes_]; },
      slots_);
  return taps;
}

std::size_t AlongTable::bytes() const {
  const auto bytes_of = [](const auto& list) { return std::span(list).size_bytes(); };
  return std::visit(bytes_of, slots_) + bytes_of(pieces_) + bytes_of(first_pieces_);
}

}  // namespace tenscale::detail::cpu
