// Argmax and threshold: after expand, after direct, and on their own.
#include "cuda/resize/kernels/direct.cuh"
#include "cuda/resize/kernels/expand.cuh"
#include "cuda/resize/kernels/launch.h"

namespace tenscale::detail::cuda {
namespace {

constexpr int kClassLanes = 8;

/// A threshold has one class, whose value is therefore the best.
__device__ __forceinline__ void store_ending(const Ending& ending, const Tensors& tensors,
                                             std::byte* to, float best, int winner) {
  if (ending.kind == Ending::Kind::kThreshold) return write<uint8_t>(to, best > tensors.threshold);
  tensors.to_type == DType::kInt64 ? write<int64_t>(to, winner)
                                   : write_any(to, tensors.to_type, winner);
}

template <class Elements, int kBand, bool kHasDepth>
__global__ void __launch_bounds__(kCompareThreads)
    expand_and_threshold(const __grid_constant__ Call call) {
  using Columns = ColumnFilter<Elements, kBand, Access::kInterleaved>;
  const auto [number, lane] = call.strips.lanes.divide(blockIdx.x * kCompareThreads + threadIdx.x);
  if (number >= call.strips.count) return;
  const Strip strip = find_strip(call, number);
  const Columns columns(call, lane);
  std::byte* to = columns.first_output(strip.to);
  expand_strip<kBand, kHasDepth>(
      call, strip, columns.first_input(strip.from), columns, [&](const auto& sums) {
#pragma unroll
        for (int j = 0; j < Columns::kCount; ++j) {
          store_ending({Ending::Kind::kThreshold}, call.tensors, columns.output(to, j), sums[j], 0);
        }
        to += call.geometry.rows.out_stride;
      });
}

/// Filters a few classes at once, so that they share each row's taps. Past the last class it
/// repeats that one, which cannot beat itself.
template <class Columns, int kClasses>
struct ClassFilter {
  using Sum = float;
  static constexpr int kCount = kClasses * Columns::kCount;

  const Columns& columns;
  int64_t class_stride;
  int classes_left;

  __device__ __forceinline__ void filter(const std::byte* row, float (&sums)[kCount]) const {
#pragma unroll
    for (int i = 0; i < kClasses; ++i) {
      float of_class[Columns::kCount];
      columns.filter(row + min(i, classes_left - 1) * class_stride, of_class);
#pragma unroll
      for (int j = 0; j < Columns::kCount; ++j) sums[i * Columns::kCount + j] = of_class[j];
    }
  }

