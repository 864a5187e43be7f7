// Queues the kernels of unpooling.
#pragma once

#include <cuda_runtime_api.h>

#include "cuda/resize/plan/params.h"
#include "cuda/runtime/index_report.h"
#include "problem/unpool_problem.h"

namespace tenscale::detail::cuda {

/// Forward unpooling writes tiles of this many slots of a group.
constexpr int64_t kUnpoolTile = 4096;
constexpr int64_t kUnpoolScratchPerTile = 2 * sizeof(int64_t) + sizeof(int32_t);
/// A slot is an unpooled element, numbered with its channels last. For a result in planes the
/// channels take turns only after runs of this many positions, so that a tile is written in runs.
constexpr int kPlaneRun = 32;

struct UnpoolCall {
  UnpoolProblem problem;
  UnpoolData data;
  Span groups;
  bool has_planes = false;
  /// Of one group.
  int64_t slots = 0;
  /// Zeroed memory for each tile of `groups`, if the tiles' sources are to be noted.
  void* scratch = nullptr;
  IndexReport report;
  Divisor channels = std::min(problem.channels, kMaxLength);
};

void launch_unpool(const UnpoolCall& call, cudaStream_t stream);

}  // namespace tenscale::detail::cuda
