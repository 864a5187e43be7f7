// A resize of one axis by its formula. It needs no table, so the host does nothing for each output.
#include "cuda/backend.h"
#include "cuda/formula/long_sums.cuh"
#include "cuda/runtime/table_launch.h"

namespace tenscale::detail::cuda {
namespace {

/// The weights of a forward resize, before they are normalised. Sines are taken in `Real`.
template <class FormulaRow, class Real>
struct ForwardWeights {
  static constexpr bool kNormalizes = true;

  struct Row {
    const Formula& formula;
    FormulaRow row;

    __device__ Span sources() const { return row.inputs(); }
    __device__ double operator()(int64_t input) const {
      return row.template weight<Real>(formula, input);
    }
  };

  FormulaProblem problem;

  __device__ Row of(int64_t output) const {
    return {problem.formula, {problem.formula, output, problem.in_size}};
  }
};

/// The transposed weights. Some at the ends of a row are zero.
template <class FormulaRow, class Real>
struct BackwardWeights {
  static constexpr bool kNormalizes = false;

  struct Row {
    const BackwardWeights& all;
    int64_t input;
    Span outputs;

    __device__ Span sources() const { return outputs; }
    __device__ double operator()(int64_t output) const {
      const Formula& formula = all.problem.formula;
      const FormulaRow row(formula, output, all.problem.in_size);
      if (input < row.inputs().begin || input >= row.inputs().end) return 0;
      const double sum =
          all.wide_sums != nullptr ? all.wide_sums[output] : row.template sum<Real>(formula);
      return normalized(row.template weight<Real>(formula, input), sum);
    }
  };

  FormulaProblem problem;
  /// The sums of all forward rows, if those are wide.
  const double* wide_sums;

  __device__ Row of(int64_t input) const {
    return {*this, input, problem.rows_near({input, input + 1})};
  }
};

/// A thread takes one destination of some lines that lie evenly apart, from `first` on.
struct Share {
  Divisor blocks_along;
  Divisor shares_of_run;
  /// The lines that lie evenly apart, and how many of them a thread takes.
  int64_t run;
  int64_t lines_each;

  struct Own {
    int64_t destination;
    int64_t first;
    int64_t count;
  };

  __device__ Own own(const LineCall& call) const {
    const auto [share, block] = blocks_along.divide(blockIdx.x);
    const auto [number, part] = shares_of_run.divide(share);
    const Span lines = piece(part, lines_each, run);
    return {call.destinations.begin + int64_t{block} * kBlockThreads + threadIdx.x,
            number * run + lines.begin, lines.size()};
  }
};

/// A thread works out the first weights of its destination, and keeps them in shared memory.
template <class Weights, class Sum>
__global__ void __launch_bounds__(kBlockThreads, 4)
    weigh(const __grid_constant__ LineCall call, const __grid_constant__ Weights weights,
          Share share) {
  constexpr int kKept = 12;
  constexpr int kLines = 4;
  __shared__ double kept[kKept][kBlockThreads];
  const Share::Own own = share.own(call);
  if (own.destination >= call.destinations.end) return;
  const auto row = weights.of(own.destination);
  const int64_t first = row.sources().begin;
  const int count = row.sources().size();
  double total = 0;
#pragma unroll 1
  for (int k = 0; k < (Weights::kNormalizes ? count : min(count, kKept)); ++k) {
    const double weight = row(first + k);
    total += weight;
    if (k < kKept) kept[k][threadIdx.x] = weight;
  }
  const auto finished = [&](double weight) {
    return static_cast<Sum>(Weights::kNormalizes ? normalized(weight, total) : weight);
  };
#pragma unroll 1
  for (int k = 0; k < min(count, kKept); ++k)
    write(&kept[k][threadIdx.x], finished(kept[k][threadIdx.x]));

  const Tensors& tensors = call.tensors;
  const int64_t from_step = call.lines.in.inner_stride();
  const int64_t to_step = call.lines.out.inner_stride();
  const auto apply = [&](auto load, auto store) {
    const std::byte* from = call.source(own.first) + first * call.source_stride;
    std::byte* to = call.destination(own.first, own.destination);
#pragma unroll 1
    for (int left = own.count; left > 0; left -= kLines, from += kLines * from_step) {
      Sum sums[kLines] = {};
      const auto add = [&](int k, Sum weight) {
#pragma unroll
        for (int i = 0; i < kLines; ++i) {
          const bool counts = weight != 0 && i < left;
          sums[i] = fma(weight, counts ? load(from + k * call.source_stride + i * from_step) : 0,
                        sums[i]);
        }
      };
#pragma unroll 2
      for (int k = 0; k < min(count, kKept); ++k) add(k, read<Sum>(&kept[k][threadIdx.x]));
#pragma unroll 1
      for (int k = kKept; k < count; ++k) add(k, finished(row(first + k)));
#pragma unroll
      for (int i = 0; i < kLines; ++i, to += to_step) {
        if (i < left) store(to, sums[i]);
      }
    }
  };
  if (tensors.from_type == DType::kFloat32 && tensors.to_type == DType::kFloat32) {
    return apply(
        [](const std::byte* at) -> Sum { return __ldg(reinterpret_cast<const float*>(at)); },
        [](std::byte* at, Sum sum) { write<float>(at, sum); });
  }
  apply([&](const std::byte* at) { return read_any<Sum>(at, tensors.from_type); },
        [&](std::byte* at, Sum sum) { write_any(at, tensors.to_type, sum); });
}

template <class Unit>
__global__ void __launch_bounds__(kBlockThreads)
    pick(const __grid_constant__ LineCall call, const __grid_constant__ FormulaProblem problem,
         Share share) {
  const Share::Own own = share.own(call);
  if (own.destination >= call.destinations.end) return;
  const FormulaRow<Formula::Kind::kPick> row(problem.formula, own.destination, problem.in_size);
  const std::byte* from = call.source(own.first) + row.inputs().begin * call.source_stride;
  std::byte* to = call.destination(own.first, own.destination);
#pragma unroll 4
  for (int line = 0; line < own.count; ++line) {
    write(to + line * call.lines.out.inner_stride(),
          __ldg(reinterpret_cast<const Unit*>(from + line * call.lines.in.inner_stride())));
  }
}

Walk in_bytes(Walk walk, DType type) {
  for (int64_t& stride : walk.stride) stride *= size_of(type);
  return walk;
}

Share share_of(const LineCall& call) {
  constexpr int64_t kEnoughBlocks = 4096;
  const Slabs& lines = call.lines;
  const int64_t blocks = ceil_div(call.destinations.size(), kBlockThreads);
  const int64_t run = std::min(lines.in.inner_size(), lines.out.inner_size());
  const int64_t each =
      std::min(round_up(ceil_div(lines.count, ceil_div(kEnoughBlocks, blocks)), 4), kMaxLength);
  return {blocks, ceil_div(run, each), run, each};
}

class FormulaResize final : public Operation {
 public:
  FormulaResize(const FormulaProblem& problem, int device) : problem_(problem), device_(device) {}

