// The kernels that move and compare, and the set of all. Highway includes this file again for each
// instruction set.
#include "cpu/kernels/prelude.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/kernel_set.cpp"
#include <hwy/foreach_target.h>
// Only after foreach_target.h.
#include <hwy/cache_control.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tenscale::detail::cpu::HWY_NAMESPACE {
namespace {

#include "cpu/kernels/common-inl.h"
//
#include "cpu/kernels/compare-inl.h"
#include "cpu/kernels/move-inl.h"
#include "cpu/kernels/shuffle-inl.h"

}  // namespace

void add_across_kernels(KernelSet& set);
void add_along_kernels(KernelSet& set);

const KernelSet* kernel_set() {
  static const KernelSet kKernels = [] {
    KernelSet set{.instruction_set = hwy::TargetName(HWY_TARGET),
                  .vector_bytes = kLanes<float> == 1 ? 8 : 4 * kLanes<float>,
                  .pair_shuffle_bytes = kPairShuffleBytes,
                  .convert = convert,
                  .copy = copy,
                  .shuffle = shuffle,
                  .keep_larger = keep_larger,
                  .mark_above = mark_above,
                  .first_maximum = first_maximum,
                  .fence = [] { hwy::FlushStream(); }};
    add_across_kernels(set);
    add_along_kernels(set);
    return set;
  }();
  return &kKernels;
}

}  // namespace tenscale::detail::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenscale::detail::cpu {

HWY_EXPORT(kernel_set);

const KernelSet& best_kernels() { return *HWY_DYNAMIC_DISPATCH(kernel_set)(); }

}  // namespace tenscale::detail::cpu
#endif
