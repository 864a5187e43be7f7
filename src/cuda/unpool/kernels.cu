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
constexpr int64_t kNowhere = INT64_MIN;

/// `Number` numbers the elements of a group. It has 32 bits if the group is dense and small
/// enough, and 64 for the general case.
template <class Number>
__device__ __forceinline__ int64_t offset_in(const Grouped& tensor, Number element) {
  return sizeof(Number) == 4 ? element : tensor.within.offset(element);
}

template <class Number>
__device__ __forceinline__ Number position_of(const UnpoolCall& call, Number element) {
  return sizeof(Number) == 4 ? call.channels.divide(element).quotient
                             : element / call.problem.channels;
}

template <class Number>
__device__ __forceinline__ Number channel_of(const UnpoolCall& call, Number element) {
  return element - position_of(call, element) * static_cast<Number>(call.problem.channels);
}

/// Each channel's run is rotated, which spreads a pixel's channels over the banks of shared memory.
/// Chunks stay whole.
template <class T>
__device__ __forceinline__ uint32_t rotation_of(uint32_t channel) {
  return channel * (kChunkBytes / sizeof(T));
}

/// The slot that each pooled element of one group points at.
template <class T, class Number>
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
      const Number channel = channel_of<Number>(call_, first + j * step);
      if (targets[j] == kNone) continue;
      targets[j] = call_.has_planes ? (targets[j] / kPlaneRun * channels + channel) * kPlaneRun +
                                          (targets[j] + rotation_of<T>(channel)) % kPlaneRun
                                    : targets[j] * channels + channel;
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
/// scans, this assumes that blocks start in order. Without a lag, nothing is noted.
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
template <class T, class Number>
__device__ __forceinline__ void note_sources(const UnpoolCall& call, const Schedule& schedule,
                                             uint32_t group, uint32_t part) {
  constexpr Number kNone = Targets<T, Number>::kNone;
  const int lane = threadIdx.x % kWarp;
  const auto share = static_cast<Number>(schedule.share);
  const Number stop =
      min((part + 1) * share, elements_in<Number>(call.problem, call.problem.pooled_positions));
  auto* sources =
      static_cast<Sources<Number>*>(call.scratch) + group * schedule.tiles_per_group.value();
  const Targets<T, Number> finder(call, call.groups.begin + group);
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
template <class T, class Number>
__device__ __forceinline__ void find_winners(const UnpoolCall& call, int64_t group,
                                             Number tile_begin, Number begin, Number end,
                                             Number* winners) {
  const Targets<T, Number> finder(call, group);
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

/// Returns where a slot lies in its group, or kNowhere if it is padding.
template <class T, class Number>
__device__ __forceinline__ int64_t offset_of_slot(const UnpoolCall& call, Number slot) {
  const UnpoolProblem& problem = call.problem;
  if (slot >= call.slots) return kNowhere;
  if (!call.has_planes) return offset_in(problem.unpooled, slot);
  const Number run = slot / kPlaneRun;
  const Number channel = channel_of(call, run);
  const Number position =
      position_of(call, run) * kPlaneRun + (slot - rotation_of<T>(channel)) % kPlaneRun;
  return position < problem.unpooled_positions
             ? int64_t(position) + int64_t(channel) * problem.unpooled.within.stride[1]
             : kNowhere;
}

/// Results are marked as the first to leave the cache, which keeps the indices in it.
template <class T, class Number>
__device__ __forceinline__ void write_tile(const UnpoolCall& call, const T* from, T* to,
                                           Number tile_begin, const Number* winners) {
  const UnpoolProblem& problem = call.problem;
  const auto value_of = [&](Number winner) -> T {
    return winner == 0 ? 0 : __ldg(from + offset_in(problem.pooled, winner - 1));
  };
  constexpr int kWritten = kUnpoolTile / kBlockThreads;
  const auto write_by = [&]<class Unit>(Unit /*unit*/) {
    constexpr int kInUnit = sizeof(Unit) / sizeof(T);
    Vector<T, kInUnit> units[kWritten / kInUnit];
#pragma unroll
    for (int i = 0; i < kWritten / kInUnit; ++i) {
      const auto some =
          read<Vector<Number, kInUnit>>(winners + (threadIdx.x + i * kBlockThreads) * kInUnit);
#pragma unroll
      for (int j = 0; j < kInUnit; ++j) units[i].at[j] = value_of(some.at[j]);
    }
#pragma unroll
    for (int i = 0; i < kWritten / kInUnit; ++i) {
      const int64_t offset =
          offset_of_slot<T, Number>(call, tile_begin + (threadIdx.x + i * kBlockThreads) * kInUnit);
      if (offset != kNowhere) __stcs(reinterpret_cast<Unit*>(to + offset), read<Unit>(&units[i]));
    }
  };
  const int64_t lengths = call.has_planes
                              ? problem.unpooled_positions | problem.unpooled.within.stride[1]
                          : tile_begin + kUnpoolTile > call.slots ? call.slots
                                                                  : 0;
  const bool has_chunks =
      sizeof(Number) == 4 && (uintptr_t(to) | lengths * sizeof(T)) % kChunkBytes == 0;
  has_chunks ? write_by(uint4{}) : write_by(T{});
}

template <class T, class Number>
__global__ void __launch_bounds__(kBlockThreads, sizeof(Number) == 4 && sizeof(T) <= 4 ? 6 : 1)
    scatter(const __grid_constant__ UnpoolCall call, Schedule schedule) {
  __shared__ __align__(kChunkBytes) Number winners[kUnpoolTile];
  __shared__ Sources<Number> sources;
  const bool notes = schedule.lag > 0 && blockIdx.x < schedule.tiles;
  const bool writes = blockIdx.x >= schedule.lag;
  const auto noted = schedule.tiles_per_group.divide(blockIdx.x);
  const auto written = schedule.tiles_per_group.divide(blockIdx.x - schedule.lag);
  const auto finds_sources = [&] {
    if (!writes || threadIdx.x != kBlockThreads - 1) return false;
    if (schedule.lag == 0) {
      sources = {~Number{0}, elements_in<Number>(call.problem, call.problem.pooled_positions)};
      return true;
    }
    const Counter done(*noted_blocks<Number>(call, schedule, written.quotient));
    if (done.load(::cuda::memory_order_acquire) < schedule.tiles_per_group.value()) return false;
    sources = static_cast<const Sources<Number>*>(call.scratch)[blockIdx.x - schedule.lag];
    return true;
  };
  if (notes) note_sources<T, Number>(call, schedule, noted.quotient, noted.remainder);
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
  find_winners<T>(call, group, tile_begin, begin, sources.end, winners);
  __syncthreads();
  write_tile(call, from,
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
  Targets<T, Number>(call, group).find(first, kBlockThreads, count, targets);

  const T* from = static_cast<const T*>(call.data.source) + problem.unpooled.group.offset(group);
  T* to = static_cast<T*>(call.data.destination) + problem.pooled.group.offset(group);
  T values[kPerThread];
#pragma unroll
  for (int j = 0; j < kPerThread; ++j) {
    const bool is_skipped = targets[j] == Targets<T, Number>::kNone;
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
  const uint32_t tiles = ceil_div(call.slots, kUnpoolTile);
  // Fewer would wait for the noting, and with more the indices would have left an H100's cache.
  constexpr uint32_t kBlocksToSpare = 450;
  const uint32_t lag =
      call.scratch == nullptr ? 0 : std::min(groups * tiles, tiles + kBlocksToSpare);
  const Schedule schedule{tiles, groups * tiles, lag, round_up(ceil_div(pooled, tiles), kWarp)};
  scatter<T, Number><<<schedule.tiles + lag, kBlockThreads, 0, stream>>>(call, schedule);
}

}  // namespace

void launch_unpool(const UnpoolCall& call, cudaStream_t stream) {
  const UnpoolProblem& problem = call.problem;
  const bool is_small =
      (problem.is_contiguous() || call.has_planes) &&
      std::max(problem.pooled_positions * problem.channels, call.slots) <= kMaxLength;
  visit_size(problem.element_bytes, [&]<class T>(T /*element*/) {
    is_small ? launch_as<T, uint32_t>(call, stream)
             : launch_as<T, unsigned long long>(call, stream);
  });
}

}  // namespace tenscale::detail::cuda
