#include "core/operation.h"

#include <algorithm>
#include <utility>

#include "base/parallel.h"
#include "core/fill.h"
#include "core/layout.h"
#include "cpu/backend.h"
#include "cuda/backend.h"

namespace tenscale::detail {
namespace {

std::unique_ptr<Operation> prepare_labels(Subproblem& part, Device device) {
  std::vector<Dim> dims = part.problem.outer;
  dims.push_back(part.problem.inner);
  LabelProblem labels{part.problem.in_type, Slabs(dims)};
  const std::size_t count = part.problem.axes.size();
  for (std::size_t i = 0; i < count; ++i) {
    labels.axes.at(kMaxAxes - count + i) = {part.problem.axes[i], std::move(part.centres[i])};
  }
  return device == Device::cpu() ? cpu::prepare_labels(labels)
                                 : cuda::prepare_labels(labels, device.index);
}

std::unique_ptr<Operation> prepare_formula(const FormulaProblem& problem, Device device) {
  return device == Device::cpu() ? cpu::prepare_formula(problem)
                                 : cuda::prepare_formula(problem, device.index);
}

/// Whether tables cannot serve. Where the bits differ, this follows from the whole axis alone, so
/// that every window and batch makes the same choice.
bool needs_formula(const FormulaProblem& problem, Device device, const TapLimits& limits) {
  const bool on_cpu = device == Device::cpu();
  const double taps = static_cast<double>(problem.out_size) * problem.row_width;
  if (problem.has_wide_rows()) return true;
  // So many lines repay the tables of each part.
  constexpr int64_t kManyLines = 32;
  return on_cpu ? taps > limits.kept_on_cpu && problem.lines.count < kManyLines
                : taps > limits.kept_on_gpu;
}

/// Checks the addresses. An empty result has no operation.
class Checked final : public Operation {
 public:
  Checked(const ResizeTask& task, Direction direction)
      : source_(source_name(direction), task.source),
        destination_(destination_name(direction), task.destination) {}

  void run(const Operands& operands, const Context& context) const override {
    destination_.check_apart(operands.destination, source_, operands.source);
    if (operation) operation->run(operands, context);
  }

  [[nodiscard]] std::size_t bytes() const override {
    constexpr std::size_t kBookkeeping = 4096;
    return kBookkeeping + (operation ? operation->bytes() : 0);
  }

  std::unique_ptr<Operation> operation;

 private:
  Footprint source_;
  Footprint destination_;
};

/// Runs a task by tables, in several windows if an axis has too many taps to keep.
class WindowedResize final : public Operation {
 public:
  WindowedResize(ResizeTask task, const TapLimits& limits) : task_(std::move(task)) {
    const bool on_cpu = task_.source.device == Device::cpu();
    for (const TaskAxis& axis : task_.axes) {
      const AxisProfile& whole = axis.map.profile();
      // A window of a transposed axis makes whole forward rows, so it is at least as long as one.
      const double per_part =
          std::max(on_cpu ? limits.per_cpu_part : limits.per_gpu_part, whole.uses() * whole.width);
      const int64_t length = axis.outputs.size();
      const bool is_kept = static_cast<double>(length) * whole.width <=
                           (on_cpu ? limits.kept_on_cpu : limits.kept_on_gpu);
      window_size_.push_back(
          is_kept ? length : even_piece(length, std::max<int64_t>(per_part / whole.width, 1)));
      window_count_ *= ceil_div(length, window_size_.back());
    }
    if (window_count_ > 1) return;
    whole_ = prepare(0);
    task_ = {};
  }

  void run(const Operands& operands, const Context& context) const override {
    if (whole_.operation) return whole_.run(operands, context);
    parallel_for(window_count_, task_.source.device == Device::cpu(), context,
                 [&](int64_t begin, int64_t end) {
                   for (int64_t index = begin; index < end; ++index) {
                     prepare(index).run(operands, context);
                   }
                 });
  }

  [[nodiscard]] std::size_t bytes() const override {
    return whole_.operation ? whole_.operation->bytes() : 0;
  }

 private:
  struct Prepared {
    std::unique_ptr<Operation> operation;
    int64_t source_offset = 0;
    int64_t destination_offset = 0;

    void run(const Operands& operands, const Context& context) const {
      operation->run(operands.moved(source_offset, destination_offset), context);
    }
  };

  [[nodiscard]] Prepared prepare(int64_t index) const {
    Subproblem part = make_subproblem(task_, outputs_of(index));
    const Device device = task_.source.device;
    auto resize = task_.votes ? prepare_labels(part, device) : prepare_on(device, part.problem);
    return {with_outside_values(std::move(resize), part.problem, device), part.source_offset,
            part.destination_offset};
  }

  [[nodiscard]] std::vector<Span> outputs_of(int64_t window) const {
    std::vector<Span> outputs = all_outputs(task_);
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      const int64_t count = ceil_div(outputs[i].size(), window_size_[i]);
      const Span within = piece(window % count, window_size_[i], outputs[i].size());
      outputs[i] = {outputs[i].begin + within.begin, outputs[i].begin + within.end};
      window /= count;
    }
    return outputs;
  }

  ResizeTask task_;
  Dims window_size_;
  int64_t window_count_ = 1;
  Prepared whole_;
};

}  // namespace

std::unique_ptr<Operation> prepare_on(Device device, const ResizeProblem& problem) {
  return device.kind == Device::Kind::kCpu ? cpu::prepare_resize(problem)
                                           : cuda::prepare_resize(problem, device.index);
}

std::unique_ptr<Operation> make_operation(ResizeTask task, Direction direction,
                                          const TapLimits& limits) {
  auto checked = std::make_unique<Checked>(task, direction);
  if (element_count(task.destination.shape) == 0) return checked;
  const Device device = task.source.device;
  const std::optional<FormulaProblem> formula = formula_problem(task, direction);
  checked->operation = formula && needs_formula(*formula, device, limits)
                           ? prepare_formula(*formula, device)
                           : std::make_unique<WindowedResize>(std::move(task), limits);
  return checked;
}

std::unique_ptr<Operation> make_operation_for_one_run(const ResizeTask& task, Direction direction) {
  const std::optional<FormulaProblem> formula = formula_problem(task, direction);
  if (!formula || element_count(task.destination.shape) == 0) return nullptr;
  const Device device = task.source.device;
  // A tap of a table takes about as long to make as its formula takes to apply to so many lines.
  const int64_t most_lines = device == Device::cpu() ? 16 : 4096;
  const bool has_same_bits =
      device == Device::cpu() ||
      (formula->formula.is_portable() && arithmetic_of(task) != Arithmetic::kDouble);
  if (!has_same_bits || formula->lines.count > most_lines) return nullptr;
  auto checked = std::make_unique<Checked>(task, direction);
  checked->operation = prepare_formula(*formula, device);
  return checked;
}

}  // namespace tenscale::detail
