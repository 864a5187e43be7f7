// Max-unpool without races. Forward gathers too: each block owns a tile of the result, finds the
// last input that points at each of its elements, and writes the tile once, zeros included.
#include <algorithm>
#include <cuda/atomic>

#include "cuda/resize/kernels/elements.cuh"
#include "cuda/unpool/launch.h"

namespace tenscale::detail::cuda {
namespace {

using Counter = ::cuda::atomic_ref<uint32_t, ::cuda::thread_scope_device>;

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
    const auto load = [&](const auto* all) {
#pragma unroll
      for (int j = 0; j < kPerThread; ++j) {
        indices[j] = all[offset_in(problem.indices, min(first + j * step, end - 1))];
      }
    };
    problem.index_bytes == 4 ? load(static_cast<const int32_t*>(call_.data.indices) + first_)
                             : load(static_cast<const int64_t*>(call_.data.indices) + first_);
    const auto is_good = [&](int j) { return uint64_t(indices[j]) < problem.unpooled_positions; };
    bool all_are_good = true;
#pragma unroll
    for (int j = 0; j < kPerThread; ++j) {
      all_are_good &= is_good(j);
      targets[j] = is_good(j) && first + j * step < end ? indices[j] : kNone;
    }
    const auto channels = static_cast<Number>(problem.channels);
    if (all_are_good && channels == 1) return;
#pragma unroll
    for (int j = 0; j < kPerThread; ++j) {
      if (!is_good(j)) call_.report.note(indices[j]);
      const Number element = first + j * step;
      const Number channel =
          sizeof(Number) == 4 ? call_.channels.divide(element).remainder : element % channels;
      if (targets[j] != kNone) targets[j] = targets[j] * channels + channel;
    }
  }

