// An argmax or a threshold as a resize into scratch memory, part by part, and an ending of its own.
#pragma once

#include <memory>

#include "core/resize_task.h"

namespace tenscale::detail {

/// `task` resizes all classes to float32, and `result` has length 1 along `class_axis`, if there is
/// one. Null if the back end is faster with the ending inside its resize.
std::unique_ptr<Operation> end_in_parts(ResizeTask task, const Layout& result, Ending::Kind kind,
                                        std::optional<int64_t> class_axis);

}  // namespace tenscale::detail
