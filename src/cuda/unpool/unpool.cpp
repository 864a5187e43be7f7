// An unpooling on a GPU, in rounds that bound its scratch memory.
#include <algorithm>

#include "cuda/backend.h"
#include "cuda/runtime/stream_scratch.h"
#include "cuda/unpool/launch.h"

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
  const IndexCheck indices(check_indices, data.all_valid, device, stream);
  for (int64_t round = 0; round * groups < problem.groups; ++round) {
    scratch.clear();
    launch_unpool(
        {problem, data, piece(round, groups, problem.groups), scratch.data(), indices.report()},
        stream);
    check(cudaGetLastError(), "launching an unpool");
  }
  return indices.bad_index();
}

}  // namespace tenscale::detail::cuda
