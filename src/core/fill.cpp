#include "core/fill.h"

#include <array>
#include <cstring>
#include <utility>

#include "base/scalar.h"
#include "core/operation.h"
#include "cuda/backend.h"

namespace tenscale::detail {
namespace {

/// A fill is a nearest resize of one element that is broadcast in every direction.
ResizeProblem broadcast(ResizeProblem problem, std::size_t axis, int64_t count) {
  problem.in_type = problem.out_type;
  problem.arithmetic = Arithmetic::kCopy;
  problem.ending = {};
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

/// Writes one value to the outputs of a broadcast.
class Constant {
 public:
  Constant(const ResizeProblem& broadcast, double value, Device device)
      : copy_(prepare_on(device, broadcast)) {
    visit_type(broadcast.out_type, [&]<class T>(T element) {
      element = narrow<T>(broadcast.out_type == DType::kBool && value != 0 ? 1 : value);
      std::memcpy(&bits_, &element, sizeof(T));
    });
    if (device.kind == Device::Kind::kCuda) {
      copy_ = cuda::with_constant_source(std::move(copy_), bits_, device.index);
    }
  }

  void write(void* destination, const Context& context) const {
    copy_->run({&bits_, destination}, context);
  }
  [[nodiscard]] std::size_t bytes() const { return copy_->bytes(); }

 private:
  std::unique_ptr<Operation> copy_;
  std::uint64_t bits_ = 0;
};

class Fill final : public Operation {
 public:
  Fill(std::unique_ptr<Operation> before, const ResizeProblem& problem, std::size_t axis,
       Span outputs, Device device)
      : before_(std::move(before)),
        outside_(*problem.axes[axis].whole.outside_value),
        offset_(outputs.begin * problem.axes[axis].out_stride * size_of(problem.out_type)) {
    const ResizeProblem filled = broadcast(problem, axis, outputs.size());
    constants_.emplace_back(filled, problem.ending.compares() ? 0 : outside_, device);
    if (problem.ending.kind == Ending::Kind::kThreshold) constants_.emplace_back(filled, 1, device);
  }

  void run(const Operands& operands, const Context& context) const override {
    before_->run(operands, context);
    const bool exceeds = static_cast<float>(outside_) > operands.threshold;
    (exceeds ? constants_.back() : constants_.front())
        .write(operands.moved(0, offset_).destination, context);
  }

  [[nodiscard]] std::size_t bytes() const override {
    return before_->bytes() + constants_.size() * constants_[0].bytes();
  }

 private:
  std::unique_ptr<Operation> before_;
  double outside_;
  int64_t offset_;
  /// A threshold has two, for false and for true.
  std::vector<Constant> constants_;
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
