// Hands a task to the back end of its device.
#pragma once

#include <memory>

#include "core/resize_task.h"
#include "problem/resize_problem.h"

namespace tenscale::detail {

std::unique_ptr<Operation> prepare_on(Device device, const ResizeProblem& problem);

/// The most taps that one axis holds at a time, about 100 MB of tables at worst.
constexpr double kMaxTapsHeld = 1 << 21;

/// The operation checks the addresses that it is given. An axis with more than `max_taps` taps is
/// run window by window, and its taps are made anew on every run.
std::unique_ptr<Operation> make_operation(ResizeTask task, Direction direction,
                                          double max_taps = kMaxTapsHeld);

}  // namespace tenscale::detail
