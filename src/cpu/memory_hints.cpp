#include "cpu/memory_hints.h"

#include <algorithm>
#include <cstdlib>

namespace tenscale::detail::cpu {
namespace {

/// The processor fetches ahead for only one stream in each page. So where lines that are used side
/// by side lie closer, asking for the next gains a fifth to a half (planar rows of some hundred
/// elements). Gives `pitch` then, and else 0.
int64_t pitch_if_close(const Block& block, int64_t pitch, int64_t limit = kPage) {
  return block.is_distant && std::abs(pitch) < limit ? pitch : 0;
}

/// Such a line is one piece, which is made faster if there is nothing to keep track of.
bool is_short(const Block& block, int64_t length) {
  constexpr int64_t kAvx2Piece = int64_t{kPairVectors} * 32;
  return length * size_of(block.type) <= kAvx2Piece;
}

/// None if the lines leave gaps, or are long enough to be several streams already.
int64_t bytes_to_read_ahead(const AxisProfile& profile, int dim, const Block& from,
                            int64_t length) {
  const int64_t pitch = from.stride[dim];
  const bool is_dense =
      pitch > 0 && 4 * pitch < 5 * length * size_of(from.type) && !profile.skips_inputs();
  const bool has_streams = pitch >= 2 * kPage && profile.growth() < 0.6;
  const bool has_little_to_read = profile.growth() > 1 && is_short(from, length);
  return is_dense && !has_streams && !has_little_to_read ? from.size[dim] * pitch : 0;
}

/// Long lines with many taps hide the cost of asking the second-level cache, so it is done for any
/// distant input. That gains a quarter on many of 8 to 16 MB, which a shared cache may not hold.
bool may_read_ahead(const Block& from, const Lines& lines, const AcrossTaps& taps,
                    const Tuning& tuning) {
  const bool is_long =
      lines.length * size_of(taps.sum_type) > kPairVectors * tuning.kernels->vector_bytes;
  return from.is_uncached ||
         (from.is_distant && tuning.asks_second_level && is_long && !taps.has_few_taps);
}

int64_t input_lead(const AxisProfile& profile, const Block& from, const Lines& lines,
                   int64_t pitch) {
  if (!from.is_uncached && lines.read_ahead == 0 && pitch_if_close(from, pitch) != 0) {
    const double inputs_of_pair = 2 / std::min(profile.growth(), 1.0);
    return pitch * static_cast<int64_t>(inputs_of_pair);
  }
  // The processor follows only so many streams, so each line is then asked for a little further on.
  // The second level has room for more, and gains a quarter with many channels last
  // (backward vit_features_cl).
  const double many_streams = lines.asks_second_level ? 4 : 12;
  const int64_t lead_bytes = lines.asks_second_level ? 1024 : 384;
  return profile.width >= many_streams && pitch >= kPage / 2 ? lead_bytes : 0;
}

bool gains_from_pairs(const AxisProfile& profile, const Block& from, const AcrossTaps& taps) {
  // If memory sets the pace, a pair's further streams cost a fifth (backward deeplab_logits_cl).
  const bool shares_little = profile.uses() < 2.5;
  return !(from.is_uncached && size_of(from.type) >= size_of(taps.sum_type) && shares_little &&
           taps.from_pitch >= kPage && profile.width >= 8);
}

}  // namespace

int64_t result_lead(const Block& to, const Lines& lines, int64_t pitch, int64_t at_once) {
  const int64_t bytes = lines.length * size_of(to.type);
  // Beyond its end a line may border on another tile, so after a short one come the next lines.
  if (bytes >= 2 * to.lead_bytes || pitch == 0) return to.lead_bytes / at_once;
  return round_up(ceil_div(to.lead_bytes, bytes), at_once) * pitch;
}

void set_across_hints(const AxisProfile& profile, int dim, const Block& from, const Block& to,
                      const Tuning& tuning, Lines& lines, AcrossTaps& taps) {
  if (may_read_ahead(from, lines, taps, tuning)) {
    lines.read_ahead = bytes_to_read_ahead(profile, dim, from, lines.length);
  }
  lines.asks_second_level = tuning.asks_second_level && (from.is_uncached || lines.read_ahead > 0);
  taps.is_paired = gains_from_pairs(profile, from, taps);
  taps.input_lead = input_lead(profile, from, lines, taps.from_pitch);
  if (to.lead_bytes > 0) {
    lines.result_lead = result_lead(to, lines, taps.to_pitch, taps.has_few_taps ? 1 : 2);
  }
}

void set_along_hints(const Block& from, const Block& to, Lines& lines) {
  const Line pitch = pitch_of(lines.lines);
  lines.pitch_ahead.from = pitch_if_close(from, pitch.from);
  // Bytes are stored in pieces too small to ask with each.
  if (to.lead_bytes > 0 && from.type != DType::kUInt8) {
    lines.result_lead = result_lead(to, lines, pitch.to, kGroupLines);
  } else {
    lines.pitch_ahead.to = pitch_if_close(to, pitch.to);
  }
}

Line pitch_ahead_of_stretches(const Block& from, const Block& to, std::span<const Line> lines) {
  const Line pitch = pitch_of(lines);
  // A stretch of a longer line ends before the processor has fetched much of it from memory.
  return {pitch_if_close(from, pitch.from, from.is_uncached ? 4 * kPage : kPage),
          to.lead_bytes > 0 ? pitch.to : 0};
}

std::optional<Lookahead> lookahead_for(const Block& next, const Block& result,
                                       std::vector<Line>& storage) {
  const auto bytes_of = [](const Block& block, int first) {
    return volume(block.size, first) * size_of(block.type);
  };
  const int contiguous = next.contiguous_from();
  // A larger input would outlast the writing, and leave the cache before its use.
  if (!next.is_distant || bytes_of(next, 0) > bytes_of(result, 0) ||
      bytes_of(next, contiguous) < kCacheLine) {
    return std::nullopt;
  }
  return Lookahead(lines_between(next, next, contiguous, -1, storage), bytes_of(result, 0));
}

}  // namespace tenscale::detail::cpu
