// What the caches find their entries by.
#pragma once

#include <string>

#include "methods/family.h"
#include "problem/resize_problem.h"
#include "tenscale/resize.h"

namespace tenscale::detail {

/// Equal for two calls exactly when they can share an operation.
std::string plan_key(const Layout& source, const Layout& destination, const ResizeOptions& options,
                     Direction direction, const FinalStep& step = {});

/// Equal for two axes only if they have the same taps. `fixed_point` is null for floating point.
std::string taps_key(const AxisCall& call, const FixedPoint* fixed_point, Direction direction);

}  // namespace tenscale::detail
