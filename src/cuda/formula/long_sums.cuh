// Long sums in an order that only their lengths decide: 32 interleaved parts for each segment of a
// sum, then the parts in turn, and then the segments.
#pragma once

#include "cuda/resize/kernels/elements.cuh"
#include "cuda/runtime/stream_scratch.h"

namespace tenscale::detail::cuda {

/// One axis of two tensors, whose strides are in bytes. Both pointers lead to entry 0 of the whole
/// axis, of which the destination holds only `destinations`.
struct LineCall {
  Tensors tensors;
  Span destinations;
  int64_t source_stride;
  int64_t destination_stride;
  Slabs lines;

  [[nodiscard]] LineCall only(Span some) const {
    return {tensors, some, source_stride, destination_stride, lines};
  }

  __device__ const std::byte* source(int64_t line) const {
    return tensors.from + lines.in.offset(line);
  }
  __device__ std::byte* destination(int64_t line, int64_t entry) const {
    return tensors.to + lines.out.offset(line) + entry * destination_stride;
  }
};

namespace long_sums {

constexpr int64_t kSegment = 2048;
/// A thread applies each weight to this many lines.
constexpr int kLines = 4;
constexpr int kSlots = kBlockThreads / kWarp;

struct Schedule {
  int64_t segments;
  /// So many neighbouring slots have the same weights, for different groups of lines.
  int64_t side_by_side;
  /// Neighbouring threads take neighbouring taps, or else neighbouring lines.
  bool runs_along;
  /// The weighted sum and the sum of the weights, for each destination, line and segment.
  double2* partials;
};

/// Without a source, the result is the sum of the weights.
template <class Weights>
__device__ void finish(const LineCall& call, int64_t line, int64_t destination, double2 sums) {
  const double value = Weights::kNormalizes && sums.y != 0 ? sums.x / sums.y : sums.x;
  write_any(call.destination(line, destination), call.tensors.to_type,
            call.tensors.from == nullptr ? sums.y : value);
}

/// 32 threads share a slot: one segment of one destination, for a group of lines.
/// `Weights` is as in weights.cuh.
template <class Weights>
__global__ void __launch_bounds__(kBlockThreads, 4)
    sum_segments(const __grid_constant__ LineCall call, const __grid_constant__ Weights weights,
                 Schedule schedule) {
  __shared__ double parts[kSlots][kLines + 1][kWarp + 1];
  const int part = schedule.runs_along ? threadIdx.x % kWarp : threadIdx.x / kSlots;
  const int slot = schedule.runs_along ? threadIdx.x / kWarp : threadIdx.x % kSlots;
  // Neighbouring destinations read many of the same sources, so they run at about the same time.
  const int64_t item = int64_t{blockIdx.x} * kSlots + slot;
  const int64_t segment = item / schedule.side_by_side % schedule.segments;
  const int64_t row_number = item / schedule.side_by_side / schedule.segments;
  const int64_t number = row_number % call.destinations.size();
  const int64_t group =
      row_number / call.destinations.size() * schedule.side_by_side + item % schedule.side_by_side;
  const auto line_of = [&](int i) {
    return schedule.runs_along ? group * kLines + i
                               : (group / kSlots * kLines + i) * kSlots + group % kSlots;
  };
  const bool has_work = line_of(0) < call.lines.count;
  double sums[kLines + 1] = {};
  if (has_work) {
    const auto row = weights.of(call.destinations.begin + number);
    const int64_t first = row.sources().begin + segment * kSegment;
    const int count = max(min(kSegment, row.sources().end - first), int64_t{0});
    const int lines = call.tensors.from == nullptr ? 0 : line_of(1) < call.lines.count ? kLines : 1;
    // Lines past the last repeat it, which costs less than a test for each.
    const std::byte* from[kLines];
#pragma unroll
    for (int i = 0; i < kLines; ++i)
      from[i] =
          call.source(min(line_of(i), call.lines.count - 1)) + (first + part) * call.source_stride;
    visit_dtype<__half, __nv_bfloat16>(call.tensors.from_type, [&](auto element) {
      using T = decltype(element);
      int64_t offset = 0;
#pragma unroll 4
      for (int j = part; j < count; j += kWarp, offset += kWarp * call.source_stride) {
        T values[kLines];
#pragma unroll
        for (int i = 0; i < kLines; ++i) {
          if (lines > std::min(i, 1)) values[i] = read<T>(from[i] + offset);
        }
        const double weight = row(first + j);
        sums[kLines] += weight;
#pragma unroll
        for (int i = 0; i < kLines; ++i) {
          if (lines > std::min(i, 1) && weight != 0)
            sums[i] = fma(weight, widen<double>(values[i]), sums[i]);
        }
      }
    });
  }
#pragma unroll
  for (int i = 0; i <= kLines; ++i) parts[slot][i][part] = sums[i];
  __syncthreads();
  if (!has_work || part >= kLines || line_of(part) >= call.lines.count) return;
  double2 total{};
  for (int k = 0; k < kWarp; ++k)
    total = {total.x + parts[slot][part][k], total.y + parts[slot][kLines][k]};
  if (schedule.segments == 1)
    return finish<Weights>(call, line_of(part), call.destinations.begin + number, total);
  schedule.partials[(number * call.lines.count + line_of(part)) * schedule.segments + segment] =
      total;
}

/// A warp adds the segments of one destination of one line.
template <class Weights>
__global__ void __launch_bounds__(kBlockThreads)
    sum_partials(const __grid_constant__ LineCall call, Schedule schedule) {
  const int64_t item = int64_t{blockIdx.x} * kSlots + threadIdx.x / kWarp;
  if (item >= call.destinations.size() * call.lines.count) return;
  double2 total{};
#pragma unroll 16
  for (int64_t segment = threadIdx.x % kWarp; segment < schedule.segments; segment += kWarp) {
    const double2 partial = schedule.partials[item * schedule.segments + segment];
    total = {total.x + partial.x, total.y + partial.y};
  }
  for (int distance = 1; distance < kWarp; distance *= 2) {
    total.x += __shfl_xor_sync(kWholeWarp, total.x, distance);
    total.y += __shfl_xor_sync(kWholeWarp, total.y, distance);
  }
  if (threadIdx.x % kWarp > 0) return;
  finish<Weights>(call, item % call.lines.count, call.destinations.begin + item / call.lines.count,
                  total);
}

}  // namespace long_sums

/// No destination has more than `longest` sources.
template <class Weights>
void launch_long_sums(const LineCall& call, const Weights& weights, int64_t longest, int device,
                      cudaStream_t stream) {
  using namespace long_sums;
  const bool runs_along = std::abs(call.source_stride) < kSectorBytes || call.lines.count < kSlots;
  const int64_t lines = runs_along ? call.lines.count : round_up(call.lines.count, kLines * kSlots);
  const int64_t groups = ceil_div(lines, kLines);
  const int64_t side_by_side =
      runs_along ? even_piece(groups, kSlots) : round_up(even_piece(groups, 64 * kSlots), kSlots);
  Schedule schedule{ceil_div(std::max<int64_t>(longest, 1), kSegment), side_by_side, runs_along};
  const int64_t results = call.destinations.size() * call.lines.count;
  const StreamScratch partials(
      schedule.segments > 1 ? results * schedule.segments * sizeof(double2) : 0, device, stream);
  schedule.partials = static_cast<double2*>(partials.data());
  const int64_t items =
      call.destinations.size() * schedule.segments * round_up(groups, side_by_side);
  sum_segments<<<ceil_div(items, kSlots), kBlockThreads, 0, stream>>>(call, weights, schedule);
  if (schedule.segments == 1) return;
  sum_partials<Weights><<<ceil_div(results, kSlots), kBlockThreads, 0, stream>>>(call, schedule);
}

}  // namespace tenscale::detail::cuda
