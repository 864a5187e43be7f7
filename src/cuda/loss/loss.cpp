// Lays out the tables of a loss, and cuts its rows into the stretches that blocks take.
#include <algorithm>

#include "base/message.h"
#include "cuda/backend.h"
#include "cuda/loss/launch.h"
#include "cuda/resize/plan/tables.h"
#include "cuda/runtime/table_launch.h"

namespace tenscale::detail::cuda {
namespace {

/// A segment's labels fit a block, or else it has only one column of logits.
std::vector<LossSegment> segments_of(const Taps& transposed) {
  const auto cut = [&](int64_t length) {
    std::vector<LossSegment> segments;
    for (int64_t i = 0; i * length < transposed.rows(); ++i) {
      const Span made = piece(i, length, transposed.rows());
      const Span labels = transposed.source(made);
      segments.push_back({{static_cast<int32_t>(made.begin), static_cast<int32_t>(made.end)},
                          {static_cast<int32_t>(labels.begin), static_cast<int32_t>(labels.end)}});
    }
    return segments;
  };
  const auto fits = [](const LossSegment& one) {
    return one.labels.end - one.labels.begin <= kBlockThreads;
  };
  for (int64_t most = kBlockThreads;; most = most * 7 / 8) {
    std::vector<LossSegment> segments = cut(even_piece(transposed.rows(), most));
    if (most == 1 || std::ranges::all_of(segments, fits)) return segments;
  }
}

Walk pixels_of(const Layout& logits) {
  Walk walk;
  for (std::size_t axis = 0; axis < logits.shape.size(); ++axis) {
    if (axis != 1) walk.append(logits.shape[axis], logits.strides[axis]);
  }
  return walk;
}

class Loss final : public LossPlan {
 public:
  explicit Loss(const LossProblem& problem)
      : direction_(problem.direction), device_(problem.logits.device.index) {
    const Layout& logits = problem.logits;
    call_.logit_type = logits.dtype;
    call_.samples = static_cast<int32_t>(logits.shape[0]);
    call_.classes = static_cast<int32_t>(logits.shape[1]);
    call_.sample_stride = logits.strides[0];
    call_.class_stride = logits.strides[1];
    call_.grad_sample_stride = problem.grad_logits.strides[0];
    call_.grad_class_stride = problem.grad_logits.strides[1];
    call_.labels = logits.shape[0] * problem.pixels;
    call_.resizes = problem.resizes();
    if (call_.resizes) {
      tables_.emplace(plan_resize(problem), device_);
      return;
    }
    call_.pixels = pixels_of(logits);
    call_.grad_pixels = pixels_of(problem.grad_logits);
    constexpr int64_t kEnoughBlocks = 16384;
    call_.forward_blocks = std::min(ceil_div(call_.labels, kBlockThreads), kEnoughBlocks);
  }

  BadIndex run(const LossOperands& operands, const Context& context) const override {
    const DeviceScope scope(device_);
    auto* stream = static_cast<cudaStream_t>(context.stream);
    const bool is_forward = direction_ == Direction::kForward;
    const IndexCheck labels(is_forward && operands.check, operands.wait, device_, stream);
    const int64_t totals = is_forward ? 2 * call_.forward_blocks : 0;
    const bool sums_weights = operands.weight.data != nullptr && operands.label_smoothing != 0;
    const StreamScratch scratch((totals + (sums_weights ? 1 : 0)) * sizeof(double), device_,
                                stream);
    LossCall call = call_;
    call.operands = operands;
    call.tables = tables_ ? tables_->data() : nullptr;
    call.report = labels.report();
    call.totals = static_cast<double*>(scratch.data());
    call.class_weights = sums_weights ? call.totals + totals : nullptr;
    const auto launch = [&](cudaStream_t /*same*/) { launch_loss(call, direction_, stream); };
    constexpr std::string_view kDoing = "launching a loss";
    tables_ ? launch_with(*tables_, context, kDoing, launch)
            : launch_on(device_, context, kDoing, launch);
    return labels.bad_index();
  }

  [[nodiscard]] std::size_t bytes() const override { return tables_ ? tables_->size() : 0; }

 private:
  std::vector<std::byte> plan_resize(const LossProblem& problem) {
    const Layout& logits = problem.logits;
    Tables tables(logits.dtype == DType::kFloat64 ? Arithmetic::kDouble : Arithmetic::kFloat);
    // Returns the taps of the last axis.
    const auto add_axes = [&](const std::vector<AxisMap>& maps, const Layout& layout, Axis* axes) {
      Taps taps;
      for (int64_t number = std::ssize(maps) - kMaxAxes; number < std::ssize(maps); ++number) {
        const AxisProfile whole = number < 0 ? AxisProfile() : maps[number].profile();
        const int64_t stride = number < 0 ? 0 : layout.strides[2 + number];
        taps = number < 0 ? Taps::identity(1) : maps[number].taps({0, whole.out_size});
        *axes = {static_cast<int32_t>(whole.in_size), static_cast<int32_t>(whole.out_size), stride,
                 stride, false};
        tables.add_rows(taps, 1, *axes++);
      }
      return taps;
    };
    const int64_t width = add_axes(problem.axes, logits, call_.axes).rows();
    call_.has_negative_taps = problem.has_negative_taps();
    int64_t threads = even_piece(width, kBlockThreads);
    const int64_t planes = logits.shape[0] * call_.axes[0].out_size;
    int64_t rows = planes * call_.axes[1].out_size;
    call_.segments = static_cast<int32_t>(ceil_div(width, round_up(threads, kWarp)));
    const int64_t strip_rows = kLossStripBytes / (logits.dtype == DType::kFloat64 ? 8 : 4);
    call_.strips = static_cast<int32_t>(ceil_div(call_.axes[1].out_size, strip_rows));
    call_.forward_blocks = planes * call_.strips * call_.segments;
    if (direction_ == Direction::kBackward) {
      const std::vector<LossSegment> segments =
          segments_of(add_axes(problem.transposed_axes, problem.grad_logits, call_.transposed));
      call_.segment_list = tables.add(segments);
      call_.segments = static_cast<int32_t>(segments.size());
      threads = 1;
      for (const LossSegment& one : segments)
        threads = std::max<int64_t>(threads, one.labels.end - one.labels.begin);
      rows = logits.shape[0] * call_.axes[0].in_size * call_.axes[1].in_size *
             ceil_div(call_.classes, kFewestClassesAtOnce);
    }
    call_.threads =
        static_cast<int32_t>(std::min<int64_t>(round_up(threads, kWarp), kBlockThreads));
    if (logits.shape[0] > kMaxLength || rows * call_.segments > kMaxLength) {
      refuse("logits has shape ", logits.shape,
             "; a GPU takes fewer than 2^31 rows, so split the batch");
    }
    return std::move(tables).take();
  }

  Direction direction_;
  int device_;
  LossCall call_{};
  std::optional<DeviceTables> tables_;
};

}  // namespace

std::unique_ptr<LossPlan> prepare_loss(const LossProblem& problem) {
  const DeviceScope scope(problem.logits.device.index);
  return std::make_unique<Loss>(problem);
}

}  // namespace tenscale::detail::cuda
