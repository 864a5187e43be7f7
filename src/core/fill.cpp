#include "core/fill.h"

#include <array>
#include <cstring>
#include <utility>

#include "core/operation.h"
#include "cpu/scalar.h"
#include "cuda/backend.h"

namespace tenscale::detail {
namespace {

/// A fill is a nearest resize of one element that is broadcast in every direction.
ResizeProblem broadcast(ResizeProblem problem, std::size_t axis, int64_t count) {
  problem.in_type = problem.out_type;
  problem.arithmetic = Arithmetic::kCopy;
  problem.final_step = {};
  problem.between_type.reset();
  problem.inner.in_stride = 0;
  for (Dim& dim : problem.outer) dim.in_stride = 0;
  for (ResizedAxis& resized : problem.axes) {
    const int64_t outputs = &resized == &problem.axes[axis] ? count : resized.out_size();
    resized = {.whole = {.out_size = outputs, .is_identity = false},
               .out_stride = resized.out_stride};
    for (int64_t output = 0; output < outputs; ++output) resized.taps.append(0, std::array{1.0});
  }
  return problem;
}

class Fill final : public Operation {
 public:
  Fill(std::unique_ptr<Operation> before, const ResizeProblem& problem, std::size_t axis,
       Span outputs, Device device)
      : before_(std::move(before)),
        copy_(prepare_on(device, broadcast(problem, axis, outputs.size()))),
        offset_(outputs.begin * problem.axes[axis].out_stride * size_of(problem.out_type)) {
    const FinalStep& step = problem.final_step;
    double value = *problem.axes[axis].whole.outside_value;
    if (step.kind == FinalStep::Kind::kArgmax) value = 0;
    if (step.kind == FinalStep::Kind::kThreshold) {
      value = static_cast<float>(value) > step.threshold ? 1 : 0;
    }
    cpu::visit_type(problem.out_type, [&]<class T>(T element) {
      element = cpu::narrow<T>(problem.out_type == DType::kBool && value != 0 ? 1 : value);
      std::memcpy(&value_, &element, sizeof(T));
    });
    if (device.kind == Device::Kind::kCuda) {
      copy_ = cuda::with_constant_source(std::move(copy_), value_, device.index);
    }
  }

  void run(const void* source, void* destination, const Context& context) const override {
    before_->run(source, destination, context);
    copy_->run(&value_, static_cast<std::byte*>(destination) + offset_, context);
  }

  [[nodiscard]] std::size_t bytes() const override { return before_->bytes() + copy_->bytes(); }

 private:
  std::unique_ptr<Operation> before_;
  std::unique_ptr<Operation> copy_;
  int64_t offset_;
  std::uint64_t value_ = 0;
};

}  // namespace

std::unique_ptr<Operation> with_outside_values(std::unique_ptr<Operation> resize,
                                               const ResizeProblem& problem, Device device) {
  for (std::size_t axis = 0; axis < problem.axes.size(); ++axis) {
    if (!problem.axes[axis].whole.outside_value) continue;
    const Taps& taps = problem.axes[axis].taps;
    for (Span empty; empty.begin < taps.rows(); empty.begin = ++empty.end) {
      while (empty.end < taps.rows() && taps.count(empty.end) == 0) ++empty.end;
      if (empty.size() == 0) continue;
      resize = std::make_unique<Fill>(std::move(resize), problem, axis, empty, device);
    }
  }
  return resize;
}

}  // namespace tenscale::detail
