// A cross-entropy on resized logits, as the back ends see it.
#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "problem/operation.h"
#include "problem/unpool_problem.h"
#include "taps/axis_map.h"
#include "tenscale/loss.h"

namespace tenscale::detail {

struct LossProblem {
  Direction direction = Direction::kForward;
  /// Both have their strides. The second is only for backward.
  Layout logits;
  Layout grad_logits;
  /// For each spatial axis. The transposed ones are only for backward.
  std::vector<AxisMap> axes;
  std::vector<AxisMap> transposed_axes;
  /// The labels of one sample.
  int64_t pixels = 1;
  /// Plans the resize of so many classes of one sample, to dense sums or back from them.
  std::function<std::unique_ptr<Operation>(int64_t classes, Direction)> resize;

  [[nodiscard]] bool resizes() const {
    return !std::ranges::all_of(axes, [](const AxisMap& map) { return map.profile().is_identity; });
  }

  /// Only these can turn a class of minus infinity into NaN or plus infinity.
  [[nodiscard]] bool has_negative_taps() const {
    return std::ranges::any_of(axes, [](const AxisMap& map) {
      const Taps taps = map.taps({0, map.profile().out_size});
      for (int64_t row = 0; row < taps.rows(); ++row) {
        if (std::ranges::any_of(taps.weights(row), [](double w) { return w < 0; })) return true;
      }
      return false;
    });
  }
};

/// A tensor with an entry for each label or class, or one for all. Offsets are in elements.
struct Entries {
  void* data = nullptr;
  DType type = DType::kFloat32;
  Walk walk;
};

/// Everything that may differ between two runs of one plan.
struct LossOperands {
  const void* logits = nullptr;
  Entries target;
  /// Without data, every class has weight 1.
  Entries weight;
  /// The loss, or its gradient.
  Entries loss;
  /// For all labels the largest logit, then for all the inverse of the sum of exponentials, and
  /// then the sum of their weights.
  void* state = nullptr;
  void* grad_logits = nullptr;
  int64_t ignore_index = -100;
  Reduction reduction = Reduction::kMean;
  double label_smoothing = 0;
  bool check = true;
  bool wait = true;
};

class LossPlan : public Plan {
 public:
  /// Only a forward run that has to `check` is sure to report a label out of range.
  [[nodiscard]] virtual BadIndex run(const LossOperands& operands,
                                     const Context& context) const = 0;
};

/// The softmax of one label's logits.
template <class Sum>
struct Softmax {
  Sum peak;
  /// Of the sum of exp(logit - peak).
  Sum logarithm;
  Sum target_logit;
  /// The weighted sum of peak - logit, which only label smoothing needs.
  Sum shortfall;
};

/// PyTorch's label smoothing: a label keeps this much for its class, and spreads that to each.
template <class Sum>
struct Smoothing {
  Sum kept;
  Sum spread;
  /// Of all classes together.
  Sum class_weights;

  TENSCALE_HOST_DEVICE Smoothing(double amount, int64_t classes, Sum total_weight)
      : kept(static_cast<Sum>(1 - amount)),
        spread(amount == 0 ? 0 : static_cast<Sum>(amount / static_cast<double>(classes))),
        class_weights(total_weight) {}

  /// The peak is subtracted first, so that large logits cost no precision.
  [[nodiscard]] TENSCALE_HOST_DEVICE Sum loss(const Softmax<Sum>& softmax, Sum weight) const {
    const Sum own = kept * weight * (softmax.peak - softmax.target_logit + softmax.logarithm);
    return spread == 0 ? own
                       : own + spread * (softmax.shortfall + class_weights * softmax.logarithm);
  }

  /// The factor of each class's probability in the gradient.
  [[nodiscard]] TENSCALE_HOST_DEVICE Sum total(Sum weight) const {
    return kept * weight + spread * class_weights;
  }
};

}  // namespace tenscale::detail
