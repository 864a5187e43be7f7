#include "core/ending_in_parts.h"

#include <utility>

#include "core/layout.h"
#include "core/operation.h"
#include "cpu/backend.h"
#include "cuda/backend.h"

namespace tenscale::detail {
namespace {

bool is_faster_in_parts(const ResizeTask& task, std::optional<int64_t> class_axis) {
  const bool classes_come_last = class_axis && task.source.shape[*class_axis] > 1 &&
                                 task.destination.strides[*class_axis] == 1;
  if (task.source.device == Device::cpu()) return classes_come_last;
  // A GPU has the endings only in the kernel for axes that grow, which reads classes one by one.
  constexpr int64_t kLittleGrowth = 4;
  const auto shrinks = [](const TaskAxis& axis) { return axis.map.profile().growth() < 1; };
  return std::ranges::any_of(task.axes, shrinks) ||
         (classes_come_last && element_count(task.destination.shape) <=
                                   kLittleGrowth * element_count(task.source.shape));
}

/// A part is some samples of the outermost batch axis, or else some outputs of the outermost
/// resized axis of one sample.
class EndingInParts final : public Operation {
 public:
  EndingInParts(ResizeTask task, const Layout& result, Ending::Kind kind,
                std::optional<int64_t> class_axis)
      : device_(result.device) {
    const int64_t most = (device_ == Device::cpu() ? 4 << 20 : 32 << 20) / int64_t{sizeof(float)};
    const Dims order = memory_order(task.destination, task.destination.shape);
    Dims shape = task.destination.shape;
    const auto batch = std::ranges::find_if(order, [&](int64_t axis) {
      return axis != class_axis && shape[axis] > 1 &&
             std::ranges::count(task.axes, axis, &TaskAxis::index) == 0;
    });
    const auto shorten = [&](int64_t axis) {
      shape[axis] = even_piece(shape[axis],
                               std::max<int64_t>(most / (element_count(shape) / shape[axis]), 1));
    };
    if (batch != order.end()) {
      samples_ = {shape[*batch], task.source.strides[*batch] * size_of(task.source.dtype),
                  result.strides[*batch] * size_of(result.dtype)};
      shorten(*batch);
      per_round_ = task.source.shape[*batch] = shape[*batch];
    }
    TaskAxis& cut = task.axes[0];
    const int64_t length = shape[cut.index];
    shorten(cut.index);
    const int64_t part_length = shape[cut.index];
    const Layout scratch = layout_like(task.destination, shape);
    scratch_bytes_ = element_count(shape) * sizeof(float);
    for (int64_t i = 0; i * part_length < length; ++i) {
      cut.outputs = piece(i, part_length, length);
      task.destination = scratch;
      task.destination.shape[cut.index] = cut.outputs.size();
      EndingProblem ending{{kind}, result.dtype};
      for (const int64_t axis : order) {
        const int64_t size = task.destination.shape[axis];
        if (axis == class_axis) {
          ending.ending = {kind, size, scratch.strides[axis]};
          continue;
        }
        ending.count *= size;
        ending.sums.append(size, scratch.strides[axis]);
        ending.results.append(size, result.strides[axis]);
      }
      parts_.push_back({make_operation(task, Direction::kForward), ending,
                        cut.outputs.begin * result.strides[cut.index] * size_of(result.dtype)});
    }
  }

  void run(const Operands& operands, const Context& context) const override {
    const auto run_with = [&](void* scratch) {
      for (int64_t next = 0; next < samples_.size; next += per_round_) {
        // The last round moves back to overlap the one before.
        const int64_t first = std::min(next, samples_.size - per_round_);
        const Operands round =
            operands.moved(first * samples_.in_stride, first * samples_.out_stride);
        for (const Part& part : parts_) {
          part.resize->run({round.source, scratch}, context);
          const Operands sums{scratch, round.moved(0, part.offset).destination, round.threshold};
          device_ == Device::cpu() ? cpu::run_ending(part.ending, sums, context)
                                   : cuda::run_ending(part.ending, sums, device_.index, context);
        }
      }
    };
    if (device_ != Device::cpu())
      return cuda::with_scratch(scratch_bytes_, device_.index, context, run_with);
    run_with(std::make_unique_for_overwrite<float[]>(scratch_bytes_ / sizeof(float)).get());
  }

  [[nodiscard]] std::size_t bytes() const override {
    std::size_t total = 0;
    for (const Part& part : parts_) total += part.resize->bytes();
    return total;
  }

 private:
  struct Part {
    std::unique_ptr<Operation> resize;
    EndingProblem ending;
    /// In bytes, within the result.
    int64_t offset;
  };

  Device device_;
  /// Its strides are in bytes.
  Dim samples_;
  int64_t per_round_ = 1;
  std::size_t scratch_bytes_ = 0;
  std::vector<Part> parts_;
};

}  // namespace

std::unique_ptr<Operation> end_in_parts(ResizeTask task, const Layout& result, Ending::Kind kind,
                                        std::optional<int64_t> class_axis) {
  if (element_count(result.shape) == 0 || !is_faster_in_parts(task, class_axis)) return nullptr;
  return std::make_unique<EndingInParts>(std::move(task), result, kind, class_axis);
}

}  // namespace tenscale::detail
