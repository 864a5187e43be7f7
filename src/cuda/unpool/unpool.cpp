// An unpooling on a GPU, in rounds that bound its scratch memory.
#include <algorithm>

#include "cuda/backend.h"
#include "cuda/runtime/stream_scratch.h"
#include "cuda/unpool/launch.h"

namespace tenscale::detail::cuda {

BadIndex unpool(const UnpoolProblem& problem, const UnpoolData& data, int device,
                const Context& context) {
  constexpr int64_t kTilesPerRound = 1 << 18;
  const DeviceScope scope(device);
  auto* stream = static_cast<cudaStream_t>(context.stream);
  const int64_t run = problem.unpools_into_planes() ? kPlaneRun : 1;
  const int64_t pooled = problem.pooled_positions * problem.channels;
  const int64_t slots = round_up(problem.unpooled_positions, run) * problem.channels;
  const int64_t tiles = ceil_div(std::max(pooled, slots), kUnpoolTile);
  const int64_t groups = even_piece(problem.groups, ceil_div(kTilesPerRound, tiles));
  // Each tile of a small group looks through all of its pooled elements.
  const bool notes = problem.direction == Direction::kForward && pooled > kUnpoolTile;
  const StreamScratch scratch(notes ? groups * tiles * kUnpoolScratchPerTile : 0, device, stream);
  const IndexCheck indices(data.check, data.wait, device, stream);
  for (int64_t round = 0; round * groups < problem.groups; ++round) {
    scratch.clear();
    launch_unpool({problem, data, piece(round, groups, problem.groups), run > 1, slots,
                   scratch.data(), indices.report(data.all_valid)},
                  stream);
    check(cudaGetLastError(), "launching an unpool");
  }
  return indices.bad_index();
}

}  // namespace tenscale::detail::cuda
