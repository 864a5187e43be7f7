// Cross-entropy on logits that are resized to their target, without holding the resized logits.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "tenscale/method.h"
#include "tenscale/runtime.h"
#include "tenscale/tensor.h"

namespace tenscale {

/// The mean is weighted by the classes' weights, and leaves ignored labels out.
enum class Reduction : std::uint8_t { kNone, kSum, kMean };

struct CrossEntropyOptions {
  /// One method for all spatial axes, or one for each.
  std::vector<Method> methods{Method::linear()};
  std::int64_t ignore_index = -100;
  Reduction reduction = Reduction::kMean;
  double label_smoothing = 0;
  /// Any other label that is no class is ignored too, and reported as an index is by UnpoolOptions.
  bool check = true;
  bool wait = true;
};

struct CrossEntropyInputs {
  /// Floats of shape (samples, classes, ...), with one to three spatial axes.
  ConstView logits;
  /// Integers of shape (samples, ...).
  ConstView target;
  /// One float for each class.
  std::optional<ConstView> weight{};
};

/// The layout of what the loss leaves for its gradient: two sums for each label, and one more.
Layout cross_entropy_state(const Layout& logits, const Layout& target);

/// `loss` is of any float type. It has the target's shape, or rank 0 if it is reduced.
void resize_cross_entropy(const CrossEntropyInputs& inputs, const View& loss, const View& state,
                          const CrossEntropyOptions& options, const Context& context = {});

/// Overwrites `grad_logits`. The inputs, the state and the options are those of the forward call.
void resize_cross_entropy_backward(const ConstView& grad_loss, const CrossEntropyInputs& inputs,
                                   const ConstView& state, const View& grad_logits,
                                   const CrossEntropyOptions& options, const Context& context = {});

}  // namespace tenscale
