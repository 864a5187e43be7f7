// What a pass asks for ahead of its use, where the processor would not. No hint changes a result.
#pragma once

#include <optional>

#include "cpu/block.h"
#include "cpu/lookahead.h"
#include "cpu/tuning.h"
#include "taps/axis_profile.h"

namespace tenscale::detail::cpu {

/// The bytes from the first line to the second, if there is one.
inline Line pitch_of(std::span<const Line> lines) {
  return lines.size() < 2 ? Line{} : Line{lines[1].from - lines[0].from, lines[1].to - lines[0].to};
}

/// For a kernel that writes `at_once` lines side by side, `pitch` bytes apart.
int64_t result_lead(const Block& to, const Lines& lines, int64_t pitch, int64_t at_once);

/// For `across` along `dim`. The other fields of `lines` and `taps` must be set.
void set_across_hints(const AxisProfile& profile, int dim, const Block& from, const Block& to,
                      const Tuning& tuning, Lines& lines, AcrossTaps& taps);

/// The same for `along`.
void set_along_hints(const Block& from, const Block& to, Lines& lines);

/// The `pitch_ahead` of the transposes.
Line pitch_ahead_of_stretches(const Block& from, const Block& to, std::span<const Line> lines);

/// For streaming `result` before the tile that reads `next`. `storage` holds its list.
std::optional<Lookahead> lookahead_for(const Block& next, const Block& result,
                                       std::vector<Line>& storage);

}  // namespace tenscale::detail::cpu
