// What all kernels build on, each group on those before it. Included once for each instruction set.

namespace hn = hwy::HWY_NAMESPACE;

#include "cpu/kernels/portability-inl.h"
//
#include "cpu/kernels/halves-inl.h"
//
#include "cpu/kernels/elements-inl.h"
#include "cpu/kernels/line_writer-inl.h"
#include "cpu/kernels/prefetch-inl.h"
