// The kernels that work along rows, and those for the schemes for bytes. Highway includes this file
// again for each instruction set.
#include "cpu/kernels/prelude.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/along.cpp"
#include <hwy/foreach_target.h>
// Only after foreach_target.h.
#include <hwy/cache_control.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tenscale::detail::cpu::HWY_NAMESPACE {
namespace {

#include "cpu/kernels/common-inl.h"
//
#include "cpu/kernels/fixed_point-inl.h"
#include "cpu/kernels/line_group-inl.h"
#include "cpu/kernels/transpose-inl.h"
//
#include "cpu/kernels/along_bytes-inl.h"
#include "cpu/kernels/byte_columns-inl.h"
//
#include "cpu/kernels/along-inl.h"

}  // namespace

void across_bytes(const Lines& lines, const AcrossTaps& table) { across_fixed(lines, table); }

void add_along_kernels(KernelSet& set) {
  set.along = along;
  set.lines_to_columns = lines_to_columns;
  set.columns_to_lines = columns_to_lines;
  set.bytes_to_columns = bytes_to_columns;
}

}  // namespace tenscale::detail::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
