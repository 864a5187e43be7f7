// Highway includes this file again for each instruction set.
#include "cpu/kernels.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <type_traits>
#include <utility>

#include "base/vector_targets.h"
#include "cpu/lookahead.h"
#include "cpu/partial_lines.h"
#include "cpu/scalar.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels.cpp"
#include <hwy/foreach_target.h>
// Only after foreach_target.h.
#include <hwy/cache_control.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tenscale::detail::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// Each group builds on the ones before it.
#include "cpu/simd/portability-inl.h"
//
#include "cpu/simd/halves-inl.h"
//
#include "cpu/simd/across_source-inl.h"
#include "cpu/simd/elements-inl.h"
#include "cpu/simd/line_writer-inl.h"
#include "cpu/simd/read_ahead-inl.h"
//
#include "cpu/simd/across_pairs-inl.h"
#include "cpu/simd/across_singly-inl.h"
#include "cpu/simd/across_twice-inl.h"
#include "cpu/simd/compare-inl.h"
#include "cpu/simd/fixed_point-inl.h"
#include "cpu/simd/line_group-inl.h"
#include "cpu/simd/move-inl.h"
#include "cpu/simd/shuffle-inl.h"
#include "cpu/simd/transpose-inl.h"
//
#include "cpu/simd/across-inl.h"
#include "cpu/simd/along_bytes-inl.h"
#include "cpu/simd/byte_columns-inl.h"
//
#include "cpu/simd/along-inl.h"

const KernelSet* kernel_set() {
  static const KernelSet kKernels{.instruction_set = hwy::TargetName(HWY_TARGET),
                                  .vector_bytes = kLanes<float> == 1 ? 8 : 4 * kLanes<float>,
                                  .pair_shuffle_bytes = kPairShuffleBytes,
                                  .across = across,
                                  .across_twice = across_twice,
                                  .along = along,
                                  .lines_to_columns = lines_to_columns,
                                  .columns_to_lines = columns_to_lines,
                                  .bytes_to_columns = bytes_to_columns,
                                  .convert = convert,
                                  .copy = copy,
                                  .shuffle = shuffle,
                                  .keep_larger = keep_larger,
                                  .mark_above = mark_above,
                                  .fence = [] { hwy::FlushStream(); }};
  return &kKernels;
}

}  // namespace
}  // namespace tenscale::detail::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenscale::detail::cpu {

HWY_EXPORT(kernel_set);

const KernelSet& best_kernels() { return *HWY_DYNAMIC_DISPATCH(kernel_set)(); }

}  // namespace tenscale::detail::cpu
#endif
