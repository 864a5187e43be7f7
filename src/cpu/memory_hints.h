// What a pass asks for ahead of its use, where the processor would not. No hint changes a result.
#pragma once

#include "cpu/block.h"
#include "taps/axis_profile.h"

namespace tenscale::detail::cpu {

/// Sets the hints of `across` along `dim`.
void set_across_hints(const AxisProfile& profile, int dim, const Block& from, const Block& to,
                      Lines& lines, AcrossTaps& taps);

/// `Lines::pitch_ahead` for `along`.
Line pitch_ahead_of_groups(const Block& from, const Block& to, std::span<const Line> lines);

/// The same for transposing.
Line pitch_ahead_of_stretches(const Block& from, const Block& to, std::span<const Line> lines);

}  // namespace tenscale::detail::cpu
