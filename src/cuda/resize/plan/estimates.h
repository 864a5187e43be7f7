// Chooses among ways that give the same bits. Times are in floors, the multiples of a copy's. The
// coefficients are in cuda/knobs.h.
#pragma once

#include "cuda/resize/plan/kernel_plan.h"

namespace tenscale::detail::cuda {

/// A smaller problem would not repay more planning, or another launch.
constexpr double kLeastBytesToChoose = 8 << 20;

/// For a plan that marches: the staged kernel is faster if it estimates fewer floors than this.
/// `bytes` are those of both tensors.
double floors_to_beat(const KernelPlan& plan, double bytes);

/// Each of the `rounds` passes `scratch_bytes` from the first stage to the second.
bool gains_from_two_stages(const KernelPlan& plan, double bytes, int64_t scratch_bytes,
                           int64_t rounds);

}  // namespace tenscale::detail::cuda
