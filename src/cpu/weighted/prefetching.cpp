#include "cpu/weighted/prefetching.h"

#include "cpu/knobs.h"

namespace tenscale::detail::cpu {
namespace {

/// Zero if the lines leave gaps, or are long enough for the processor to follow each by itself.
int64_t sequential_bytes(const AxisProfile& profile, int dim, const Block& from, int64_t length) {
  constexpr int64_t kAvx2Piece = int64_t{kPairVectors} * 32;
  const int64_t pitch = from.stride[dim];
  const int64_t line_bytes = length * size_of(from.type);
  const bool is_dense = pitch > 0 && 4 * pitch < 5 * line_bytes && !profile.skips_inputs();
  const bool has_streams = pitch >= 2 * kPage && profile.growth() < 0.6;
  const bool has_little_to_read = profile.growth() > 1 && line_bytes <= kAvx2Piece;
  return is_dense && !has_streams && !has_little_to_read ? from.size[dim] * pitch : 0;
}

}  // namespace

int64_t result_prefetch(const Block& to, const Lines& lines, int64_t at_once,
                        std::optional<int64_t> pitch) {
  if (!pitch) pitch = lines.lines.size() < 2 ? 0 : lines.lines[1].to - lines.lines[0].to;
  const int64_t bytes = lines.length * size_of(to.type);
  // Beyond its end a line may border on another tile, so after a short one come the next lines.
  if (bytes >= 2 * to.prefetch_bytes || *pitch == 0) return to.prefetch_bytes / at_once;
  return round_up(ceil_div(to.prefetch_bytes, bytes), at_once) * *pitch;
}

Prefetch across_prefetch(const AxisProfile& profile, int dim, const Block& from, const Block& to,
                         const Lines& lines, const AcrossTaps& taps) {
  const bool is_sequential = from.exceeds_llc && mechanisms.sequential_prefetch != 0;
  return {.sequential = is_sequential ? sequential_bytes(profile, dim, from, lines.length) : 0,
          .result = result_prefetch(to, lines, taps.has_few_taps ? 1 : 2, taps.to_pitch)};
}

}  // namespace tenscale::detail::cpu
