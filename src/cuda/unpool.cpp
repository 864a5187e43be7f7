// An unpooling on a GPU, in rounds that bound its scratch memory.
#include <algorithm>

#include "cuda/backend.h"
#include "cuda/kernels/launch.h"
#include "cuda/stream_scratch.h"

namespace tenscale::detail::cuda {

BadIndex unpool(const UnpoolProblem& problem, const UnpoolData& data, bool check_indices,
                int device, const Context& context) {
  constexpr int64_t kTilesPerRound = 1 << 18;
  const DeviceScope scope(device);
  auto* stream = static_cast<cudaStream_t>(context.stream);
  const int64_t positions = std::max(problem.pooled_positions, problem.unpooled_positions);
  const int64_t tiles = ceil_div(positions * problem.channels, kUnpoolTile);
  const int64_t groups = even_piece(problem.groups, ceil_div(kTilesPerRound, tiles));
  const bool forward = problem.direction == Direction::kForward;
  const StreamScratch scratch(forward ? groups * tiles * kUnpoolScratchPerTile : 0, device, stream);
  const StreamScratch report(check_indices ? sizeof(IndexReport) : 0, device, stream);
  report.clear();
  for (int64_t round = 0; round * groups < problem.groups; ++round) {
    scratch.clear();
    launch_unpool({problem, data, piece(round, groups, problem.groups), scratch.data(),
                   static_cast<IndexReport*>(report.data())},
                  stream);
    check(cudaGetLastError(), "launching an unpool");
  }
  if (!check_indices) return std::nullopt;
  IndexReport found{};
  copy_to_host(&found, report.data(), sizeof(found), device, context);
  return found.is_bad != 0 ? BadIndex(found.index) : std::nullopt;
}

}  // namespace tenscale::detail::cuda
