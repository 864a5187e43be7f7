// Finds the method that made one tensor from another.
#pragma once

#include <vector>

#include "tenscale/method.h"
#include "tenscale/runtime.h"
#include "tenscale/tensor.h"

namespace tenscale {

/// Methods that give one result for these tensors, to rounding.
struct Match {
  /// The closest first.
  std::vector<Method> methods;
  /// The largest difference between the first method's result and the given one.
  double error = 0;
  /// Whether the error is no more than rounding explains.
  bool fits = false;
};

/// Tries every method and option, and returns all groups, best first. Both tensors are on the CPU.
std::vector<Match> identify(const ConstView& before, const ConstView& after, const Dims& axes,
                            const Context& context = {});

}  // namespace tenscale
