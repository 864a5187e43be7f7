// Max-unpool without races. Forward gathers too: each block owns a tile of the result, finds the
// last input that points at each of its elements, and writes the tile once, zeros included.
#include <algorithm>

#include "cuda/kernels/elements.cuh"
#include "cuda/kernels/launch.h"

namespace tenscale::detail::cuda {
namespace {

constexpr int kPerThread = 4;
constexpr int kPerBlock = kBlockThreads * kPerThread;

/// `Number` numbers the elements of a group. It has 32 bits if the group is contiguous and small
/// enough, and 64 for the general case.
template <class Number>
__device__ __forceinline__ int64_t offset_in(const Grouped& tensor, Number element) {
  return sizeof(Number) == 4 ? element : tensor.within.offset(element);
}

/// The unpooled element that each pooled element of one group points at.
template <class Number>
class Targets {
 public:
  static constexpr Number kNone = ~Number{0};

  __device__ Targets(const UnpoolCall& call, int64_t group)
      : call_(call), first_(call.problem.indices.group.offset(group)) {}

  /// For the elements `first + j * step` below `end`. A bad index is reported and points nowhere.
  __device__ __forceinline__ void find(Number first, int step, Number end,
                                       Number (&targets)[kPerThread]) const {
    const UnpoolProblem& problem = call_.problem;
    int64_t indices[kPerThread];
#pragma unroll
    for (int j = 0; j < kPerThread; ++j) {
      const int64_t at = first_ + offset_in(problem.indices, min(first + j * step, end - 1));
      indices[j] = problem.index_bytes == 4 ? static_cast<const int32_t*>(call_.data.indices)[at]
                                            : static_cast<const int64_t*>(call_.data.indices)[at];
    }
    const auto channels = static_cast<Number>(problem.channels);
#pragma unroll
    for (int j = 0; j < kPerThread; ++j) {
      const Number element = first + j * step;
      const bool is_good = indices[j] >= 0 && indices[j] < problem.unpooled_positions;
      if (!is_good) report(indices[j]);
      const Number target = channels == 1 ? indices[j] : indices[j] * channels + element % channels;
      targets[j] = is_good && element < end ? target : kNone;
    }
  }

 private:
  __device__ void report(int64_t index) const {
    if (call_.report != nullptr) *call_.report = {1, index};
    if (call_.data.all_valid != nullptr) *call_.data.all_valid = false;
  }

