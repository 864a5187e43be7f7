// Resizes labels. Most runs of outputs lie over one label, and only the others need votes.
#include "base/message.h"
#include "cuda/backend.h"
#include "cuda/resize/kernels/elements.cuh"
#include "cuda/resize/plan/tables.h"
#include "cuda/runtime/table_launch.h"
#include "problem/vote.h"

namespace tenscale::detail::cuda {
namespace {

/// A run is so many neighbouring outputs of a row.
constexpr int kRun = 8;

/// Strides are in elements.
struct LabelCall {
  Slabs slabs;
  Axis axes[kMaxAxes];
  TableOffset centres[kMaxAxes];
  /// The Bounds of the input columns of each run.
  TableOffset runs;
  Divisor runs_per_row;
  Divisor height;
  Divisor depth;
  /// Of this launch.
  int64_t first_slab;
  uint32_t run_count;
  const std::byte* tables;

  template <class T>
  __device__ const T& at(TableOffset table, int64_t index) const {
    return reinterpret_cast<const T*>(tables + table)[index];
  }
};

template <class Label>
struct Run {
  int outputs[kMaxAxes];
  const Label* from;
  Label* to;

  __device__ Run(const LabelCall& call, uint32_t number, const Label* source, Label* destination) {
    const auto [row, run] = call.runs_per_row.divide(number);
    const auto [plane, y] = call.height.divide(row);
    const auto [slab, z] = call.depth.divide(plane);
    outputs[0] = z;
    outputs[1] = y;
    outputs[2] = run * kRun;
    from = source + call.slabs.in.offset(call.first_slab + slab);
    to = destination + call.slabs.out.offset(call.first_slab + slab);
#pragma unroll
    for (int i = 0; i < kMaxAxes; ++i) to += outputs[i] * call.axes[i].out_stride;
  }

  __device__ TapRow taps(const LabelCall& call, int axis) const {
    return call.at<TapRow>(call.axes[axis].rows, outputs[axis]);
  }
};

/// Writes the run and returns true, if all inputs that it could read have one label.
template <class Label>
__device__ bool try_filling(const LabelCall& call, const Run<Label>& run) {
  const Axis* axes = call.axes;
  const TapRow planes = run.taps(call, 0);
  const TapRow rows = run.taps(call, 1);
  const Bounds columns = call.at<Bounds>(call.runs, run.outputs[2] / kRun);
  const Label* first = run.from + planes.start * axes[0].in_stride +
                       rows.start * axes[1].in_stride + columns.begin * axes[2].in_stride;
  const Label label = *first;
  for (int z = 0; z < planes.count; ++z) {
    bool differs = false;
    for (int y = 0; y < rows.count; ++y) {
      const Label* row = first + z * axes[0].in_stride + y * axes[1].in_stride;
#pragma unroll 4
      for (int x = columns.begin; x < columns.end; ++x, row += axes[2].in_stride)
        differs |= *row != label;
    }
    if (differs) return false;
  }
  const int count = min(kRun, axes[2].out_size - run.outputs[2]);
  using Whole = Vector<Label, kRun>;
  if (count == kRun && axes[2].out_stride == 1 && uintptr_t(run.to) % alignof(Whole) == 0) {
    Whole labels;
#pragma unroll
    for (Label& each : labels.at) each = label;
    write(run.to, labels);
  } else {
    for (int x = 0; x < count; ++x) run.to[x * axes[2].out_stride] = label;
  }
  return true;
}

/// Calls `cast(label, weight)` for the taps of one output.
template <class Label>
struct Ballots {
  const LabelCall& call;
  const Label* from;
  TapRow taps[kMaxAxes];

  template <int kAxis = 0, class Cast>
  __device__ __forceinline__ void operator()(Cast cast, int64_t offset = 0,
                                             double product = 1) const {
    if constexpr (kAxis == kMaxAxes) {
      cast(from[offset], product);
    } else {
      const Axis& axis = call.axes[kAxis];
      const double* weights = &call.at<double>(axis.weights, taps[kAxis].first_weight);
      offset += taps[kAxis].start * axis.in_stride;
#pragma unroll 1
      for (int k = 0; k < taps[kAxis].count; ++k, offset += axis.in_stride) {
        if (weights[k] != 0) operator()<kAxis + 1>(cast, offset, product * weights[k]);
      }
    }
  }
};

/// The same for at most two taps an axis, which are loaded once and together.
template <class Label>
struct HeldBallots {
  Label labels[1 << kMaxAxes];
  double weights[kMaxAxes][2];

  __device__ explicit HeldBallots(const Ballots<Label>& ballots) {
    const Label* first = ballots.from;
    int64_t steps[kMaxAxes];
#pragma unroll
    for (int i = 0; i < kMaxAxes; ++i) {
      const Axis& axis = ballots.call.axes[i];
      const TapRow taps = ballots.taps[i];
      first += taps.start * axis.in_stride;
      steps[i] = taps.count > 1 ? axis.in_stride : 0;
#pragma unroll
      for (int k = 0; k < 2; ++k)
        weights[i][k] = k < taps.count
                            ? ballots.call.template at<double>(axis.weights, taps.first_weight + k)
                            : 0;
    }
#pragma unroll
    for (int k = 0; k < std::size(labels); ++k)
      labels[k] = first[k / 4 * steps[0] + k / 2 % 2 * steps[1] + k % 2 * steps[2]];
  }