  __device__ __forceinline__ void prefetch_from(const std::byte* row) const {
#pragma unroll
    for (int i = 0; i < kClasses; ++i)
      columns.prefetch_from(row + min(i, classes_left - 1) * class_stride);
  }
};

/// A thread marches down its strip once for every few classes, and keeps the leaders in shared
/// memory.
template <class Elements, int kBand, bool kHasDepth>
__global__ void __launch_bounds__(kCompareThreads, 4)
    expand_and_argmax(const __grid_constant__ Call call) {
  using Columns = ColumnFilter<Elements, kBand, Access::kInterleaved>;
  constexpr int kCount = Columns::kCount;
  __shared__ Vector<float, kCount> best[kCompareRows][kCompareThreads];
  __shared__ int winners[kCompareRows][kCount][kCompareThreads];
  const auto [number, lane] = call.strips.lanes.divide(blockIdx.x * kCompareThreads + threadIdx.x);
  if (number >= call.strips.count) return;
  const Strip strip = find_strip(call, number);
  const Columns columns(call, lane);
  for (int row = 0; row < kCompareRows; ++row) {
#pragma unroll
    for (int j = 0; j < kCount; ++j) {
      best[row][threadIdx.x].at[j] = -INFINITY;
      winners[row][j][threadIdx.x] = 0;
    }
  }

  constexpr int kClasses = kBand == 2 ? 4 : 2;
  const Ending& step = call.ending;
  for (int first = 0; first < step.classes; first += kClasses) {
    const ClassFilter<Columns, kClasses> filter{columns, step.class_stride,
                                                int(step.classes - first)};
    int row = 0;
    expand_strip<kBand, kHasDepth>(call, strip,
                                   columns.first_input(strip.from + first * step.class_stride),
                                   filter, [&](const auto& sums) {
                                     Vector<float, kCount> held = best[row][threadIdx.x];
#pragma unroll
                                     for (int j = 0; j < kCount; ++j) {
                                       int winner = -1;
#pragma unroll
                                       for (int i = 0; i < kClasses; ++i) {
                                         const bool wins = beats(sums[i * kCount + j], held.at[j]);
                                         held.at[j] = wins ? sums[i * kCount + j] : held.at[j];
                                         winner = wins ? i : winner;
                                       }
                                       if (winner >= 0)
                                         winners[row][j][threadIdx.x] = first + winner;
                                     }
                                     best[row++][threadIdx.x] = held;
                                   });
  }

  std::byte* to = columns.first_output(strip.to);
  for (int row = 0; row < strip.rows.end - strip.rows.begin; ++row) {
#pragma unroll
    for (int j = 0; j < kCount; ++j) {
      store_ending(call.ending, call.tensors, columns.output(to, j), best[row][threadIdx.x].at[j],
                   winners[row][j][threadIdx.x]);
    }
    to += call.geometry.rows.out_stride;
  }
}

template <class Sum>
__global__ void __launch_bounds__(kBlockThreads) direct_and_end(const __grid_constant__ Call call) {
  for_each_output(call, [&](const Output& output) {
    float best = -INFINITY;
    int winner = 0;
    for (int id = 0; id < call.ending.classes; ++id) {
      const float value =
          direct_sum<Sum>(call, output, output.from + id * call.ending.class_stride);
      if (!beats(value, best)) continue;
      best = value;
      winner = id;
    }
    store_ending(call.ending, call.tensors, output.to, best, winner);
  });
}

/// `lanes` neighbouring threads share the classes of one result.
__global__ void __launch_bounds__(kBlockThreads)
    end_sums(const __grid_constant__ EndingProblem problem, Operands operands, int lanes) {
  const int64_t thread = int64_t{blockIdx.x} * kBlockThreads + threadIdx.x;
  const int64_t index = min(lanes == 1 ? thread : thread / kClassLanes, problem.count - 1);
  const float* sums = static_cast<const float*>(operands.source) + problem.sums.offset(index);
  const int lane = threadIdx.x & (lanes - 1);
  float best = -INFINITY;
  int winner = lane;
#pragma unroll 4
  for (int id = lane; id < problem.ending.classes; id += lanes) {
    const float value = sums[id * problem.ending.class_stride];
    winner = beats(value, best) ? id : winner;
    best = beats(value, best) ? value : best;
  }
  for (int distance = lanes / 2; distance > 0; distance /= 2) {
    const float other = __shfl_xor_sync(kWholeWarp, best, distance);
    const int id = __shfl_xor_sync(kWholeWarp, winner, distance);
    const bool wins = beats(other, best) || (!beats(best, other) && id < winner);
    winner = wins ? id : winner;
    best = wins ? other : best;
  }
  if (lane > 0) return;
  const Tensors result{.to_type = problem.out_type, .threshold = operands.threshold};
  const int64_t bytes =
      visit_dtype<__half, __half>(problem.out_type, [](auto e) { return sizeof(e); });
  store_ending(
      problem.ending, result,
      static_cast<std::byte*>(operands.destination) + problem.results.offset(index) * bytes, best,
      winner);
}

}  // namespace

void launch_ending(const KernelPlan& plan, const Launch& launch, cudaStream_t stream) {
  const Call& call = launch.call;
  if (plan.kernel != Kernel::kExpand) {
    const auto kernel =
        plan.arithmetic == Arithmetic::kDouble ? direct_and_end<double> : direct_and_end<float>;
    kernel<<<direct_blocks(call), kBlockThreads, 0, stream>>>(call);
    return;
  }
  const unsigned blocks =
      ceil_div(int64_t{call.strips.count} * call.strips.lanes.value(), kCompareThreads);
  visit_instance(plan.format(), plan.band, [&](auto elements, auto band) {
    using Elements = typename decltype(elements)::type;
    if constexpr (Elements::kFormat == Format::kFloat32 || Elements::kFormat == Format::kMixed) {
      const bool is_flat = call.geometry.depth.is_identity;
      auto kernel = is_flat ? expand_and_argmax<Elements, band(), false>
                            : expand_and_argmax<Elements, band(), true>;
      if (plan.ending.kind == Ending::Kind::kThreshold) {
        kernel = is_flat ? expand_and_threshold<Elements, band(), false>
                         : expand_and_threshold<Elements, band(), true>;
      }
      kernel<<<blocks, kCompareThreads, 0, stream>>>(call);
    }
  });
}

void launch_ending(const EndingProblem& problem, const Operands& operands, cudaStream_t stream) {
  const Ending& ending = problem.ending;
  const int lanes = ending.class_stride == 1 && ending.classes >= 2 * kClassLanes ? kClassLanes : 1;
  end_sums<<<ceil_div(problem.count * lanes, kBlockThreads), kBlockThreads, 0, stream>>>(
      problem, operands, lanes);
}

}  // namespace tenscale::detail::cuda