  const UnpoolCall& call_;
  int64_t first_;
};

/// Bounds the pooled elements that point into a tile. The first is stored inverted, so that both
/// start at zero and only grow.
template <class Number>
struct Sources {
  Number inverted_begin;
  Number end;
};

template <class Number>
__device__ Number elements_in(const UnpoolProblem& problem, int64_t positions) {
  return static_cast<Number>(positions * problem.channels);
}

/// A warp takes consecutive elements, and adds all of them to each tile that any points into.
template <class Number>
__global__ void __launch_bounds__(kBlockThreads)
    find_sources(const __grid_constant__ UnpoolCall call, uint32_t blocks_per_group,
                 uint32_t tiles_per_group) {
  const uint32_t group = blockIdx.x / blocks_per_group;
  const int lane = threadIdx.x % kWarp;
  const auto count = elements_in<Number>(call.problem, call.problem.pooled_positions);
  const Number begin =
      Number{blockIdx.x % blocks_per_group} * kPerBlock + (threadIdx.x - lane) * kPerThread;
  if (begin >= count) return;
  const Number end = min(begin + kWarp * kPerThread, count);
  Number targets[kPerThread];
  Targets<Number>(call, call.groups.begin + group).find(begin + lane, kWarp, end, targets);

  auto* sources = static_cast<Sources<Number>*>(call.scratch) + int64_t{group} * tiles_per_group;
  constexpr Number kNone = Targets<Number>::kNone;
  for (;;) {
    const Number mine = min(min(targets[0], targets[1]), min(targets[2], targets[3]));
    const unsigned waiting = __ballot_sync(kWholeWarp, mine != kNone);
    if (waiting == 0) return;
    const Number tile = __shfl_sync(kWholeWarp, mine, __ffs(waiting) - 1) / kUnpoolTile;
    if (lane < 2) {
      atomicMax(lane == 0 ? &sources[tile].inverted_begin : &sources[tile].end,
                lane == 0 ? ~begin : end);
    }
#pragma unroll
    for (Number& target : targets) target = target / kUnpoolTile == tile ? kNone : target;
  }
}

template <class T, class Number>
__global__ void __launch_bounds__(kBlockThreads)
    write_tiles(const __grid_constant__ UnpoolCall call, uint32_t tiles_per_group) {
  // One more than the last pooled element that points at each element, or zero.
  __shared__ Number winners[kUnpoolTile];
  const UnpoolProblem& problem = call.problem;
  const int64_t group = call.groups.begin + blockIdx.x / tiles_per_group;
  const Number tile_begin = Number{blockIdx.x % tiles_per_group} * Number{kUnpoolTile};
  const auto sources = static_cast<const Sources<Number>*>(call.scratch)[blockIdx.x];
  for (int i = threadIdx.x; i < kUnpoolTile; i += kBlockThreads) winners[i] = 0;
  __syncthreads();

  const Targets<Number> finder(call, group);
  const Number begin = sources.end == 0 ? 0 : ~sources.inverted_begin;
  for (Number first = begin + threadIdx.x; first < sources.end; first += kPerBlock) {
    Number targets[kPerThread];
    finder.find(first, kBlockThreads, sources.end, targets);
#pragma unroll
    for (int j = 0; j < kPerThread; ++j) {
      const Number slot = targets[j] - tile_begin;
      if (slot < kUnpoolTile) atomicMax(&winners[slot], first + j * kBlockThreads + 1);
    }
  }
  __syncthreads();

  const T* from = static_cast<const T*>(call.data.source) + problem.pooled.group.offset(group);
  T* to = static_cast<T*>(call.data.destination) + problem.unpooled.group.offset(group);
  const auto count = elements_in<Number>(problem, problem.unpooled_positions);
  constexpr int kWritten = kUnpoolTile / kBlockThreads;
  T values[kWritten];
#pragma unroll
  for (int j = 0; j < kWritten; ++j) {
    const Number winner = winners[threadIdx.x + j * kBlockThreads];
    values[j] = winner == 0 ? 0 : from[offset_in(problem.pooled, winner - 1)];
  }
#pragma unroll
  for (int j = 0; j < kWritten; ++j) {
    const Number element = tile_begin + threadIdx.x + j * kBlockThreads;
    if (element < count) to[offset_in(problem.unpooled, element)] = values[j];
  }
}

template <class T, class Number>
__global__ void __launch_bounds__(kBlockThreads)
    gather(const __grid_constant__ UnpoolCall call, uint32_t blocks_per_group) {
  const UnpoolProblem& problem = call.problem;
  const int64_t group = call.groups.begin + blockIdx.x / blocks_per_group;
  const auto count = elements_in<Number>(problem, problem.pooled_positions);
  const Number first = Number{blockIdx.x % blocks_per_group} * kPerBlock + threadIdx.x;
  Number targets[kPerThread];
  Targets<Number>(call, group).find(first, kBlockThreads, count, targets);

  const T* from = static_cast<const T*>(call.data.source) + problem.unpooled.group.offset(group);
  T* to = static_cast<T*>(call.data.destination) + problem.pooled.group.offset(group);
  T values[kPerThread];
#pragma unroll
  for (int j = 0; j < kPerThread; ++j) {
    const bool is_skipped = targets[j] == Targets<Number>::kNone;
    values[j] = is_skipped ? 0 : from[offset_in(problem.unpooled, targets[j])];
  }
#pragma unroll
  for (int j = 0; j < kPerThread; ++j) {
    const Number element = first + j * kBlockThreads;
    if (element < count) to[offset_in(problem.pooled, element)] = values[j];
  }
}

template <class T, class Number>
void launch_as(const UnpoolCall& call, cudaStream_t stream) {
  const UnpoolProblem& problem = call.problem;
  const uint32_t groups = call.groups.size();
  const uint32_t blocks = ceil_div(problem.pooled_positions * problem.channels, kPerBlock);
  if (problem.direction == Direction::kBackward) {
    gather<T, Number><<<groups * blocks, kBlockThreads, 0, stream>>>(call, blocks);
    return;
  }
  const uint32_t tiles = ceil_div(problem.unpooled_positions * problem.channels, kUnpoolTile);
  if (blocks > 0) {
    find_sources<Number><<<groups * blocks, kBlockThreads, 0, stream>>>(call, blocks, tiles);
  }
  write_tiles<T, Number><<<groups * tiles, kBlockThreads, 0, stream>>>(call, tiles);
}

}  // namespace

void launch_unpool(const UnpoolCall& call, cudaStream_t stream) {
  const UnpoolProblem& problem = call.problem;
  const int64_t positions = std::max(problem.pooled_positions, problem.unpooled_positions);
  const bool is_small = problem.is_contiguous() && positions * problem.channels <= kMaxLength;
  visit_size(problem.element_bytes, [&]<class T>(T /*element*/) {
    is_small ? launch_as<T, uint32_t>(call, stream)
             : launch_as<T, unsigned long long>(call, stream);
  });
}

}  // namespace tenscale::detail::cuda
