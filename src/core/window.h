// The task that computes a window from its block.
#pragma once

#include "core/resize_task.h"
#include "tenscale/window.h"

namespace tenscale::detail {

ResizeTask make_window_task(const Layout& block, const Layout& output, const Window& window,
                            const ResizeOptions& options);

}  // namespace tenscale::detail
