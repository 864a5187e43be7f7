// Long sums whose weights come from a table.
#include "cuda/formula/long_sums.cuh"
#include "cuda/formula/long_sums.h"
#include "cuda/resize/plan/tables.h"
#include "cuda/runtime/table_launch.h"

namespace tenscale::detail::cuda {
namespace {

struct TableWeights {
  static constexpr bool kNormalizes = false;

  struct Row {
    TapRow taps;
    const double* weights;

    __device__ Span sources() const { return {taps.start, int64_t{taps.start} + taps.count}; }
    __device__ double operator()(int64_t source) const { return weights[source - taps.start]; }
  };

  const TapRow* rows;
  const double* weights;

  __device__ Row of(int64_t destination) const {
    return {rows[destination], weights + rows[destination].first_weight};
  }
};

class LongSums final : public Operation {
 public:
  LongSums(const ResizeProblem& problem, int device)
      : longest_(problem.axes[0].taps.max_count()),
        tables_(tables_of(problem.axes[0].taps), device) {
    const ResizedAxis& axis = problem.axes[0];
    const Dim along = problem.with_byte_strides({1, axis.in_stride, axis.out_stride});
    call_ = {{.from_type = problem.in_type, .to_type = problem.out_type},
             {0, axis.out_size()},
             along.in_stride,
             along.out_stride};
    for (const Dim& dim : problem.outer) call_.lines.append(problem.with_byte_strides(dim));
    call_.lines.append(problem.with_byte_strides(problem.inner));
  }

  void run(const Operands& operands, const Context& context) const override {
    LineCall call = call_;
    call.tensors.from = static_cast<const std::byte*>(operands.source);
    call.tensors.to = static_cast<std::byte*>(operands.destination);
    const TableWeights weights{reinterpret_cast<const TapRow*>(tables_.data() + axis_.rows),
                               reinterpret_cast<const double*>(tables_.data() + axis_.weights)};
    launch_with(tables_, context, "launching long sums", [&](cudaStream_t stream) {
      launch_long_sums(call, weights, longest_, tables_.device(), stream);
    });
  }

  [[nodiscard]] std::size_t bytes() const override { return tables_.size(); }

 private:
  std::vector<std::byte> tables_of(const Taps& taps) {
    Tables tables(Arithmetic::kDouble);
    tables.add_rows(taps, 1, axis_);
    return std::move(tables).take();
  }

  int64_t longest_;
  Axis axis_{.is_identity = false};
  DeviceTables tables_;
  LineCall call_{};
};

}  // namespace

std::unique_ptr<Operation> prepare_long_sums(const ResizeProblem& problem, int device) {
  return std::make_unique<LongSums>(problem, device);
}

}  // namespace tenscale::detail::cuda
