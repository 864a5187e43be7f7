// Runs a test's code as processors with fewer instructions would.
#pragma once

#include <hwy/targets.h>

#include <cstdint>

namespace tenscale::test {

/// Calls `visit` with each instruction set of this processor as the best, some more than once.
template <class Visit>
void with_each_instruction_set(Visit visit) {
  for (int64_t rest = hwy::SupportedTargets(); rest != 0; rest &= rest - 1) {
    hwy::SetSupportedTargetsForTest(rest);
    hwy::GetChosenTarget().Update(rest);
    visit();
  }
  hwy::SetSupportedTargetsForTest(0);
  hwy::GetChosenTarget().Update(hwy::SupportedTargets());
}

}  // namespace tenscale::test
