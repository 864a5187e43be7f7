// A resize of one axis by its formula. It needs no table, so the host does nothing for each output.
#include "cuda/backend.h"
#include "cuda/formula/long_sums.cuh"
#include "cuda/formula/stretches.h"
#include "cuda/formula/weights.cuh"
#include "cuda/runtime/table_launch.h"

namespace tenscale::detail::cuda {
namespace {

/// A thread takes some destinations that lie a block apart, of some lines that lie evenly apart.
struct Share {
  Divisor blocks_along;
  Divisor shares_of_run;
  /// The lines that lie evenly apart, and how many of them a thread takes.
  int64_t run;
  int64_t lines_each;
  int32_t destinations_each;

  [[nodiscard]] int64_t blocks(const LineCall& call) const {
    return call.lines.count / run * shares_of_run.value() * blocks_along.value();
  }

  /// Calls `use(destination, from, to, lines)` with the first line's source 0 and destination.
  template <bool kTakesSeveral, class Use>
  __device__ __forceinline__ void for_each(const LineCall& call, Use use) const {
    const auto [share, block] = blocks_along.divide(blockIdx.x);
    const auto [number, part] = shares_of_run.divide(share);
    const Span lines = piece(part, lines_each, run);
    const Span some = piece(block, destinations_each * kBlockThreads, call.destinations.size());
    const std::byte* from = call.source(number * run + lines.begin);
    int64_t destination = call.destinations.begin + some.begin + threadIdx.x;
    std::byte* to = call.destination(number * run + lines.begin, destination);
#pragma unroll 1
    for (int left = int(some.size()) - int(threadIdx.x); left > 0; left -= kBlockThreads) {
      use(destination, from, to, int(lines.size()));
      if (!kTakesSeveral) break;
      destination += kBlockThreads;
      to += kBlockThreads * call.destination_stride;
    }
  }
};

/// Each thread has so many of a row's weights in shared memory, at most.
constexpr int kMostKept = 20;

/// A thread works out the weights of a destination, and applies them to a few lines at a time. Only
/// InnerRows leave it the registers to take several destinations.
template <class Weights, class Sum, bool kIsInner>
__global__ void __launch_bounds__(kBlockThreads, kIsInner ? 5 : 4)
    weigh(const __grid_constant__ LineCall call, const __grid_constant__ Weights weights,
          Share share) {
  constexpr int kLines = kIsInner ? 2 : 4;
  extern __shared__ double kept[][kBlockThreads];
  const Tensors& tensors = call.tensors;
  const int64_t from_step = call.lines.in.inner_stride();
  const int64_t to_step = call.lines.out.inner_stride();
  share.for_each<kIsInner>(
      call, [&](int64_t destination, const std::byte* from, std::byte* to, int left) {
        const auto row = weights.of(destination);
        const int64_t first = row.sources().begin;
        const int count = row.sources().size();
        const int most = min(count, kMostKept);
        from += first * call.source_stride;
        prefetch(from);
        if (left > 1) prefetch(from + from_step);
        double total = 0;
        for (int k = 0; k < (Weights::kNormalizes ? count : most); ++k) {
          const double weight = row(first + k);
          total += weight;
          if (k < kMostKept) kept[k][threadIdx.x] = weight;
        }
        const auto finished = weights.normalizer(total);
        for (int k = 0; k < most; ++k)
          write<Sum>(&kept[k][threadIdx.x], finished(kept[k][threadIdx.x]));

        const auto apply = [&](auto load, auto store) {
#pragma unroll 1
          for (; left > 0; left -= kLines, from += kLines * from_step) {
            Sum sums[kLines] = {};
            const std::byte* source = from;
            const auto add = [&](Sum weight) {
#pragma unroll
              for (int i = 0; i < kLines; ++i)
                sums[i] = fma(weight, weight != 0 && i < left ? load(source + i * from_step) : 0,
                              sums[i]);
              source += call.source_stride;
            };
#pragma unroll 2
            for (int k = 0; k < most; ++k) add(read<Sum>(&kept[k][threadIdx.x]));
#pragma unroll 1
            for (int k = kMostKept; k < count; ++k) add(finished(row(first + k)));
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
      });
}

template <class Unit>
__global__ void __launch_bounds__(kBlockThreads)
    pick(const __grid_constant__ LineCall call, const __grid_constant__ FormulaProblem problem,
         Share share) {
  share.for_each<true>(
      call, [&](int64_t destination, const std::byte* from, std::byte* to, int lines) {
        const FormulaRow<Formula::Kind::kPick> row(problem.formula, destination, problem.in_size);
        from += row.inputs().begin * call.source_stride;
#pragma unroll 4
        for (int line = 0; line < lines; ++line) {
          write(to + line * call.lines.out.inner_stride(),
                __ldg(reinterpret_cast<const Unit*>(from + line * call.lines.in.inner_stride())));
        }
      });
}

Walk in_bytes(Walk walk, DType type) {
  for (int64_t& stride : walk.stride) stride *= size_of(type);
  return walk;
}

constexpr int kMostDestinations = 8;

Share share_of(const LineCall& call, int most_destinations) {
  constexpr int64_t kEnoughBlocks = 4096;
  const Slabs& lines = call.lines;
  const int64_t destinations_each = std::clamp<int64_t>(
      call.destinations.size() / (kEnoughBlocks * kBlockThreads), 1, most_destinations);
  const int64_t blocks = ceil_div(call.destinations.size(), destinations_each * kBlockThreads);
  const int64_t run = std::min(lines.in.inner_size(), lines.out.inner_size());
  const int64_t each =
      std::min(round_up(ceil_div(lines.count, ceil_div(kEnoughBlocks, blocks)), 4), kMaxLength);
  return {blocks, ceil_div(run, each), run, each, int32_t(destinations_each)};
}

/// No destination has more than `longest` sources.
template <class Sum, bool kIsInner = false, class Weights>
void launch_weigh(const LineCall& call, const Weights& weights, int64_t longest,
                  cudaStream_t stream) {
  if (call.destinations.size() == 0) return;
  const Share share = share_of(call, kIsInner ? kMostDestinations : 1);
  const int64_t bytes = std::min<int64_t>(longest, kMostKept) * kBlockThreads * sizeof(double);
  weigh<Weights, Sum, kIsInner>
      <<<share.blocks(call), kBlockThreads, bytes, stream>>>(call, weights, share);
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
          const Share share = share_of(call, kMostDestinations);
          pick<Unit><<<share.blocks(call), kBlockThreads, 0, stream>>>(call, problem_, share);
        });
      }
      visit_rows(problem_.formula, [&]<class Row>(Row /*kind*/) {
        problem_.direction == Direction::kForward ? forward<Row>(call, stream)
                                                  : backward<Row>(call, stream);
      });
    });
  }

  [[nodiscard]] std::size_t bytes() const override { return 0; }

 private:
  /// A filter's reach is rounded up on both sides.
  int64_t widest_row() const { return static_cast<int64_t>(problem_.row_width) + 4; }

  template <class Row>
  void forward(const LineCall& call, cudaStream_t stream) const {
    if (!problem_.has_wide_rows())
      return launch_short<ForwardWeights, Row>(call, widest_row(), stream);
    launch_long_sums(call, ForwardWeights<Row, double>{problem_}, widest_row(), device_, stream);
  }

  template <class Row>
  void backward(const LineCall& call, cudaStream_t stream) const {
    const StreamScratch memory(problem_.has_wide_rows() ? problem_.out_size * sizeof(double) : 0,
                               device_, stream);
    if (problem_.has_wide_rows()) {
      const Tensors only_weights{.to = static_cast<std::byte*>(memory.data()),
                                 .to_type = DType::kFloat64};
      forward<Row>({only_weights, {0, problem_.out_size}, 0, sizeof(double)}, stream);
    }
    const auto* sums = static_cast<const double*>(memory.data());
    const int64_t longest = problem_.most_rows_near_an_input();
    if (problem_.arithmetic == Arithmetic::kFloat || longest <= kLongSum)
      return launch_short<BackwardWeights, Row>(call, longest, stream, sums);
    launch_long_sums(call, BackwardWeights<Row, double>{problem_, sums}, longest, device_, stream);
  }

  /// `sums` are those that BackwardWeights take.
  template <template <class, class> class Weights, class Row, class... Sums>
  void launch_short(const LineCall& call, int64_t longest, cudaStream_t stream,
                    Sums... sums) const {
    if (problem_.arithmetic != Arithmetic::kFloat)
      return launch_weigh<double>(call, Weights<Row, double>{problem_, sums...}, longest, stream);
    const Weights<Row, float> weights{problem_, sums...};
    const Stretch inner = inner_stretch(problem_);
    if (inner.count == 0) return launch_weigh<float>(call, weights, longest, stream);
    launch_weigh<float>(call.only({call.destinations.begin, inner.first.begin}), weights, longest,
                        stream);
    launch_weigh<float>(call.only({inner.end(), call.destinations.end}), weights, longest, stream);
    // Where the taps repeat, each further period is one more line for the first one's weights.
    LineCall periods = call.only(inner.first);
    periods.lines.append({inner.count, inner.sources * call.source_stride,
                          inner.first.size() * call.destination_stride});
    visit_inner_rows(problem_.formula.filter, [&]<class Inner>(std::type_identity<Inner> /*row*/) {
      launch_weigh<float, true>(periods, Weights<Inner, float>{problem_, sums...}, longest, stream);
    });
  }

  FormulaProblem problem_;
  int device_;
};

}  // namespace

std::unique_ptr<Operation> prepare_formula(const FormulaProblem& problem, int device) {
  return std::make_unique<FormulaResize>(problem, device);
}

}  // namespace tenscale::detail::cuda
