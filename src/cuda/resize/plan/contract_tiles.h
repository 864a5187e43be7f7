// Cuts rows into the tiles that a block of the contract kernel can hold.
#pragma once

#include "cuda/resize/plan/kernel_plan.h"
#include "cuda/resize/plan/tables.h"

namespace tenscale::detail::cuda {

/// Fills in the plan's tile fields. Fails if the inputs of one output do not fit a block.
bool plan_contract_tiles(KernelPlan& plan, const Taps& columns, int most_threads, Tables& tables);

}  // namespace tenscale::detail::cuda
