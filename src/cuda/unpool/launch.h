// Queues the kernels of unpooling.
#pragma once

#include <cuda_runtime_api.h>

#include "cuda/resize/plan/params.h"
#include "cuda/runtime/index_report.h"
#include "problem/unpool_problem.h"

namespace tenscale::detail::cuda {

/// Forward unpooling writes tiles of this many elements of a group.
constexpr int64_t kUnpoolTile = 4096;
constexpr int64_t kUnpoolScratchPerTile = 2 * sizeof(int64_t) + sizeof(int32_t);

struct UnpoolCall {
  UnpoolProblem problem;
  UnpoolData data;
  Span groups;
  /// Forward only: zeroed memory for each tile of `groups`.
  void* scratch = nullptr;
  IndexReport report;
  Divisor channels = std::min(problem.channels, kMaxLength);
};

void launch_unpool(const UnpoolCall& call, cudaStream_t stream);

}  // namespace tenscale::detail::cuda
