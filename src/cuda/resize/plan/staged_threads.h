// Shares a pass of the staged kernel among the threads of a block.
#pragma once

#include "cuda/resize/plan/staged_layout.h"
#include "cuda/resize/plan/tables.h"

namespace tenscale::detail::cuda {

/// Fills in the line groups and the thread fields of a pass that has its dimension and its taps.
void plan_threads(const SharedBlock& from, const SharedBlock& to, StagedPass& pass, Tables& tables);

}  // namespace tenscale::detail::cuda
