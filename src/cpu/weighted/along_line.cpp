#include "cpu/weighted/along_line.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <tuple>

namespace tenscale::detail::cpu {
namespace {

constexpr int64_t kHalfLanes = 4;

}  // namespace

AlongLine::AlongLine(const AlongTaps& common, const Taps& taps, Span outputs, Span row_inputs,
                     int64_t rows)
    : common_(common), taps_(taps), inputs_(rows * row_inputs.size() * common.channels) {
  elements_.reserve(rows * outputs.size() * common.channels);
  for (int64_t row = 0; row < rows; ++row) {
    int64_t start = 0;
    for (int64_t output = outputs.begin; output < outputs.end; ++output) {
      if (taps.count(output) > 0) start = taps.start(output) - row_inputs.begin;
      const int64_t pixel = row * row_inputs.size() + start;
      const int64_t lead = std::max<int64_t>(pixel + common.taps - rows * row_inputs.size(), 0);
      for (int64_t channel = 0; channel < common.channels; ++channel) {
        elements_.push_back({static_cast<int32_t>(output),
                             static_cast<int32_t>((pixel - lead) * common.channels + channel),
                             static_cast<int32_t>(lead)});
      }
    }
  }
}

/// Moves `end` past up to `most` elements whose first taps lie within `places` inputs. Returns
/// where those start, such that they stay inside the line for the last tap too.
int32_t AlongLine::take_window(int64_t& end, int64_t most, int64_t places) const {
  const int64_t stop = std::min(end + most, std::ssize(elements_));
  int32_t low = elements_[std::min(end, stop - 1)].first;
  for (int32_t high = low; end < stop; ++end) {
    const int32_t first = elements_[end].first;
    if (std::max(high, first) - std::min(low, first) >= places) break;
    std::tie(low, high) = std::pair(std::min(low, first), std::max(high, first));
  }
  return std::min(low,
                  static_cast<int32_t>(inputs_ - places - (common_.taps - 1) * common_.channels));
}

AlongPiece AlongLine::take_piece(int64_t& end, int64_t lanes) const {
  AlongPiece piece{0, static_cast<int32_t>(end)};
  if (common_.gather == Gather::kPermute || common_.gather == Gather::kWindow) {
    piece.first_input = take_window(
        end, lanes, window_places(common_.gather, lanes, common_.taps, common_.channels));
  } else if (common_.gather == Gather::kShuffleHalves) {
    piece.first_input = take_window(end, kHalfLanes, kHalfLanes - 1);
    const bool is_full = end == piece.first_output + kHalfLanes;
    piece.upper_input = is_full ? take_window(end, kHalfLanes, kHalfLanes - 1) : 0;
  } else {
    // The last piece ends with the line if it can.
    piece.first_output =
        static_cast<int32_t>(std::max<int64_t>(std::min(end, std::ssize(elements_) - lanes), 0));
    end += lanes;
  }
  return piece;
}

/// A lane that is out of reach belongs to the next piece, and may read anything.
int64_t AlongLine::place_of(const Element& element, const AlongPiece& piece, int64_t lane,
                            int64_t lanes) const {
  if (common_.gather == Gather::kTransposeBlocks) return element.first;
  if (common_.gather != Gather::kShuffleHalves) {
    return (element.first - piece.first_input) & (window_length(common_.gather, lanes) - 1);
  }
  const int64_t place = element.first - (lane < kHalfLanes ? piece.first_input : piece.upper_input);
  return std::clamp<int64_t>(place, 0, kHalfLanes - 2) * 0x04040404 + 0x03020100;
}

template <class Sum>
void AlongLine::add_pieces(int64_t lanes, std::vector<AlongPiece>& pieces,
                           std::vector<Sum>& slots) const {
  using Integer = std::conditional_t<sizeof(Sum) == 4, int32_t, int64_t>;
  const int64_t count = std::ssize(elements_);
  const std::size_t first_piece = pieces.size();
  for (int64_t end = 0; end < count;) pieces.push_back(take_piece(end, lanes));
  const int64_t each = (common_.taps + 1) * lanes;
  slots.resize(pieces.size() * each, -Sum{0});
  for (std::size_t number = first_piece; number < pieces.size(); ++number) {
    const AlongPiece& piece = pieces[number];
    for (int64_t lane = 0; lane < lanes; ++lane) {
      const Element& element = elements_[std::min(piece.first_output + lane, count - 1)];
      Sum* slot = &slots[number * each + lane];
      *slot = std::bit_cast<Sum>(static_cast<Integer>(place_of(element, piece, lane, lanes)));
      slot += element.lead * lanes;
      for (const double weight : taps_.weights(element.output)) {
        slot += lanes;
        if (static_cast<Sum>(weight) != 0) *slot = static_cast<Sum>(weight);
      }
    }
  }
}

template void AlongLine::add_pieces(int64_t, std::vector<AlongPiece>&, std::vector<float>&) const;
template void AlongLine::add_pieces(int64_t, std::vector<AlongPiece>&, std::vector<double>&) const;

void AlongLine::add_quad(Span quad, int32_t input, std::vector<int32_t>& slots) const {
  const int64_t parts = common_.has_high_weights ? 2 : 1;
  const std::size_t places = slots.size();
  slots.resize(places + (1 + common_.taps / 2 * parts) * kQuadSlots);
  for (int64_t lane = 0; lane < quad.size(); ++lane) {
    const Element& element = elements_[quad.begin + lane];
    const auto first = static_cast<std::uint8_t>(element.first - input);
    const auto second = static_cast<std::uint8_t>(first + common_.channels);
    slots[places + lane] = std::bit_cast<int32_t>(std::array{first, kNoPlace, second, kNoPlace});
    int64_t tap = element.lead;
    for (const double weight : taps_.weights(element.output)) {
      const auto halves = weight_halves(static_cast<int32_t>(weight));
      for (int64_t part = 0; part < parts; ++part) {
        int32_t& pair = slots[places + (1 + tap / 2 * parts + part) * kQuadSlots + lane];
        pair |= static_cast<int32_t>(std::uint32_t{static_cast<std::uint16_t>(halves.at(part))}
                                     << tap % 2 * 16);
      }
      ++tap;
    }
  }
}

void AlongLine::add_byte_pieces(std::vector<AlongPiece>& pieces,
                                std::vector<int32_t>& slots) const {
  const int64_t result_bytes = common_.fixed_point.is_wide ? 2 : 1;
  const int64_t places = quad_places(common_.gather, common_.channels);
  for (int64_t end = 0; end < std::ssize(elements_);) {
    pieces.push_back({0, static_cast<int32_t>(end)});
    const std::size_t head = slots.size();
    slots.resize(head + 2 * kQuadSlots);
    std::array<std::uint8_t, kShuffleBytes> closing_gaps{};
    auto* next = closing_gaps.begin();
    for (int64_t quad = 0; quad < kQuadSlots / result_bytes; ++quad) {
      const int64_t begin = end;
      const int32_t input = slots[head + quad] = take_window(end, kQuadSlots, places);
      add_quad({begin, end}, input, slots);
      for (int64_t byte = 0; byte < (end - begin) * result_bytes; ++byte) {
        *next++ = static_cast<std::uint8_t>(quad * kQuadSlots * result_bytes + byte);
      }
    }
    std::memcpy(&slots[head + kQuadSlots], closing_gaps.data(), closing_gaps.size());
  }
}

}  // namespace tenscale::detail::cpu
