// The kernels that weight whole lines of floats. Highway includes this file again for each
// instruction set.
#include "cpu/kernels/prelude.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/across.cpp"
#include <hwy/foreach_target.h>
// Only after foreach_target.h.
#include <hwy/cache_control.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tenscale::detail::cpu::HWY_NAMESPACE {

void across_bytes(const Lines& lines, const AcrossTaps& table);

namespace {

#include "cpu/kernels/common-inl.h"
//
#include "cpu/kernels/across_source-inl.h"
//
#include "cpu/kernels/across_pairs-inl.h"
#include "cpu/kernels/across_singly-inl.h"
#include "cpu/kernels/across_twice-inl.h"
//
#include "cpu/kernels/across-inl.h"

}  // namespace

void add_across_kernels(KernelSet& set) {
  set.across = across;
  set.across_twice = across_twice;
}

}  // namespace tenscale::detail::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
