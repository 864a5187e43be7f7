// What a pass prefetches, where the processor would not do so itself.
#pragma once

#include <optional>

#include "cpu/weighted/block.h"
#include "taps/axis_profile.h"

namespace tenscale::detail::cpu {

/// The prefetch distance for results. The kernel writes `at_once` lines side by side, `pitch` bytes
/// apart; by default the pitch is that of the first two of `lines`.
int64_t result_prefetch(const Block& to, const Lines& lines, int64_t at_once,
                        std::optional<int64_t> pitch = {});

/// For `across` along `dim`. The other fields of `lines` and `taps` must be set.
Prefetch across_prefetch(const AxisProfile& profile, int dim, const Block& from, const Block& to,
                         const Lines& lines, const AcrossTaps& taps);

}  // namespace tenscale::detail::cpu
