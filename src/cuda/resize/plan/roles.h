// The part that each axis of a problem plays in a kernel, and the order of the passes.
#pragma once

#include <vector>

#include "cuda/resize/plan/params.h"

namespace tenscale::detail::cuda {

/// The most rows that a marching thread holds.
constexpr int64_t kWidestBand = 8;

/// An identity of length 1.
const ResizedAxis& absent_axis();

struct Roles {
  const ResizedAxis* depth = &absent_axis();
  const ResizedAxis* rows = &absent_axis();
  const ResizedAxis* columns = &absent_axis();

  [[nodiscard]] const ResizedAxis* of(Role role) const {
    return role == Role::kDepth ? depth : role == Role::kRows ? rows : columns;
  }
};

Roles roles_of(const ResizeProblem& problem);
Geometry geometry_of(const ResizeProblem& problem, const Roles& roles);

/// The order decides the bits, so it follows from the whole axes alone.
PassOrder pass_order(const Roles& roles);

/// The numbers of the problem's axes, in that order.
std::vector<int> axes_in(const PassOrder& order, const ResizeProblem& problem, const Roles& roles);

}  // namespace tenscale::detail::cuda