  template <class Cast>
  __device__ __forceinline__ void operator()(Cast cast) const {
#pragma unroll
    for (int k = 0; k < std::size(labels); ++k) {
      const double weight = weights[0][k / 4] * weights[1][k / 2 % 2] * weights[2][k % 2];
      if (weight != 0) cast(labels[k], weight);
    }
  }
};

template <class Label>
__device__ __noinline__ Label vote_in_full(Ballots<Label> ballots, Label centre) {
  if (Label winner; vote_among_few(centre, ballots, winner)) return winner;
  constexpr int kMostSlots = 128;
  Tally<Label> tallies[kMostSlots];
  const double taps = 1.0 * ballots.taps[0].count * ballots.taps[1].count * ballots.taps[2].count;
  return vote(tallies, slots_for(taps, kMostSlots), centre, ballots);
}

/// Each thread first tries to fill one run. The block then shares the outputs of the other runs, so
/// that a few votes do not hold up every warp.
template <class Label>
__global__ void __launch_bounds__(kBlockThreads)
    resize_labels(const __grid_constant__ LabelCall call, const Label* source, Label* destination) {
  __shared__ uint32_t mixed[kBlockThreads];
  __shared__ int mixed_count;
  if (threadIdx.x == 0) mixed_count = 0;
  __syncthreads();
  const uint32_t number = blockIdx.x * kBlockThreads + threadIdx.x;
  if (number < call.run_count && !try_filling(call, Run(call, number, source, destination))) {
    mixed[atomicAdd(&mixed_count, 1)] = number;
  }
  __syncthreads();
  for (int item = threadIdx.x; item < mixed_count * kRun; item += kBlockThreads) {
    Run run(call, mixed[item / kRun], source, destination);
    run.outputs[2] += item % kRun;
    if (run.outputs[2] >= call.axes[2].out_size) continue;
    const Ballots<Label> ballots{
        call, run.from, {run.taps(call, 0), run.taps(call, 1), run.taps(call, 2)}};
    const Label* centre = run.from;
#pragma unroll
    for (int i = 0; i < kMaxAxes; ++i)
      centre += call.at<int32_t>(call.centres[i], run.outputs[i]) * call.axes[i].in_stride;
    Label winner = *centre;
    const bool has_few_taps =
        max(ballots.taps[0].count, max(ballots.taps[1].count, ballots.taps[2].count)) <= 2;
    const bool is_decided =
        has_few_taps ? has_majority(winner, HeldBallots(ballots)) : has_majority(winner, ballots);
    if (!is_decided) winner = vote_in_full(ballots, winner);
    run.to[item % kRun * call.axes[2].out_stride] = winner;
  }
}

class LabelResize final : public Operation {
 public:
  LabelResize(const LabelProblem& problem, int device)
      : type_(problem.type), tables_(plan(problem), device) {}

  void run(const Operands& operands, const Context& context) const override {
    LabelCall call = call_;
    call.tables = tables_.data();
    const int64_t per_slab =
        int64_t{call.runs_per_row.value()} * call.height.value() * call.depth.value();
    const int64_t most_slabs = kMaxLength / per_slab;
    launch_with(tables_, context, "launching a vote", [&](cudaStream_t stream) {
      for (; call.first_slab < call.slabs.count; call.first_slab += most_slabs) {
        call.run_count = std::min(most_slabs, call.slabs.count - call.first_slab) * per_slab;
        visit_label_type(type_, [&]<class Label>(Label) {
          resize_labels<<<ceil_div(call.run_count, kBlockThreads), kBlockThreads, 0, stream>>>(
              call, static_cast<const Label*>(operands.source),
              static_cast<Label*>(operands.destination));
        });
      }
    });
  }

  [[nodiscard]] std::size_t bytes() const override { return tables_.size(); }

 private:
  std::vector<std::byte> plan(const LabelProblem& problem) {
    Tables tables(Arithmetic::kDouble);
    call_.slabs = problem.slabs;
    for (int i = 0; i < kMaxAxes; ++i) {
      const ResizedAxis& axis = problem.axes[i].resized;
      call_.axes[i] = {int32_t(axis.in_size), int32_t(axis.out_size()), axis.in_stride,
                       axis.out_stride, false};
      tables.add_rows(axis.taps, 1, call_.axes[i]);
      call_.centres[i] = tables.add(problem.axes[i].centres);
    }
    const Taps& columns = problem.axes[2].resized.taps;
    std::vector<Bounds> runs;
    for (int64_t run = 0; run * kRun < columns.rows(); ++run) {
      const Span inputs = columns.source(piece(run, kRun, columns.rows()));
      runs.push_back({int32_t(inputs.begin), int32_t(inputs.end)});
    }
    call_.runs = tables.add(runs);
    call_.runs_per_row = runs.size();
    call_.height = call_.axes[1].out_size;
    call_.depth = call_.axes[0].out_size;
    if (1.0 * runs.size() * call_.height.value() * call_.depth.value() > kMaxLength) {
      refuse("a label map would have over 2^34 entries; on a GPU, resize it by windows");
    }
    return std::move(tables).take();
  }

  DType type_;
  LabelCall call_{};
  DeviceTables tables_;
};

}  // namespace

std::unique_ptr<Operation> prepare_labels(const LabelProblem& problem, int device) {
  const DeviceScope scope(device);
  return std::make_unique<LabelResize>(problem, device);
}

}  // namespace tenscale::detail::cuda
