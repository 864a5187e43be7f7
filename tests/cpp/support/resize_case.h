// Random resizes, a plain reference for them, and a way to run them on any back end.
#pragma once

#include <functional>
#include <string>

#include "core/resize_task.h"
#include "support/tensor.h"

namespace tenscale::test {

/// Every method, with each combination of options that it accepts.
const std::vector<Method>& all_methods();

/// For dense tensors.
ResizeProblem problem_for(const Dims& from, const Dims& to, const ResizeOptions& options,
                          DType type = DType::kFloat32, Direction direction = Direction::kForward);

struct ResizeCase {
  ResizeOptions options;
  Direction direction = Direction::kForward;
  Tensor source;
  Layout destination;
  int64_t destination_shift = 0;

  /// Any rank, methods, types, strides and direction.
  static ResizeCase random(int64_t seed);

  [[nodiscard]] ResizeTask task() const;
  [[nodiscard]] std::string describe() const;
};

struct Backend {
  Device device;
  std::function<std::unique_ptr<Operation>(const ResizeProblem&)> prepare;

  static Backend usual(Device device);
};

/// With `cutter`, the result is put together from random windows.
Tensor run(ResizeCase& resize, const Backend& backend, Random* cutter = nullptr);

/// Compares with sums in double precision, to the rounding of the types.
testing::AssertionResult matches_reference(const ResizeCase& resize, const Tensor& result);

}  // namespace tenscale::test