  void run(const Operands& operands, const Context& context) const override {
    const int64_t from_stride = problem_.source_stride * size_of(problem_.in_type);
    const int64_t to_stride = problem_.destination_stride * size_of(problem_.out_type);
    const Operands origin = operands.moved(-problem_.sources.begin * from_stride,
                                           -problem_.destinations.begin * to_stride);
    LineCall call{
        {static_cast<const std::byte*>(origin.source), static_cast<std::byte*>(origin.destination),
         nullptr, problem_.in_type, problem_.out_type},
        problem_.destinations,
        from_stride,
        to_stride,
        problem_.lines};
    call.lines.in = in_bytes(call.lines.in, problem_.in_type);
    call.lines.out = in_bytes(call.lines.out, problem_.out_type);
    launch_on(device_, context, "launching a resize", [&](cudaStream_t stream) {
      if (problem_.arithmetic == Arithmetic::kCopy) {
        return visit_size(size_of(problem_.in_type), [&]<class Unit>(Unit) {
          launch_short(pick<Unit>, call, problem_, stream);
        });
      }
      visit_rows(problem_.formula, [&]<class Row>(Row /*kind*/) { launch<Row>(call, stream); });
    });
  }

  [[nodiscard]] std::size_t bytes() const override { return 0; }

 private:
  /// Where the taps repeat, each further period is one more line for the first one's weights.
  template <class Weights>
  void launch_short(void (*kernel)(LineCall, Weights, Share), const LineCall& call,
                    const Weights& weights, cudaStream_t stream) const {
    constexpr int64_t kLeastPeriod = 16 * kBlockThreads;
    const auto launch_part = [&](Span destinations, const Dim& periods) {
      if (destinations.size() == 0) return;
      LineCall part = call;
      part.destinations = destinations;
      part.lines.append(periods);
      const Share share = share_of(part);
      const int64_t shares = part.lines.count / share.run * share.shares_of_run.value();
      kernel<<<shares * share.blocks_along.value(), kBlockThreads, 0, stream>>>(part, weights,
                                                                                share);
    };
    const Periods periods = periods_of(problem_, kLeastPeriod);
    if (periods.count < 4 || std::max(call.lines.in.rank, call.lines.out.rank) == kMaxRank)
      return launch_part(call.destinations, {});
    launch_part({call.destinations.begin, periods.first.begin}, {});
    launch_part(periods.first, {periods.count, periods.sources * call.source_stride,
                                periods.first.size() * call.destination_stride});
    launch_part({periods.end(), call.destinations.end}, {});
  }

  template <class Row>
  void launch(const LineCall& call, cudaStream_t stream) const {
    const bool is_float = problem_.arithmetic == Arithmetic::kFloat;
    const ForwardWeights<Row, double> forward{problem_};
    // A filter's reach is rounded up on both sides.
    const auto widest = static_cast<int64_t>(problem_.row_width) + 4;
    if (problem_.direction == Direction::kForward) {
      if (problem_.has_wide_rows()) return launch_long_sums(call, forward, widest, device_, stream);
      if (is_float)
        return launch_short(weigh<ForwardWeights<Row, float>, float>, call, {problem_}, stream);
      return launch_short(weigh<ForwardWeights<Row, double>, double>, call, forward, stream);
    }
    const StreamScratch sums(problem_.has_wide_rows() ? problem_.out_size * sizeof(double) : 0,
                             device_, stream);
    if (problem_.has_wide_rows()) {
      const Tensors only_weights{.to = static_cast<std::byte*>(sums.data()),
                                 .to_type = DType::kFloat64};
      launch_long_sums({only_weights, {0, problem_.out_size}, 0, sizeof(double)}, forward, widest,
                       device_, stream);
    }
    const BackwardWeights<Row, double> backward{problem_, static_cast<const double*>(sums.data())};
    const int64_t longest = problem_.most_rows_near_an_input();
    if (is_float)
      return launch_short(weigh<BackwardWeights<Row, float>, float>, call,
                          {problem_, backward.wide_sums}, stream);
    if (longest > kLongSum) return launch_long_sums(call, backward, longest, device_, stream);
    launch_short(weigh<BackwardWeights<Row, double>, double>, call, backward, stream);
  }

  FormulaProblem problem_;
  int device_;
};

}  // namespace

std::unique_ptr<Operation> prepare_formula(const FormulaProblem& problem, int device) {
  return std::make_unique<FormulaResize>(problem, device);
}

}  // namespace tenscale::detail::cuda
