#include "cpu/weighted/along_table.h"

#include <algorithm>

#include "base/list_bytes.h"
#include "cpu/weighted/tap_table.h"

namespace tenscale::detail::cpu {

std::optional<AlongTable> AlongTable::make(const ResizedAxis& axis, const Reach& reach,
                                           const RowShape& shape, Gather gather, DType in_type,
                                           int64_t vector_bytes) {
  const bool has_bytes = in_type == DType::kUInt8;
  const int64_t sum_bytes = std::max<int64_t>(size_of(in_type), sizeof(int32_t));
  // The table repeats the weights for every channel, and must not crowd out other plans.
  constexpr int64_t kMostBytes = 16 << 20;
  if (axis.in_size * shape.channels > kMaxLength ||
      axis.taps.max_count() * axis.out_size() > kMostBytes / (shape.channels * sum_bytes)) {
    return std::nullopt;
  }

  AlongTable table;
  const bool loads_windows = gather != Gather::kTransposeBlocks;
  const int64_t width = round_up(axis.taps.max_count(), taps_at_once(gather, sum_bytes));
  table.common_ = {gather, static_cast<int32_t>(width), shape.channels, axis.fixed_point,
                   has_bytes && has_high_weights(axis)};
  table.lanes_ = has_bytes ? kShuffleBytes
                           : std::min<int64_t>(vector_bytes, loads_windows ? 64 : 32) / sum_bytes;
  table.tile_outputs_ = shape.outputs;
  table.in_size_ = axis.in_size;
  if (shape.outputs == axis.out_size()) {
    constexpr int64_t kOutputsWanted = 192;
    constexpr int64_t kMostInputs = 16384;
    const int64_t row_inputs = axis.in_size * shape.channels;
    const int64_t fewest = ceil_div(table.window() + width * shape.channels, row_inputs);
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
    if (line.inputs() < width * shape.channels + (loads_windows ? table.window() : 0)) {
      return std::nullopt;
    }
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
  const int64_t least = common_.taps + ceil_div(window(), common_.channels);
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
  return bytes_of(slots_) + bytes_of(pieces_) + bytes_of(first_pieces_);
}

}  // namespace tenscale::detail::cpu