 private:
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

/// Each block first notes the tiles that its share of a group's pooled elements points into, and
/// then writes the tile whose number is `lag` below its own. By then that tile's group has been
/// noted, and its indices are still in the cache. A block waits only for earlier ones. Like CUB's
/// scans, this assumes that blocks start in order.
struct Schedule {
  Divisor tiles_per_group;
  uint32_t tiles;
  uint32_t lag;
  int64_t share;
};

/// The scratch memory holds the Sources of all tiles, and then for each group a count of the blocks
/// that have noted their share.
template <class Number>
__device__ uint32_t* noted_blocks(const UnpoolCall& call, const Schedule& schedule,
                                  uint32_t group) {
  return reinterpret_cast<uint32_t*>(static_cast<Sources<Number>*>(call.scratch) + schedule.tiles) +
         group;
}

/// A warp takes consecutive elements, and adds all of them to each tile that any points into.
template <class Number>
__device__ __forceinline__ void note_sources(const UnpoolCall& call, const Schedule& schedule,
                                             uint32_t group, uint32_t part) {
  constexpr Number kNone = Targets<Number>::kNone;
  const int lane = threadIdx.x % kWarp;
  const auto share = static_cast<Number>(schedule.share);
  const Number stop =
      min((part + 1) * share, elements_in<Number>(call.problem, call.problem.pooled_positions));
  auto* sources =
      static_cast<Sources<Number>*>(call.scratch) + group * schedule.tiles_per_group.value();
  const Targets<Number> finder(call, call.groups.begin + group);
  for (Number begin = part * share + (threadIdx.x - lane) * kPerThread; begin < stop;
       begin += kPerBlock) {
    const Number end = min(begin + kWarp * kPerThread, stop);
    Number targets[kPerThread];
    finder.find(begin + lane, kWarp, end, targets);
    for (;;) {
      const Number mine = min(min(targets[0], targets[1]), min(targets[2], targets[3]));
      const unsigned waiting = __ballot_sync(kWholeWarp, mine != kNone);
      if (waiting == 0) break;
      const Number tile = __shfl_sync(kWholeWarp, mine, __ffs(waiting) - 1) / kUnpoolTile;
      if (lane < 2) {
        atomicMax(lane == 0 ? &sources[tile].inverted_begin : &sources[tile].end,
                  lane == 0 ? ~begin : end);
      }
#pragma unroll
      for (Number& target : targets) target = target / kUnpoolTile == tile ? kNone : target;
    }
  }
}

/// `winners` starts as zero, and ends as one more than the last pooled element that points at each
/// element of the tile.
template <class Number>
__device__ __forceinline__ void find_winners(const UnpoolCall& call, int64_t group,
                                             Number tile_begin, Number begin, Number end,
                                             Number* winners) {
  const Targets<Number> finder(call, group);
  const int lane = threadIdx.x % kWarp;
#pragma unroll 1
  for (Number first = begin + (threadIdx.x - lane) * kPerThread + lane; first < end;
       first += kPerBlock) {
    Number targets[kPerThread];
    finder.find(first, kWarp, end, targets);
#pragma unroll
    for (int j = 0; j < kPerThread; ++j) {
      const Number slot = targets[j] - tile_begin;
      if (slot < kUnpoolTile) atomicMax(&winners[slot], first + j * kWarp + 1);
    }
  }
}

/// Results are marked as the first to leave the cache, which keeps the indices in it.
template <class T, class Number>
__device__ __forceinline__ void write_tile(const UnpoolProblem& problem, const T* from, T* to,
                                           Number tile_begin, const Number* winners) {
  const auto value_of = [&](Number winner) -> T {
    return winner == 0 ? 0 : __ldg(from + offset_in(problem.pooled, winner - 1));
  };
  const Number count = elements_in<Number>(problem, problem.unpooled_positions) - tile_begin;
  constexpr int kWritten = kUnpoolTile / kBlockThreads;
  constexpr int kInChunk = kChunkBytes / sizeof(T);
  Vector<T, kInChunk> chunks[kWritten / kInChunk];
  if (sizeof(Number) == 4 && count >= kUnpoolTile && uintptr_t(to) % kChunkBytes == 0) {
#pragma unroll
    for (int i = 0; i < kWritten / kInChunk; ++i) {
      const auto some =
          read<Vector<Number, kInChunk>>(winners + (threadIdx.x + i * kBlockThreads) * kInChunk);
#pragma unroll
      for (int j = 0; j < kInChunk; ++j) chunks[i].at[j] = value_of(some.at[j]);
    }
#pragma unroll
    for (int i = 0; i < kWritten / kInChunk; ++i) {
      __stcs(reinterpret_cast<uint4*>(to + tile_begin) + threadIdx.x + i * kBlockThreads,
             read<uint4>(&chunks[i]));
    }
    return;
  }
  T values[kWritten];
#pragma unroll
  for (int j = 0; j < kWritten; ++j) values[j] = value_of(winners[threadIdx.x + j * kBlockThreads]);
#pragma unroll
  for (int j = 0; j < kWritten; ++j) {
    const Number element = threadIdx.x + j * kBlockThreads;
    if (element < count) __stcs(to + offset_in(problem.unpooled, tile_begin + element), values[j]);
  }
}

template <class T, class Number>
__global__ void __launch_bounds__(kBlockThreads, sizeof(Number) == 4 && sizeof(T) <= 4 ? 6 : 1)
    scatter(const __grid_constant__ UnpoolCall call, Schedule schedule) {
  __shared__ __align__(kChunkBytes) Number winners[kUnpoolTile];
  __shared__ Sources<Number> sources;
  const bool notes = blockIdx.x < schedule.tiles;
  const bool writes = blockIdx.x >= schedule.lag;
  const auto noted = schedule.tiles_per_group.divide(blockIdx.x);
  const auto written = schedule.tiles_per_group.divide(blockIdx.x - schedule.lag);
  const auto finds_sources = [&] {
    if (!writes || threadIdx.x != kBlockThreads - 1) return false;
    const Counter done(*noted_blocks<Number>(call, schedule, written.quotient));
    if (done.load(::cuda::memory_order_acquire) < schedule.tiles_per_group.value()) return false;
    sources = static_cast<const Sources<Number>*>(call.scratch)[blockIdx.x - schedule.lag];
    return true;
  };
  if (notes) note_sources<Number>(call, schedule, noted.quotient, noted.remainder);
#pragma unroll
  for (int i = 0; i < sizeof(winners) / kChunkBytes; i += kBlockThreads) {
    reinterpret_cast<uint4*>(winners)[i + threadIdx.x] = {};
  }
  bool has_sources = __syncthreads_or(finds_sources());
  if (notes && threadIdx.x == 0) {
    Counter(*noted_blocks<Number>(call, schedule, noted.quotient))
        .fetch_add(1, ::cuda::memory_order_release);
  }
  while (writes && !has_sources) has_sources = __syncthreads_or(finds_sources());
  if (!writes) return;

  const UnpoolProblem& problem = call.problem;
  const int64_t group = call.groups.begin + written.quotient;
  const Number tile_begin = written.remainder * Number{kUnpoolTile};
  const Number begin = sources.end == 0 ? 0 : ~sources.inverted_begin;
  const T* from = static_cast<const T*>(call.data.source) + problem.pooled.group.offset(group);
  if (const Number element = begin + threadIdx.x * (kSectorBytes / sizeof(T));
      element < sources.end) {
    prefetch(reinterpret_cast<const std::byte*>(from + offset_in(problem.pooled, element)));
  }
  find_winners(call, group, tile_begin, begin, sources.end, winners);
  __syncthreads();
  write_tile(problem, from,
             static_cast<T*>(call.data.destination) + problem.unpooled.group.offset(group),
             tile_begin, winners);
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
  const int64_t pooled = problem.pooled_positions * problem.channels;
  if (problem.direction == Direction::kBackward) {
    const uint32_t blocks = ceil_div(pooled, kPerBlock);
    gather<T, Number><<<groups * blocks, kBlockThreads, 0, stream>>>(call, blocks);
    return;
  }
  const uint32_t tiles = ceil_div(problem.unpooled_positions * problem.channels, kUnpoolTile);
  // Fewer would wait for the noting, and with more the indices would have left an H100's cache.
  constexpr uint32_t kBlocksToSpare = 450;
  const uint32_t lag = std::min(groups * tiles, tiles + kBlocksToSpare);
  const Schedule schedule{tiles, groups * tiles, lag, round_up(ceil_div(pooled, tiles), kWarp)};
  scatter<T, Number><<<schedule.tiles + lag, kBlockThreads, 0, stream>>>(call, schedule);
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
