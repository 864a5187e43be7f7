// Argmax, threshold and the vote of labels, as endings of expand and of direct.
#include "cuda/kernels/direct.cuh"
#include "cuda/kernels/expand.cuh"
#include "cuda/kernels/launch.h"
#include "problem/vote.h"

namespace tenscale::detail::cuda {
namespace {

/// A threshold has one class, whose value is therefore the best.
__device__ __forceinline__ void store_comparison(const Call& call, std::byte* to, float best,
                                                 int winner) {
  const FinalStep& step = call.final_step;
  const int result = step.kind == FinalStep::Kind::kThreshold ? best > step.threshold : winner;
  call.tensors.to_type == DType::kInt64 ? write<int64_t>(to, result)
                                        : write_any(to, call.tensors.to_type, result);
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
    expand_and_compare(const __grid_constant__ Call call) {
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
  const FinalStep& step = call.final_step;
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
      store_comparison(call, columns.output(to, j), best[row][threadIdx.x].at[j],
                       winners[row][j][threadIdx.x]);
    }
    to += call.geometry.rows.out_stride;
  }
}

template <class Sum>
__global__ void __launch_bounds__(kBlockThreads)
    direct_and_compare(const __grid_constant__ Call call) {
  for_each_output(call, [&](const Output& output, bool is_writer) {
    float best = -INFINITY;
    int winner = 0;
    for (int id = 0; id < call.final_step.classes; ++id) {
      const float value =
          direct_sum<Sum>(call, output, output.from + id * call.final_step.class_stride);
      if (!beats(value, best)) continue;
      best = value;
      winner = id;
    }
    if (is_writer) store_comparison(call, output.to, best, winner);
  });
}

template <class Label>
__global__ void __launch_bounds__(kBlockThreads) direct_vote(const __grid_constant__ Call call) {
  constexpr int kMostSlots = 128;
  Tally<Label> tallies[kMostSlots];
  for_each_output(call, [&](const Output& output, bool is_writer) {
    if (!is_writer) return;
    const Share* axes = output.axes;
    const int64_t slots =
        slots_for(1.0 * axes[0].taps.count * axes[1].taps.count * axes[2].taps.count, kMostSlots);
    const std::byte* centre = picked_input(output);
    for (const Share& share : output.axes) {
      if (share.axis->is_identity) continue;
      centre +=
          table_at<int32_t>(call, share.axis->centre_taps, share.output) * share.axis->in_stride;
    }
    write(output.to, vote(tallies, slots, read<Label>(centre), [&](auto cast) {
            axes[2].for_each_tap<double>(
                call, output.from, [&](const std::byte* plane, double outer) {
                  axes[1].for_each_tap<double>(
                      call, plane, [&](const std::byte* line, double middle) {
                        axes[0].for_each_tap<double>(
                            call, line, [&](const std::byte* label, double inner) {
                              cast(read<Label>(label), outer * middle * inner);
                            });
                      });
                });
          }));
  });
}

}  // namespace

void launch_final_step(const KernelPlan& plan, const Launch& launch, cudaStream_t stream) {
  const Call& call = launch.call;
  if (plan.kernel == Kernel::kExpand) {
    const unsigned blocks =
        ceil_div(int64_t{call.strips.count} * call.strips.lanes.value(), kCompareThreads);
    return visit_instance(plan.format(), plan.band, [&](auto elements, auto band) {
      using Elements = typename decltype(elements)::type;
      if constexpr (Elements::kFormat == Format::kFloat32 || Elements::kFormat == Format::kMixed) {
        const auto kernel = call.geometry.depth.is_identity
                                ? expand_and_compare<Elements, band(), false>
                                : expand_and_compare<Elements, band(), true>;
        kernel<<<blocks, kCompareThreads, 0, stream>>>(call);
      }
    });
  }
  auto kernel = plan.arithmetic == Arithmetic::kDouble ? direct_and_compare<double>
                                                       : direct_and_compare<float>;
  if (call.final_step.kind == FinalStep::Kind::kVote) {
    // The core admits only integers.
    kernel = visit_dtype<float, float>(plan.in_type, []<class T>(T) {
      return direct_vote<std::conditional_t<std::is_integral_v<T>, T, int64_t>>;
    });
  }
  kernel<<<direct_blocks(call), kBlockThreads, 0, stream>>>(call);
}

}  // namespace tenscale::detail::cuda
