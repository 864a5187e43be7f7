// The choices that depend on a call's addresses or on the size of the GPU. None changes the bits.
#pragma once

#include "cuda/resize/plan/kernel_plan.h"

namespace tenscale::detail::cuda {

/// The argument of the marching kernels and of direct.
struct Call {
  Tensors tensors;
  Geometry geometry;
  Strips strips;
  Tiles tiles;
  PassOrder order;
  /// Its class stride is in bytes.
  Ending ending;
};

struct Launch {
  Call call;
  Access access = Access::kInterleaved;
  /// For pick, the bytes that move as one element.
  int64_t unit_bytes = 1;
  int64_t strips_per_slab = 1;
  /// More would need thread numbers of more than 31 bits.
  int64_t most_slabs = 1;
};

Launch plan_launch(const KernelPlan& plan, const Tensors& tensors, int multiprocessors);

}  // namespace tenscale::detail::cuda
