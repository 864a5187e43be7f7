// One axis whose outputs each read more inputs than a thread should add alone.
#pragma once

#include <memory>

#include "problem/resize_problem.h"

namespace tenscale::detail::cuda {

/// The device must be current.
std::unique_ptr<Operation> prepare_long_sums(const ResizeProblem& problem, int device);

}  // namespace tenscale::detail::cuda
