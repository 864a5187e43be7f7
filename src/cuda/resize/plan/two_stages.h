// Cuts a resize of several axes in two, after its first pass.
#pragma once

#include <optional>

#include "cuda/resize/plan/kernel_plan.h"

namespace tenscale::detail::cuda {

/// In one kernel, wide filters read each input many times: three of them, or two with many channels
/// last. The results of the first pass can instead wait in scratch memory, unrounded, so that the
/// bits stay the same. A problem with a `between_type` is always cut, and its scratch has that
/// type. So is one with a long sum, which goes first.
struct TwoStages {
  ResizeProblem first;
  ResizeProblem second;
  PassOrder second_order;
  int64_t scratch_bytes = 0;
  /// To bound the scratch memory, the problems hold only `per_round` entries of this dimension.
  /// Its strides are in bytes.
  Dim outermost;
  int64_t per_round = 1;
};

/// None if `plan`, which is for the whole problem, is faster.
std::optional<TwoStages> two_stages(const ResizeProblem& problem, const KernelPlan& plan,
                                    const Tuning& tuning);

}  // namespace tenscale::detail::cuda
