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

Line pitches_if_close(const Block& from, const Block& to, std::span<const Line> lines,
                      int64_t input_limit) {
  if (lines.size() < 2) return {};
  return {pitch_if_close(from, lines[1].from - lines[0].from, input_limit),
          pitch_if_close(to, lines[1].to - lines[0].to)};
}

/// None if the lines leave gaps, or are long enough to be several streams already.
int64_t bytes_to_read_ahead(const AxisProfile& profile, int dim, const Block& from,
                            int64_t length) {
  const int64_t pitch = from.stride[dim];
  const bool is_dense =
      pitch > 0 && 4 * pitch < 5 * length * size_of(from.type) && !profile.skips_inputs();
  const bool has_streams = pitch >= 2 * kPage && profile.growth() < 0.6;
  return from.is_uncached && is_dense && !has_streams ? from.size[dim] * pitch : 0;
}

int64_t input_lead(const AxisProfile& profile, const Block& from, int64_t pitch) {
  if (!from.is_uncached && pitch_if_close(from, pitch) != 0) {
    const double inputs_of_pair = 2 / std::min(profile.growth(), 1.0);
    return pitch * static_cast<int64_t>(inputs_of_pair);
  }
  // The processor follows only so many streams, so each line is then asked for a little further on.
  constexpr double kManyStreams = 12;
  constexpr int64_t kLeadBytes = 384;
  return profile.width >= kManyStreams && pitch >= kPage / 2 ? kLeadBytes : 0;
}

bool gains_from_pairs(const AxisProfile& profile, const Block& from, const Lines& lines,
                      const AcrossTaps& taps) {
  // Streamed pairs leave a partly written cache line at each end of each output.
  constexpr int64_t kShortestStreamed = 1024;
  if (lines.stream && lines.length * size_of(lines.to_type) < kShortestStreamed) return false;
  // If memory sets the pace, a pair's further streams cost a fifth (backward deeplab_logits_cl).
  const bool shares_little = profile.uses() < 2.5;
  return !(from.is_uncached && size_of(from.type) >= size_of(taps.sum_type) && shares_little &&
           taps.from_pitch >= kPage && profile.width >= 8);
}

}  // namespace

void set_across_hints(const AxisProfile& profile, int dim, const Block& from, const Block& to,
                      Lines& lines, AcrossTaps& taps) {
  lines.read_ahead = bytes_to_read_ahead(profile, dim, from, lines.length);
  taps.is_paired = gains_from_pairs(profile, from, lines, taps);
  taps.input_lead = input_lead(profile, from, taps.from_pitch);
  taps.result_lead = lines.stream ? 0 : 2 * pitch_if_close(to, taps.to_pitch);
}

Line pitch_ahead_of_groups(const Block& from, const Block& to, std::span<const Line> lines) {
  return pitches_if_close(from, to, lines, kPage);
}

Line pitch_ahead_of_stretches(const Block& from, const Block& to, std::span<const Line> lines) {
  // A stretch of a longer line ends before the processor has fetched much of it from memory.
  return pitches_if_close(from, to, lines, from.is_uncached ? 4 * kPage : kPage);
}

}  // namespace tenscale::detail::cpu
