// Hands a task to the back end of its device.
#pragma once

#include <memory>

#include "core/resize_task.h"
#include "problem/resize_problem.h"

namespace tenscale::detail {

std::unique_ptr<Operation> prepare_on(Device device, const ResizeProblem& problem);

struct TapLimits {
  /// The most taps of one axis that an operation keeps.
  double kept_on_cpu = 1 << 21;
  double kept_on_gpu = 1 << 23;
  /// A longer axis is run in parts of this many, and its taps are made anew on every run. On the
  /// CPU each thread holds one part.
  double per_cpu_part = 1 << 14;
  double per_gpu_part = 1 << 18;
};

/// The operation checks the addresses that it is given.
std::unique_ptr<Operation> make_operation(ResizeTask task, Direction direction,
                                          const TapLimits& limits = {});

/// An operation without tables, if that is quicker for a single run, and else null. The bits are
/// those of `make_operation`.
std::unique_ptr<Operation> make_operation_for_one_run(const ResizeTask& task, Direction direction);

}  // namespace tenscale::detail
