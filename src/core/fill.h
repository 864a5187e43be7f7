// Writes a constant to the outputs that lie outside the input.
#pragma once

#include <memory>

#include "problem/resize_problem.h"

namespace tenscale::detail {

/// Runs `resize`, and then overwrites the empty rows of each axis that has an outside value.
std::unique_ptr<Operation> with_outside_values(std::unique_ptr<Operation> resize,
                                               const ResizeProblem& problem, Device device);

}  // namespace tenscale::detail
