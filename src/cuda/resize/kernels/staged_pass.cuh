// One pass of the staged kernel, from one buffer in shared memory to another.
#pragma once

#include "cuda/resize/kernels/elements.cuh"
#include "cuda/resize/plan/staged_params.h"

namespace tenscale::detail::cuda {

/// What a pass works on in one block. All but `first_input` are addresses in shared memory.
struct PassPlace {
  uint32_t from;
  uint32_t to;
  uint32_t taps;
  int first_input;
};

/// A thread's share of a pass: one group of lines, which share each weight, and every
/// `near_bundles`-th bundle of their outputs.
template <class From, class To, int kPerBundle>
class PassTask {
 public:
  __device__ PassTask(const Tensors& tensors, const StagedPass& pass, const PassPlace& place,
                      uint32_t task)
      : pass_(pass),
        source_(tensors),
        destination_(tensors),
        taps_(place.taps),
        input_(place.first_input) {
    const auto [rest, near] = pass.near_groups.divide(task);
    const auto [far, bundle] = pass.near_bundles.divide(rest);
    const int group = far * pass.near_groups.value() + near;
    first_bundle_ = bundle;
    outputs_left_ = group < pass.group_count ? pass.outputs - first_bundle_ * kPerBundle : 0;
    using Group = Vector<StagedLine, kLines>;
    const auto* groups = reinterpret_cast<const Group*>(tensors.tables + pass.groups);
    const auto lines = read_only<Group>(groups + min(group, pass.group_count - 1));
#pragma unroll
    for (int j = 0; j < kLines; ++j) {
      inputs_[j] = opaque(place.from + lines.at[j].from);
      results_[j] = opaque(place.to + first_bundle_ * kPerBundle * pass.to_step + lines.at[j].to);
    }
  }

  /// No lane branches on its own, so the compiler can keep what moves along the lines in registers
  /// that a warp shares, and adds it for free in each access.
  __device__ __forceinline__ void run() {
    uint32_t written = 0;
#pragma unroll 1
    for (int done = 0; done < pass_.bundles; done += pass_.near_bundles.value()) {
      Sum sums[kPerBundle][kLines] = {};
      add_taps(min(first_bundle_ + done, pass_.bundles - 1), sums);
#pragma unroll
      for (int i = 0; i < kPerBundle; ++i) {
        const uint32_t along = opaque(written + i * pass_.to_step);
#pragma unroll
        for (int j = 0; j < kLines; ++j) {
          if (done * kPerBundle + i < outputs_left_)
            destination_.store(at_address(results_[j] + along), sums[i][j]);
        }
      }
      written = opaque(written + pass_.near_bundles.value() * kPerBundle * pass_.to_step);
    }
  }

 private:
  using Sum = typename From::Sum;
  using Slot = Vector<Sum, kPerBundle>;
  static constexpr int kLines = StagedPass::kSums / kPerBundle;

  __device__ __forceinline__ void add_taps(int bundle, Sum (&sums)[kPerBundle][kLines]) {
    const auto* slot = reinterpret_cast<const Slot*>(at_address(taps_ + bundle * pass_.tap_bytes));
    const int first = read<int32_t>(slot);
    const int skipped = (first - input_) * pass_.from_step;
    input_ = first;
#pragma unroll
    for (uint32_t& input : inputs_) input = opaque(input + skipped);
    uint32_t along = 0;
    int left = pass_.width;
#pragma unroll 2
    do {
      const Slot weights = *++slot;
#pragma unroll
      for (int j = 0; j < kLines; ++j) {
        const Sum value = source_.value(source_.load_shared(at_address(inputs_[j] + along)));
#pragma unroll
        for (int i = 0; i < kPerBundle; ++i) {
          if (weights.at[i] != 0) sums[i][j] = multiply_add(weights.at[i], value, sums[i][j]);
        }
      }
      along = opaque(along + pass_.from_step);
    } while (--left > 0);
  }

  const StagedPass& pass_;
  From source_;
  To destination_;
  uint32_t taps_;
  /// The number of an input, and its address in each line.
  int input_;
  uint32_t inputs_[kLines];
  int first_bundle_;
  /// The addresses of that bundle's results, and the outputs from there on.
  uint32_t results_[kLines];
  int outputs_left_;
};

/// The whole block calls this. `wait()` returns when the inputs are there, and so hides the set-up
/// of each thread's first task.
template <class From, class To, class Wait>
__device__ __forceinline__ void run_pass(const Tensors& tensors, const StagedPass& pass,
                                         const PassPlace& place, Wait wait) {
  const auto run_tasks = [&]<class Task>(std::type_identity<Task> /*task*/) {
    // The shuffle shows the compiler that a warp loops as one.
    int first = __shfl_sync(kWholeWarp, threadIdx.x, 0);
#pragma unroll 1
    for (;; first += kBlockThreads) {
      Task task(tensors, pass, place, first + threadIdx.x % kWarp);
      if (first < kBlockThreads) wait();
      if (first < pass.tasks) task.run();
      if (first + kBlockThreads >= pass.tasks) break;
    }
  };
  if constexpr (std::is_floating_point_v<typename From::Sum>) {
    if (pass.per_bundle == 2) return run_tasks(std::type_identity<PassTask<From, To, 2>>());
  }
  run_tasks(std::type_identity<PassTask<From, To, 1>>());
}

}  // namespace tenscale::detail::cuda
